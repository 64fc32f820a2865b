#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <unordered_map>

#include <optional>
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/collective/segmented_allreduce.hpp"

namespace fletch {

/// The non-blocking collectives that this unit has started. Those of one context run in FIFO order.
class PendingCollectives {
 public:
  explicit PendingCollectives(ProgressEngine& progress_engine) : progress_engine_(progress_engine) {}

  /// Returns the id for `test`, `wait` and `abandon`. If it throws, nothing has started.
  std::uint64_t start(CollectiveContext& context, const AllreduceArgs& args);

  /// Makes progress without blocking.
  void advance();
  /// Makes progress, and returns whether `id` is complete. An unknown `id` counts as complete.
  bool test(std::uint64_t id);
  /// Waits for `id`, releases it, and rethrows the collective's error, if any.
  void wait(std::uint64_t id);
  /// Releases `id`. The collective still runs to completion.
  void abandon(std::uint64_t id);
  /// Waits for all collectives of `context`.
  void drain(const CollectiveContext& context);
  void drain_all();

 private:
  struct Operation {
    Operation(ProgressEngine& progress_engine, CollectiveContext& context, const AllreduceArgs& args)
        : reason(context.make_wait_reason()),
          progress_requirement(std::in_place, progress_engine),
          allreduce(std::in_place, context, args) {}

    WaitReason reason;
    std::optional<ProgressEngine::ProgressRequirement> progress_requirement;
    std::optional<SegmentedAllreduce> allreduce;  // Reset on completion.
    std::exception_ptr error;
    std::atomic<bool> done{false};
  };

  static bool advance_operation(Operation& operation);
  std::shared_ptr<Operation> extract_operation(std::uint64_t id);

  ProgressEngine& progress_engine_;
  BiasedSpinLock lock_;
  std::atomic<int> running_count_{0};
  std::uint64_t last_id_ = 0;
  std::unordered_map<const CollectiveContext*, std::deque<std::shared_ptr<Operation>>> queues_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Operation>> operations_by_id_;
};

}  // namespace fletch
