#include "dart-mpi/src/mpi/abort.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "dart-mpi/src/mpi/handles.hpp"

namespace fletch {
namespace {

/// Waits until the launcher has read standard error. On an abort it discards unread output, which usually explains the
/// abort.
void drain_output() {
  std::fflush(nullptr);
  constexpr int kTimeoutMilliseconds = 1000;
  int unread_bytes = 0;
  for (int elapsed_ms = 0;
       elapsed_ms < kTimeoutMilliseconds && ioctl(STDERR_FILENO, FIONREAD, &unread_bytes) == 0 && unread_bytes > 0;
       ++elapsed_ms) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

void abort_job(int exit_code) noexcept {
  drain_output();
  if (is_mpi_running()) MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

}  // namespace fletch
