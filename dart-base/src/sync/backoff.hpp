#pragma once

#include <sched.h>

#include <atomic>
#include <functional>

namespace fletch {

/// If set, a long `yield_until` calls this to continue the wait and report it as a stall. It may return before `done()`
/// is true.
inline constinit std::atomic<void (*)(const std::function<bool()>& done)> stall_handler{nullptr};

/// Yields until `done()`, which waits for another thread to leave a short critical section. That takes long only if the
/// thread was stopped.
template <typename Predicate>
void yield_until(Predicate done) {
  constexpr unsigned kYieldsBeforeStallHandler = 1024;
  for (unsigned yields = 1; !done(); ++yields) {
    sched_yield();  // The other thread may be waiting for this core.
    if (yields != kYieldsBeforeStallHandler) continue;
    if (const auto handler = stall_handler.load(std::memory_order_relaxed)) handler(std::ref(done));
  }
}

}  // namespace fletch
