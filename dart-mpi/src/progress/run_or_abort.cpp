#include "dart-mpi/src/progress/run_or_abort.hpp"

#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdio>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/abort.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/progress/call_state.hpp"

namespace fletch {
namespace {

/// When `brk` fails, glibc grows its heap by at least 1 MiB.
constexpr std::size_t kMemoryReserveBytes = 2 * kMiB;

constinit std::atomic<void*> memory_reserve{nullptr};

}  // namespace

void abort_on_current_exception() noexcept {
  int rank = -1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::fprintf(stderr, "fletch: %s on rank %d: %s; other units depend on this call, so the job ends\n", call_state.name,
               rank, get_current_error_message());
  abort_job(DART_EXIT_ABORT);
}

void map_memory_reserve() noexcept {
  if (memory_reserve != nullptr) return;
  void* mapped = mmap(nullptr, kMemoryReserveBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (void* expected = nullptr; mapped != MAP_FAILED && !memory_reserve.compare_exchange_strong(expected, mapped))
    munmap(mapped, kMemoryReserveBytes);
}

void unmap_memory_reserve() noexcept {
  if (void* mapped = memory_reserve.exchange(nullptr)) munmap(mapped, kMemoryReserveBytes);
}

}  // namespace fletch
