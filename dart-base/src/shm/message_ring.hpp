#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "dart-base/src/sync/spin_lock.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {

/// What a receive matches on. The data follows it directly, or else takes the route that `body` names.
struct MessageHeader {
  enum class Body : std::uint8_t { kInline, kStream, kMpi };

  std::uint64_t bytes : 56;
  Body body : 8;
  int tag;
  std::uint32_t first_stream_cell;

  [[nodiscard]] std::size_t get_inline_bytes() const { return body == Body::kInline ? bytes : 0; }
};

/// A multi-producer, single-consumer ring for the messages to one unit from all its local peers. All-zero memory is an
/// empty ring.
///
/// A message that does not fit at once falls back to MPI. Each cell carries its sender's count of earlier fallbacks,
/// from which the reader restores that sender's order.
struct MessageRing {
  static constexpr std::size_t kCells = 512;
  static constexpr std::size_t kCellBytes = 96;
  static constexpr std::size_t kDataBytes = 256 * kKiB;
  /// The reader copies one fragment while the writer copies the next.
  static constexpr std::size_t kFragmentBytes = 8 * kKiB;
  static constexpr std::size_t kMaxMessageBytes = kDataBytes / 2;

  /// How many messages one sender has sent through MPI instead.
  using FallbackCounter = std::atomic<std::uint32_t>;

  /// One fragment of a message. A short message shares the cache line of its header.
  struct alignas(2 * kCacheLine) Cell {
    std::atomic<std::uint64_t> sequence_number;  // Starts at 1. Storing it publishes the cell.
    int sender;                                  // A local rank.
    std::uint32_t fallback_count;
    MessageHeader header;
    std::array<std::byte, kCellBytes> data;
  };

  /// What a fragment of `bytes` occupies in `data`.
  static std::size_t get_data_bytes(std::size_t bytes) { return bytes <= kCellBytes ? 0 : round_up(bytes, kCacheLine); }

  std::array<Cell, kCells> cells;
  std::array<std::byte, kDataBytes> data;

  // The writers' line. The lock covers only the reservation, so writers copy concurrently.
  alignas(2 * kCacheLine) SpinLock reservation_lock;
  std::atomic<std::uint64_t> cells_reserved;
  std::uint64_t bytes_reserved;
  std::uint64_t cached_cells_read;
  std::uint64_t cached_bytes_read;

  alignas(2 * kCacheLine) std::atomic<std::uint64_t> cells_read;
  std::atomic<std::uint64_t> bytes_read;
};

/// One sender's end of one ring, for one thread at a time.
class RingWriter {
 public:
  RingWriter(MessageRing& ring, MessageRing::FallbackCounter& fallback_counter, int sender)
      : ring_(&ring), fallback_counter_(&fallback_counter), sender_(sender) {}

  /// Writes `header` and its inline data. Returns false, and writes nothing, if the ring lacks the space.
  bool try_write(const MessageHeader& header, const std::byte* data) {
    std::span rest(data, header.get_inline_bytes());
    Position position{};
    if (rest.size() > MessageRing::kMaxMessageBytes || !try_reserve(rest.size(), position)) return false;
    do {
      const auto fragment = rest.first(std::min(rest.size(), MessageRing::kFragmentBytes));
      MessageRing::Cell& cell = ring_->cells[position.cell % MessageRing::kCells];
      if (fragment.size() <= MessageRing::kCellBytes) {
        copy_bytes(cell.data.data(), fragment.data(), fragment.size());
      } else {
        const std::size_t offset = position.byte % MessageRing::kDataBytes;
        const std::size_t head_bytes = std::min(fragment.size(), MessageRing::kDataBytes - offset);
        copy_bytes(&ring_->data[offset], fragment.data(), head_bytes);
        copy_bytes(ring_->data.data(), fragment.data() + head_bytes, fragment.size() - head_bytes);
        position.byte += MessageRing::get_data_bytes(fragment.size());
      }
      cell.sender = sender_;
      cell.fallback_count = fallback_count_;
      cell.header = header;
      cell.sequence_number.store(++position.cell, std::memory_order_release);
      rest = rest.subspan(fragment.size());
    } while (!rest.empty());
    return true;
  }

  /// Announces a message that the caller has sent through MPI.
  void record_mpi_fallback() { fallback_counter_->store(++fallback_count_, std::memory_order_release); }

 private:
  struct Position {
    std::uint64_t cell;
    std::uint64_t byte;
  };

