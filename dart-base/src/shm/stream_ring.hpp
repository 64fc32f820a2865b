#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {

/// Carries one sender's long messages, one after another, each to its own reader. Both ends copy at once, which beats
/// MPI's single copy by the receiver. All-zero memory is an empty ring.
///
/// A message must exceed kBytes. Its reader has then started by the time that the next message does, so that one waits
/// only for a copy in progress.
class StreamRing {
 public:
  static constexpr std::uint32_t kCells = 16;
  static constexpr std::size_t kCellBytes = 8 * kKiB;
  static constexpr std::size_t kBytes = kCells * kCellBytes;

  /// For the writer: the index at which the next message starts.
  [[nodiscard]] std::uint32_t get_next_cell() const { return cells_written_; }

  /// Writes as much as fits of `rest`, the unsent suffix of a message, and returns the remainder.
  std::span<const std::byte> write(std::span<const std::byte> rest) {
    while (!rest.empty() && has_free_cell()) {
      const std::size_t bytes = std::min(rest.size(), kCellBytes);
      Cell& cell = cells_[cells_written_ % kCells];
      copy_bytes(cell.data.data(), rest.data(), bytes);
      cell.sequence_number.store(++cells_written_, std::memory_order_release);
      rest = rest.subspan(bytes);
    }
    return rest;
  }

  /// Reads what has arrived into `rest`, the unfilled suffix of a message, and returns the remainder. `next_cell`
  /// starts as the message's `get_next_cell()`.
  std::span<std::byte> read(std::uint32_t& next_cell, std::span<std::byte> rest) {
    if (cells_read_.load(std::memory_order_acquire) != next_cell) return rest;  // The previous reader is not done.
    while (!rest.empty()) {
      const Cell& cell = cells_[next_cell % kCells];
      if (cell.sequence_number.load(std::memory_order_acquire) != next_cell + 1) break;
      const std::size_t bytes = std::min(rest.size(), kCellBytes);
      copy_bytes(rest.data(), cell.data.data(), bytes);
      cells_read_.store(++next_cell, std::memory_order_release);
      rest = rest.subspan(bytes);
    }
    return rest;
  }

 private:
  struct alignas(2 * kCacheLine) Cell {
    std::atomic<std::uint32_t> sequence_number;  // Storing it publishes the cell. All indices wrap around.
    alignas(32) std::array<std::byte, kCellBytes> data;
  };

  bool has_free_cell() {
    if (cells_written_ - cached_cells_read_ == kCells) cached_cells_read_ = cells_read_.load(std::memory_order_acquire);
    return cells_written_ - cached_cells_read_ < kCells;
  }

  std::array<Cell, kCells> cells_;
  alignas(2 * kCacheLine) std::uint32_t cells_written_;
  std::uint32_t cached_cells_read_;
  alignas(2 * kCacheLine) std::atomic<std::uint32_t> cells_read_;
};

}  // namespace fletch
