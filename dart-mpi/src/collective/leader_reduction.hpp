#pragma once

#include <cstddef>
#include <span>

#include "dart-mpi/src/collective/pairwise.hpp"

namespace fletch {

/// The bytes of scratch memory that `reduce_among_leaders` needs.
std::size_t get_leader_scratch_bytes(const LeaderGroup& leaders, std::size_t bytes, std::size_t granularity_bytes);

/// Rabenseifner's reduction, in index order: a reduce-scatter by recursive halving, then an allgather, or a gather if
/// `leaders` has a root. `result` may equal `input`; a leader that is not the root uses it for partial results.
void reduce_among_leaders(CollectiveContext& context, const LeaderGroup& leaders, const ReductionOp& combine,
                          const std::byte* input, std::span<std::byte> result, std::byte* scratch);

}  // namespace fletch