  bool try_reserve(std::size_t bytes, Position& start) {
    MessageRing& ring = *ring_;
    const std::size_t remainder = bytes % MessageRing::kFragmentBytes;
    const std::scoped_lock guard(ring.reservation_lock);
    start = {ring.cells_reserved.load(std::memory_order_relaxed), ring.bytes_reserved};
    const Position end{start.cell + std::max<std::size_t>(divide_up(bytes, MessageRing::kFragmentBytes), 1),
                       start.byte + bytes - remainder + MessageRing::get_data_bytes(remainder)};
    const auto fits = [&] {
      return end.cell - ring.cached_cells_read <= MessageRing::kCells &&
             end.byte - ring.cached_bytes_read <= MessageRing::kDataBytes;
    };
    if (!fits()) {  // Only then is the reader's cache line loaded.
      ring.cached_cells_read = ring.cells_read.load(std::memory_order_acquire);
      ring.cached_bytes_read = ring.bytes_read.load(std::memory_order_acquire);
      if (!fits()) return false;
    }
    ring.cells_reserved.store(end.cell, std::memory_order_relaxed);
    ring.bytes_reserved = end.byte;
    return true;
  }

  MessageRing* ring_;
  MessageRing::FallbackCounter* fallback_counter_;
  int sender_;
  std::uint32_t fallback_count_ = 0;
};

/// The receiver's end, for one thread at a time.
class RingReader {
 public:
  /// The next message is in `cell`, or is the oldest fallback of `fallback_sender`, or has not arrived.
  struct Next {
    const MessageRing::Cell* cell = nullptr;
    int fallback_sender = -1;
  };

  RingReader(MessageRing& ring, std::span<const MessageRing::FallbackCounter> fallback_counters)
      : ring_(&ring), fallback_counters_(fallback_counters), fallbacks_received_(fallback_counters.size()) {}

  /// The next message of any sender. Fallbacks that no cell follows are found only for `awaited_sender`.
  [[nodiscard]] Next find_next(int awaited_sender) const {
    if (const MessageRing::Cell* cell = front()) {
      if (cell->fallback_count == fallbacks_received_[cell->sender]) return {.cell = cell};
      return {.fallback_sender = cell->sender};
    }
    // In this order: an older message of the sender may be behind a cell that another sender has yet to publish.
    if (fallback_counters_[awaited_sender].load(std::memory_order_acquire) != fallbacks_received_[awaited_sender] &&
        ring_->cells_reserved.load(std::memory_order_relaxed) == cells_read_) {
      return {.fallback_sender = awaited_sender};
    }
    return {};
  }

  void record_fallback_received(int sender) {
    FLETCH_ASSERT(fallbacks_received_[sender] != fallback_counters_[sender].load(std::memory_order_relaxed));
    ++fallbacks_received_[sender];
  }

  /// The oldest unread cell, or null.
  [[nodiscard]] const MessageRing::Cell* front() const {
    const MessageRing::Cell& cell = ring_->cells[cells_read_ % MessageRing::kCells];
    return cell.sequence_number.load(std::memory_order_acquire) == cells_read_ + 1 ? &cell : nullptr;
  }

  /// Pops the front cell into `rest`, the unfilled suffix of the message's inline data, and returns the remainder.
  std::span<std::byte> read(std::span<std::byte> rest) {
    const std::size_t bytes = std::min(rest.size(), MessageRing::kFragmentBytes);
    const MessageRing::Cell& cell = ring_->cells[cells_read_ % MessageRing::kCells];
    FLETCH_ASSERT(cell.sequence_number.load(std::memory_order_relaxed) == cells_read_ + 1);
    if (bytes <= MessageRing::kCellBytes) {
      copy_bytes(rest.data(), cell.data.data(), bytes);
    } else {
      const std::size_t offset = bytes_read_ % MessageRing::kDataBytes;
      const std::size_t head_bytes = std::min(bytes, MessageRing::kDataBytes - offset);
      copy_bytes(rest.data(), &ring_->data[offset], head_bytes);
      copy_bytes(rest.data() + head_bytes, ring_->data.data(), bytes - head_bytes);
      ring_->bytes_read.store(bytes_read_ += MessageRing::get_data_bytes(bytes), std::memory_order_release);
    }
    ring_->cells_read.store(++cells_read_, std::memory_order_release);
    return rest.subspan(bytes);
  }

 private:
  MessageRing* ring_;
  std::span<const MessageRing::FallbackCounter> fallback_counters_;  // By sender.
  std::vector<std::uint32_t> fallbacks_received_;
  std::uint64_t cells_read_ = 0;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace fletch
