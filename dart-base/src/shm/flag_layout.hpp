#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-base/src/shm/call_history.hpp"
#include "dart-base/src/shm/shm_allgather.hpp"
#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// The layout of a node's mapping for collectives. Each unit has one record of each kind for each team id.
///
/// The records of one team id are close together, so that a unit needs few page tables to reach them. Low ids have
/// long logs and are stored as [id][unit]. The others are stored as [page][unit][id], so that thousands of teams with
/// few members still fill their pages.
class FlagLayout {
 public:
  enum class Kind : std::uint8_t { kBlockingSlot, kNonBlockingSlot, kHistory, kEagerLog };

  /// The records of one kind and team id. That of local rank r starts at `offset + r * stride`.
  struct Records {
    std::size_t offset;
    std::size_t stride;
    std::size_t bytes;
  };

  static constexpr std::size_t kLowIdCount = 512;

  explicit constexpr FlagLayout(std::size_t unit_count) : unit_count_(unit_count) {
    for (std::size_t kind = 0; kind < kRecordBytes.size(); ++kind) {
      starts_[kind] = size_;
      size_ += get_low_bytes(kind) + divide_up(IdPool::kLimit, kPage / kRecordBytes[kind].high) * kPage * unit_count;
    }
  }

  [[nodiscard]] constexpr std::size_t size() const { return size_; }

  [[nodiscard]] constexpr Records locate(Kind record_kind, std::size_t id) const {
    const std::size_t kind = std::to_underlying(record_kind);
    const auto [low, high] = kRecordBytes[kind];
    if (id < kLowIdCount) return {starts_[kind] + id * unit_count_ * low, low, low};
    const std::size_t ids_per_page = kPage / high;
    return {starts_[kind] + get_low_bytes(kind) + id / ids_per_page * unit_count_ * kPage + id % ids_per_page * high,
            kPage, high};
  }

 private:
  struct RecordBytes {
    std::size_t low;
    std::size_t high;
  };

  static constexpr std::size_t kPage = 4 * kKiB;
  static constexpr std::array<RecordBytes, 4> kRecordBytes = {
      {{sizeof(Slot), sizeof(Slot)}, {sizeof(Slot), sizeof(Slot)}, {CallHistory::kMaxBytes, 256}, {16 * kKiB, 256}}};

  [[nodiscard]] constexpr std::size_t get_low_bytes(std::size_t kind) const {
    return kLowIdCount * unit_count_ * kRecordBytes[kind].low;
  }

  std::size_t unit_count_;
  std::array<std::size_t, kRecordBytes.size()> starts_{};
  std::size_t size_ = 0;
};

}  // namespace fletch
