#!/bin/bash
# misuse.sh COMMAND...: each case of misuse.c must abort the whole job, with a message naming the call and the value.
failed=0
while read -r test_case expected; do
  if output=$(timeout 30 "$@" "$test_case" 2>&1 </dev/null) || [[ $? == 124 || ! $output =~ $expected ]]; then
    printf '%s: expected a failure with "%s", but got:\n%s\n' "$test_case" "$expected" "$output"
    failed=1
  fi
done <<'END'
early ARMCI_AllFence on process 1: ARMCI is not initialized
rank ARMCI_Put on process 1: proc=7 is out of range .0, 1.
address ARMCI_Get on process 1: remote address 0x40 is not in any block of proc=0
freed ARMCI_NbGet on process 1: remote address 0x[0-9a-f]+ is not in any block of proc=0
overrun ARMCI_Put on process 1: out-of-bounds access: offset=1000 . size=25 exceeds block size 1024
buffer ARMCI_Get on process 1: argument 'dst' is NULL
wide-stride ARMCI_GetS on process 1: out-of-bounds access: offset=0 . size=1040 exceeds block size 1024
narrow-stride ARMCI_PutS on process 1: destination blocks overlap: dst_stride=8 is less than the inner extent of 16 bytes
odd-stride ARMCI_AccS on process 1: dst_stride=20 is not a multiple of the element alignment 8
segment ARMCI_PutV on process 1: out-of-bounds access: offset=1020 . size=8 exceeds
alignment ARMCI_Rmw on process 1: remote address 0x[0-9a-f]+4 is not aligned to 8 bytes
interior ARMCI_Free on process 1: block=0x[0-9a-f]+8 is not the base address
mismatch ARMCI_Free on process .: the processes passed blocks of different allocations
twice ARMCI_Group_create on process 1: argument 'ranks' contains rank 1 twice
group armci_msg_group_barrier on process 1: invalid group handle at .*: it was freed
operation armci_msg_igop on process 1: unknown reduction op="avg"
root armci_msg_bcast on process 1: root=-3 is not one of the 2 participating processes
message armci_msg_rcv on process 1: a message of 1024 bytes from process 0 exceeds capacity=8
mutex ARMCI_Lock on process 1: mutex=1 is out of range: proc=0 has 1 mutexes
unlock ARMCI_Unlock on process 1: the caller does not hold mutex=0 of proc=0
error ARMCI_Error on process 1: 100% wrong .256.
END
exit $failed
