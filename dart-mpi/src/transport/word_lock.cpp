#include "dart-mpi/src/transport/word_lock.hpp"

#include <thread>
#include <tuple>

namespace fletch {

WordLock::WordLock(const Job& job, int unit) : job_(job), unit_(unit) {
  while (true) {
    const auto was_held = exchange_state(true);
    if (!was_held) fail_with_mpi_error(was_held.error().code, "acquiring a unit's lock for atomics");
    if (!*was_held) return;
    // The holder may need this unit to answer, and locks in shared memory do not drive MPI.
    check_mpi(MPI_Win_flush(unit, job.mpi_resources().window.get()), "MPI_Win_flush");
    std::this_thread::yield();
  }
}

WordLock::~WordLock() { std::ignore = exchange_state(false); }

std::expected<bool, MpiError> WordLock::exchange_state(bool held) const noexcept {
  MPI_Win locks = job_.mpi_resources().word_locks.get();
  const long desired = held ? 1 : 0;
  const long expected = 1 - desired;
  long found = 1;
  // Compare-and-swap saves a round trip, but on one node it crashes Open MPI before 4.1.5.
  int code = job_.is_single_node() ? MPI_Fetch_and_op(&desired, &found, MPI_LONG, unit_, 0, MPI_REPLACE, locks)
                                   : MPI_Compare_and_swap(&desired, &expected, &found, MPI_LONG, unit_, 0, locks);
  if (code == MPI_SUCCESS) code = MPI_Win_flush(unit_, locks);
  if (code != MPI_SUCCESS) return std::unexpected(MpiError{code});
  return found != 0;
}

}  // namespace fletch
