#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/sync/fair_lock.hpp"
#include "dart-mpi/src/transport/aggregation_queue.hpp"

namespace fletch {

/// The origin's state for each target unit. Every unit has a lock of its own, so a thread that waits for one unit
/// delays no thread that uses another. A unit without incomplete operations costs only its Slot.
class TargetTable {
 public:
  /// Exists while operations on a unit are not remotely complete.
  struct Target {
    explicit Target(const Endpoint::Context& context) : queue(context) {}

    AggregationQueue queue;
    std::uint64_t completed_sequence = 0;          // Tokens up to this serial are complete.
    std::uint64_t locally_completed_sequence = 0;  // Likewise, locally.
    bool locally_pending = true;
    std::size_t buffered_bytes = 0;
    std::size_t reserved_bytes = 0;  // How far `buffered_bytes` may grow before the process's total is updated.
  };

  /// All-zero bytes are its initial state.
  struct Slot {
    FairLock lock;  // Guards the next three members, and the Target.
    std::atomic<Target*> target;
    std::uint64_t serial;
    std::atomic<bool> has_buffered;

    // Guarded by the table's lock.
    bool is_queued;
    std::uint32_t open_index;
    Slot* next_queued;
  };

  explicit TargetTable(const Endpoint::Context& context);
  TargetTable(const TargetTable&) = delete;
  TargetTable& operator=(const TargetTable&) = delete;
  ~TargetTable();

  [[nodiscard]] Slot& get_slot(int unit) const { return slots_.get()[unit]; }
  [[nodiscard]] int get_unit(const Slot& slot) const { return static_cast<int>(&slot - slots_.get()); }

  // The caller of these holds `slot.lock`.

  Target& open_target(Slot& slot);
  void close_target(Slot& slot);

  [[nodiscard]] std::size_t get_open_count() const { return open_count_.load(std::memory_order_acquire); }
  std::vector<Slot*> copy_open_slots();

  // A queue of the slots that may have buffered operations. It holds each slot at most once.

  [[nodiscard]] std::size_t get_queued_count() const { return queued_count_.load(std::memory_order_relaxed); }
  void enqueue_slot(Slot& slot);
  /// Null if the queue is empty.
  Slot* dequeue_slot();

 private:
  const Endpoint::Context& context_;
  // calloc leaves the pages of units that are never a target untouched.
  std::unique_ptr<Slot, decltype(&std::free)> slots_;
  BiasedSpinLock lock_;
  std::vector<Slot*> open_slots_;
  std::atomic<std::size_t> open_count_{0};
  std::vector<std::unique_ptr<Target>> spare_targets_;  // So that a lone operation allocates nothing.
  Slot* first_queued_ = nullptr;
  Slot* last_queued_ = nullptr;
  std::atomic<std::size_t> queued_count_{0};
};

}  // namespace fletch
