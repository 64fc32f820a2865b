#pragma once

#include <array>
#include <span>
#include <vector>

#include "dart-base/src/topology/job_layout.hpp"

namespace fletch {

/// A unit's package, NUMA domain and L3 cache, as indices that are unique on its node.
using HardwarePath = std::array<int, 3>;

/// The path of the first core that each of `units` may use. Its current core would change the tree, and so the rounding
/// of reductions, from run to run.
std::vector<HardwarePath> find_hardware_paths(const JobLayout& layout, std::span<const int> units);

/// One member's links in the tree of a team's members on a node. Member 0 is the root.
struct NodeTree {
  int parent = -1;
  std::vector<int> children;    // In the order in which their subtrees are reduced.
  bool preserves_order = true;  // Whether every subtree is a range of consecutive members.

  /// Links member 0 to all others.
  static NodeTree make_star(int member_count, int me);
  /// Groups the members by each level of `paths`, in groups of at most `radix`. A group's first member represents it at
  /// the next level, so exactly one link leaves each hardware domain.
  static NodeTree make_hierarchical(std::span<const HardwarePath> paths, int me, int radix);
};

}  // namespace fletch
