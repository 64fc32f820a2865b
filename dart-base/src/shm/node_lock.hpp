#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// A ticket lock in a node's shared memory, with a waiting array after Dice and Kogan's TWA. Only the next kMaxSpinners
/// waiters read the lock's cache line. Each later one reads a line of the array until a release moves it up, so a
/// handoff costs a constant number of line transfers. All-zero memory is the unlocked state.
///
/// `Atomic` is std::atomic, or a test's model of the caches.
template <template <typename> typename Atomic>
class alignas(kCacheLine) BasicNodeLock {
 public:
  /// Shared by all locks of the node, and in the same mapping. A collision only makes a waiter check its lock again.
  class WaitingArray {
    friend class BasicNodeLock;
    static constexpr int kSlotBits = 12;
    struct alignas(kCacheLine) Slot {
      Atomic<std::uint32_t> change_count{0};
    };
    std::array<Slot, std::size_t{1} << kSlotBits> slots_;
  };

  /// A position in the queue. It cannot be given up: poll it until it is granted.
  struct Ticket {
    std::uint32_t number = 0;
    int unit = 0;
    const Atomic<std::uint32_t>* slot = nullptr;  // Null once it may read the lock's line.
    std::uint32_t seen_change_count = 0;
  };

  Ticket take_ticket(int unit, WaitingArray& array) {
    Ticket ticket{next_.fetch_add(1), unit};
    if (ticket.number - serving_.load() <= kMaxSpinners) {
      record_owner(ticket.number, unit);  // `fetch_add` has just made the cache line exclusive.
    } else {
      ticket.slot = &get_slot(array, ticket.number);
      observe_slot(ticket);
    }
    return ticket;
  }

  /// Returns whether the caller now holds the lock.
  bool poll(Ticket& ticket) {
    if (ticket.slot != nullptr && ticket.slot->load(std::memory_order_relaxed) != ticket.seen_change_count)
      observe_slot(ticket);
    return ticket.slot == nullptr && serving_.load() == ticket.number;
  }

  bool try_acquire(int unit) {
    std::uint32_t number = serving_.load();
    if (!next_.compare_exchange_strong(number, number + 1)) return false;
    record_owner(number, unit);
    return true;
  }

  void release(WaitingArray& array) {
    const std::uint32_t successor = serving_.load(std::memory_order_relaxed) + 1;
    // No fence is needed. The ticket that is moved up waits in the array only if it was taken before this holder's turn
    // began, and then this load sees it.
    const std::uint32_t waiter_count = next_.load() - successor;
    FLETCH_ASSERT(waiter_count != UINT32_MAX);
    serving_.store(successor, std::memory_order_release);
    if (waiter_count >= kMaxSpinners)
      get_slot(array, successor + kMaxSpinners - 1).fetch_add(1, std::memory_order_release);
  }

  /// Only the holder may call this.
  [[nodiscard]] bool has_waiters() const {
    return next_.load(std::memory_order_relaxed) - serving_.load(std::memory_order_relaxed) > 1;
  }

  /// The unit whose ticket is being served, or -1 if unknown. For diagnostics only. It reads the lock's line.
  [[nodiscard]] int holder() const {
    const std::uint32_t number = serving_.load(std::memory_order_relaxed);
    const std::uint64_t record = owner_records_[number % kOwnerRecords].load(std::memory_order_relaxed);
    return record >> 32 == number ? static_cast<int>(static_cast<std::uint32_t>(record)) - 1 : -1;
  }

  /// Only the holder may access it. Positive while the node also holds the inter-node lock.
  std::int32_t& local_handoff_budget() { return local_handoff_budget_; }

 private:
  static constexpr std::uint32_t kOwnerRecords = 4;
  static constexpr std::uint32_t kMaxSpinners = 2;
  static_assert(kMaxSpinners < kOwnerRecords, "a spinner must not overwrite the holder's record");

  Atomic<std::uint32_t>& get_slot(WaitingArray& array, std::uint32_t number) const {
    constexpr std::size_t kOddStride = 127;  // Keeps consecutive tickets off lines that are prefetched together.
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(this) - reinterpret_cast<std::uintptr_t>(&array);
    const std::size_t index = fibonacci_hash(offset, WaitingArray::kSlotBits) + number * kOddStride;
    return array.slots_[index % array.slots_.size()].change_count;
  }

  /// Reads the slot before the lock, so that a release in between is seen as a change of the slot.
  void observe_slot(Ticket& ticket) {
    ticket.seen_change_count = ticket.slot->load(std::memory_order_acquire);
    if (ticket.number - serving_.load() > kMaxSpinners) return;
    ticket.slot = nullptr;
    record_owner(ticket.number, ticket.unit);
  }

  void record_owner(std::uint32_t number, int unit) {
    owner_records_[number % kOwnerRecords].store(std::uint64_t{number} << 32 | static_cast<std::uint32_t>(unit + 1),
                                                 std::memory_order_relaxed);
  }

  Atomic<std::uint32_t> next_{0};
  Atomic<std::uint32_t> serving_{0};
  std::int32_t local_handoff_budget_ = 0;
  std::array<Atomic<std::uint64_t>, kOwnerRecords> owner_records_{};
};

using NodeLock = BasicNodeLock<std::atomic>;
static_assert(sizeof(NodeLock) == kCacheLine);

}  // namespace fletch
