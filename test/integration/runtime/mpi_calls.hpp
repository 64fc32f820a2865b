#pragma once

#include <cstdint>

namespace fletch::test {

/// The MPI calls that this process has made, counted through the profiling interface.
struct MpiCallCounts {
  std::int64_t one_sided = 0;
  /// Sends and collectives.
  std::int64_t messages = 0;
  /// Communicators and windows created.
  std::int64_t objects = 0;
};

MpiCallCounts get_mpi_call_counts();

/// Makes the next MPI_Win_flush store the count of one-sided calls, for `get_one_sided_count_at_flush`.
void record_next_flush();
std::int64_t get_one_sided_count_at_flush();

template <typename Body>
MpiCallCounts count_mpi_calls(const Body& body) {
  const MpiCallCounts before = get_mpi_call_counts();
  body();
  const MpiCallCounts after = get_mpi_call_counts();
  return {after.one_sided - before.one_sided, after.messages - before.messages, after.objects - before.objects};
}

}  // namespace fletch::test
