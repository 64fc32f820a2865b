#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// One end of a single-producer, single-consumer ring of variable-size records. All-zero memory is an empty ring.
///
/// A record starts on a cache line with its length, which is also the flag that the consumer polls: a short record
/// costs one cache miss. The producer clears the next record's length before it publishes the current one.
class RecordRing {
 public:
  /// The size of the memory for a ring of `capacity` bytes, which is a power of two.
  static constexpr std::size_t get_footprint(std::size_t capacity) { return kControlBytes + capacity; }
  static constexpr std::size_t get_max_record_bytes(std::size_t capacity) { return capacity / 4 - kLengthBytes; }

  RecordRing(std::byte* memory, std::size_t capacity) : memory_(memory), capacity_(capacity) {}

  /// For the producer. Returns false if the ring is full.
  bool try_push(std::span<const std::byte> record) {
    FLETCH_ASSERT(!record.empty() && record.size() <= get_max_record_bytes(capacity_));
    const std::size_t size = get_padded_size(record.size());
    const std::size_t contiguous = capacity_ - get_offset(position_);
    const std::uint64_t start = size <= contiguous ? position_ : position_ + contiguous;
    const std::uint64_t end = start + size;
    if (!is_free_up_to(end + 2 * kCacheLine)) return false;
    std::memcpy(get_address(start) + kLengthBytes, record.data(), record.size());
    if (end != cleared_position_) get_length(end).store(0, std::memory_order_relaxed);
    get_length(start).store(record.size(), std::memory_order_release);
    if (start != position_) get_length(position_).store(kWrapMarker, std::memory_order_release);
    // If the next record fills one line, its publication then waits for no second line.
    cleared_position_ = end + kCacheLine;
    get_length(cleared_position_).store(0, std::memory_order_relaxed);
    position_ = end;
    return true;
  }

  /// For the consumer. The oldest record, which stays valid until `pop`; empty if there is none.
  [[nodiscard]] std::span<const std::byte> front() {
    std::uint64_t length = get_length(position_).load(std::memory_order_acquire);
    if (length == kWrapMarker) {
      position_ += capacity_ - get_offset(position_);
      length = get_length(position_).load(std::memory_order_acquire);
    }
    return {get_address(position_) + kLengthBytes, length};
  }

  /// For the consumer. `record` is the result of `front`.
  void pop(std::span<const std::byte> record) {
    position_ += get_padded_size(record.size());
    get_consumer_position().store(position_, std::memory_order_release);
  }

 private:
  using Word = std::atomic_ref<std::uint64_t>;

  static constexpr std::size_t kControlBytes = 2 * kCacheLine;
  static constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
  static constexpr std::uint64_t kWrapMarker = UINT64_MAX;  // The record is at offset 0.

  static std::size_t get_padded_size(std::size_t bytes) { return round_up(kLengthBytes + bytes, kCacheLine); }
  [[nodiscard]] std::size_t get_offset(std::uint64_t position) const { return position & (capacity_ - 1); }
  [[nodiscard]] std::byte* get_address(std::uint64_t position) const {
    return memory_ + kControlBytes + get_offset(position);
  }
  [[nodiscard]] Word get_length(std::uint64_t position) const {
    return Word(*reinterpret_cast<std::uint64_t*>(get_address(position)));
  }
  [[nodiscard]] Word get_consumer_position() const { return Word(*reinterpret_cast<std::uint64_t*>(memory_)); }

  /// Loads the consumer's cache line only if the cached position would block the write.
  bool is_free_up_to(std::uint64_t end) {
    if (end > free_end_) free_end_ = get_consumer_position().load(std::memory_order_acquire) + capacity_;
    return end <= free_end_;
  }

  std::byte* memory_;
  std::size_t capacity_;
  std::uint64_t position_ = 0;
  std::uint64_t free_end_ = 0;
  std::uint64_t cleared_position_ = 0;
};

}  // namespace fletch
