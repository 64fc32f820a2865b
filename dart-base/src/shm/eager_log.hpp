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

/// A line of a unit's eager log: the data that it has sent to local peers since the team's last synchronizing step.
/// Each call has its own lines, so a sender never waits for its readers. That step frees all lines at once.
struct alignas(kCacheLine) LogLine {
  static constexpr std::size_t kDataBytes = 56;

  static constexpr std::size_t get_line_count(std::size_t bytes) { return divide_up(bytes, kDataBytes); }

  std::array<std::byte, kDataBytes> data;
  /// See CallHistory::get_stamp. A reader whose calls differ from the writer's never sees the stamp that it expects.
  std::atomic<std::uint64_t> stamp;
};
static_assert(sizeof(LogLine) == kCacheLine);

inline void write_log_lines(LogLine* lines, std::uint64_t stamp, std::span<const std::byte> data) {
  for (std::size_t offset = 0; offset < data.size(); offset += LogLine::kDataBytes, ++lines) {
    copy_bytes(lines->data.data(), data.data() + offset, std::min(LogLine::kDataBytes, data.size() - offset));
    lines->stamp.store(stamp, std::memory_order_release);
  }
}

/// Fills `data`, which is not empty, from `offset` in what was written. Returns false if that has not arrived yet.
inline bool try_read_log_lines(const LogLine* lines, std::uint64_t stamp, std::size_t offset,
                               std::span<std::byte> data) {
  const LogLine& last = lines[(offset + data.size() - 1) / LogLine::kDataBytes];
  if (last.stamp.load(std::memory_order_acquire) != stamp) return false;
  lines += offset / LogLine::kDataBytes;
  for (offset %= LogLine::kDataBytes; !data.empty(); offset = 0, ++lines) {
    const std::size_t bytes = std::min(LogLine::kDataBytes - offset, data.size());
    copy_bytes(data.data(), lines->data.data() + offset, bytes);
    data = data.subspan(bytes);
  }
  return true;
}

}  // namespace fletch
