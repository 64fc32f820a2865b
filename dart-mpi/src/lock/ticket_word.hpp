#pragma once

#include <cstdint>

namespace fletch {

/// A ticket lock in one word, so that one remote fetch-and-add both takes a ticket and shows whether the lock was free.
/// The high bits count releases and may wrap. The low kQueueBits are the queue length, including the owner, and never
/// overflow.
struct TicketWord {
  static constexpr int kQueueBits = 24;
  static constexpr std::uint64_t kQueueMask = (std::uint64_t{1} << kQueueBits) - 1;
  /// Adding this increments the queue length.
  static constexpr std::uint64_t kAcquireIncrement = 1;
  /// Adding this decrements the queue length and increments the release count.
  static constexpr std::uint64_t kReleaseIncrement = kQueueMask;

  std::uint64_t bits = 0;

  [[nodiscard]] std::uint64_t get_queue_length() const { return bits & kQueueMask; }
  /// The number of queue entries ahead of the waiter whose fetch-and-add returned `ticket`.
  [[nodiscard]] std::uint64_t count_ahead_of(TicketWord ticket) const {
    return ticket.get_queue_length() - (((bits & ~kQueueMask) - (ticket.bits & ~kQueueMask)) >> kQueueBits);
  }
};

}  // namespace fletch
