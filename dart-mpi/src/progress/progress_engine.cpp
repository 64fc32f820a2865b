#include "dart-mpi/src/progress/progress_engine.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "dart-mpi/src/progress/core_contention.hpp"

namespace fletch {
namespace {

using namespace std::chrono_literals;

constexpr int kCallbacksPerMpiPoll = 32;
constexpr int kPollsPerYield = 8;

/// A yield that takes longer than this has probably let something else run.
constexpr auto kUncontendedYield = 1500ns;
constexpr auto kSleepThreshold = 20ms;
constexpr std::chrono::nanoseconds kMaxSleep = 1ms;

}  // namespace

// MPI_Iprobe would search all unexpected messages, and Open MPI's pml ucx makes progress in only 1 of 100 such calls.
void ProgressEngine::poll_mpi() const noexcept {
  int is_complete = 0;
  MPI_Request_get_status(idle_request_, &is_complete, MPI_STATUS_IGNORE);
}

void ProgressEngine::invoke_callbacks() noexcept {
  for (const Callback& callback : callbacks_) {
    try {
      callback.work();
    } catch (...) {
      callback.error->store_current_exception();
    }
  }
}

void ProgressEngine::run_progress_callbacks() noexcept {
  invoke_callbacks();
  if (++call_state.callback_count % kCallbacksPerMpiPoll == 0) poll_mpi();
}

void ProgressEngine::wait_with_backoff(const std::function<bool()>& done, const std::function<WaitReason()>& describe,
                                       bool done_polls_mpi) {
  using Clock = std::chrono::steady_clock;
  StatusPublisher::Wait published_wait(status_publisher_, call_state.name, describe());
  const auto start = Clock::now();
  CoreContention contention;
  while (true) {
    if (needs_progress()) invoke_callbacks();
    for (int polls = call_state.is_oversubscribed ? 1 : kPollsPerYield; polls > 0; --polls) {
      // Also without a ProgressRequirement: peers may wait for the program's own MPI operations.
      if (!done_polls_mpi) poll_mpi();
      if (done()) return;
    }
    const auto before = Clock::now();
    sched_yield();
    call_state.is_oversubscribed = Clock::now() - before > kUncontendedYield;
    if (done()) return;
    // A unit that needs progress never sleeps, since each remote operation on it would be delayed by the sleep. The
    // same holds for the program's own MPI windows, so others sleep only if that frees the core for somebody.
    if (!needs_progress() && before - start > kSleepThreshold && contention.record_yield(before)) {
      std::this_thread::sleep_for(std::min((before - start) / 128, kMaxSleep));
    }
    published_wait.set_peer(describe().peer);
    published_wait.tick();
  }
}

}  // namespace fletch
