---
- topology: none
  flat: true
- topology: wired
  cluster_default: true
  tree:
    switches:
      - switch: top
        children: s[0-1]
      - switch: s0
        nodes: n[1,3]
      - switch: s1
        nodes: [n2, n4]
