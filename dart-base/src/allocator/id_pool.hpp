#pragma once

#include <cstdint>
#include <vector>

#include "dart-base/src/sync/biased_spin_lock.hpp"

namespace fletch {

/// One unit's bitmap of the ids from 1 to 32767. Units find a common free id by intersecting their FreeIdMasks.
class IdPool {
 public:
  static constexpr int kLimit = 32768;
  static constexpr std::int32_t kWords = kLimit / 64;

  /// The free ids in one 64-bit word of the bitmap. The default value is the identity of `intersect`.
  struct FreeIdMask {
    std::uint64_t mask = ~std::uint64_t{0};
    std::int16_t word = -1;             // The highest word index among the units; kWords if one has no free id.
    std::int16_t lowest_word = kWords;  // `mask` is valid only if this equals `word`.
    std::uint32_t backoff_seed = 0;     // Not 0 if another thread of some unit held a reservation.

    void intersect(const FreeIdMask& other);
    [[nodiscard]] bool is_exhausted() const { return word == kWords; }
    /// The lowest `count` ids that are free on all units, as a mask; 0 if there are fewer.
    [[nodiscard]] std::uint64_t select_ids(int count) const;
    /// The word index at which to retry after `select_ids` returned 0.
    [[nodiscard]] std::int32_t get_next_word() const { return word == lowest_word ? word + 1 : word; }
  };

  /// Reserves the free ids of the first word from `first_word` on that has any, so other threads cannot select them.
  FreeIdMask reserve_free_ids(std::int32_t first_word);
  /// Ends a reservation: the ids in `kept_ids` stay allocated, and the others become free.
  void commit_reservation(const FreeIdMask& reserved, std::uint64_t kept_ids);
  void release(int id);

 private:
  void mark_free(std::int32_t word, std::uint64_t ids);

  BiasedSpinLock lock_;
  std::int16_t first_free_word_ = 0;  // No lower word has a free id.
  std::int16_t reservation_count_ = 0;
  std::vector<std::uint64_t> used_bitmap_;
};

}  // namespace fletch
