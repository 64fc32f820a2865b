#pragma once

#include <cstddef>
#include <span>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-base/src/shm/collective_descriptor.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// Arguments of a small allreduce that also compares the members' descriptors. Every synchronizing collective starts
/// with one, so all members detect a mismatch or a local failure at the same point.
struct AllreduceArgs {
  /// The maximum data size of the first inter-node allreduce of a collective, which compares the descriptors.
  static constexpr std::size_t kMaxFirstRoundBytes = 32 * kKiB;

  CollectiveDescriptor descriptor;
  const void* in = nullptr;
  void* out = nullptr;  // Null on a member that does not need the result. It may equal `in`.
  std::size_t bytes = 0;
  ReductionOp combine = make_xor_reduction();
  int root = -1;  // If set, the rank whose data is the result.

  static AllreduceArgs broadcast(const CollectiveDescriptor& descriptor, std::span<std::byte> data, int my_rank) {
    std::byte* out = my_rank == descriptor.root ? nullptr : data.data();
    return {.descriptor = descriptor, .in = data.data(), .out = out, .bytes = data.size(), .root = descriptor.root};
  }
};

}  // namespace fletch
