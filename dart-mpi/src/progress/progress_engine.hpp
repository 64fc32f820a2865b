#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "dart-base/src/diagnostics/status_publisher.hpp"
#include "dart-base/src/sync/spin_lock.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/progress/call_state.hpp"
#include "dart-mpi/src/progress/deferred_error.hpp"

namespace fletch {

/// Waits with backoff: spins briefly, then polls MPI and yields, and sleeps if the core is oversubscribed. A wait
/// throws only what its own `done()` throws.
class ProgressEngine {
 public:
  /// While one exists, other units may depend on this one to poll MPI or run the progress callbacks.
  class ProgressRequirement {
   public:
    explicit ProgressRequirement(ProgressEngine& progress_engine) : progress_engine_(progress_engine) {
      ++progress_engine_.requirement_count_;
    }
    ProgressRequirement(const ProgressRequirement&) = delete;
    ProgressRequirement& operator=(const ProgressRequirement&) = delete;
    ~ProgressRequirement() { --progress_engine_.requirement_count_; }

   private:
    ProgressEngine& progress_engine_;
  };

  /// `idle_request` stays incomplete for the engine's lifetime.
  ProgressEngine(MPI_Request idle_request, StatusPublisher& status_publisher)
      : idle_request_(idle_request), status_publisher_(status_publisher) {}

  /// Adds non-blocking work, which every poll and wait of any thread runs while a ProgressRequirement exists. What it
  /// throws goes to `error`. Call this only during start-up.
  void add_progress_callback(std::function<void()> work, DeferredError& error) {
    callbacks_.push_back({std::move(work), &error});
  }

  [[nodiscard]] bool needs_progress() const { return requirement_count_.load(std::memory_order_relaxed) != 0; }

  /// For calls that a program may repeat in a polling loop.
  void poll_progress() noexcept {
    if (needs_progress()) run_progress_callbacks();
  }

  void poll_mpi() const noexcept;

  /// Waits for `done()`. `describe()` gives a WaitReason, and is called only if the wait lasts.
  template <typename Done, typename Describe>
  void wait_until(Done&& done, Describe&& describe) {
    if (done()) return;
    if (!call_state.is_oversubscribed) {
      for (int spins = needs_progress() ? kSpinsWithProgress : kSpins; spins > 0; --spins) {
        cpu_relax();
        if (done()) return;
      }
    }
    wait_with_backoff(std::ref(done), std::ref(describe), false);
  }

  /// The same for a `done()` that drives MPI itself.
  template <typename Done, typename Describe>
  void wait_until_polling_mpi(Done&& done, Describe&& describe) {
    for (int polls = call_state.is_oversubscribed ? 1 : kMpiPolls; polls > 0; --polls) {
      if (done()) return;
    }
    wait_with_backoff(std::ref(done), std::ref(describe), true);
  }

  void await(MPI_Request& request, const WaitReason& reason = {WaitKind::kMpi}) {
    wait_until_polling_mpi([&] { return test_request(request); }, [&] { return reason; });
  }

 private:
  struct Callback {
    std::function<void()> work;
    DeferredError* error;
  };

  static constexpr int kSpins = 200;
  static constexpr int kSpinsWithProgress = 32;
  static constexpr int kMpiPolls = 64;

  void run_progress_callbacks() noexcept;
  void invoke_callbacks() noexcept;
  void wait_with_backoff(const std::function<bool()>& done, const std::function<WaitReason()>& describe,
                         bool done_polls_mpi);

  std::atomic<int> requirement_count_{0};
  MPI_Request idle_request_;
  StatusPublisher& status_publisher_;
  std::vector<Callback> callbacks_;
};

}  // namespace fletch
