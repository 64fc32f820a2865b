#include "test/support/mpich_yield.hpp"

#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>

#include <atomic>

namespace {
std::atomic<bool> is_yield_enabled = false;
}

void fletch::set_mpich_yield(bool enabled) { is_yield_enabled.store(enabled, std::memory_order_relaxed); }

#ifdef MPICH
/// Interposes the UCX function that MPICH polls.
extern "C" unsigned ucp_worker_progress(void* worker) {
  static const auto poll = reinterpret_cast<decltype(&ucp_worker_progress)>(dlsym(RTLD_NEXT, __func__));
  const unsigned events = poll(worker);
  if (events == 0 && is_yield_enabled.load(std::memory_order_relaxed)) {
    sched_yield();
  }
  return events;
}
#endif
