#include "dart-base/src/allocator/id_pool.hpp"

#include <algorithm>
#include <mutex>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

void IdPool::FreeIdMask::intersect(const FreeIdMask& other) {
  mask &= other.mask;
  word = std::max(word, other.word);
  lowest_word = std::min(lowest_word, other.lowest_word);
  backoff_seed = std::max(backoff_seed, other.backoff_seed);
}

std::uint64_t IdPool::FreeIdMask::select_ids(int count) const {
  if (word != lowest_word) return 0;
  std::uint64_t rest = mask;
  for (; count > 0 && rest != 0; --count) rest &= rest - 1;
  return count == 0 ? mask ^ rest : 0;
}

IdPool::FreeIdMask IdPool::reserve_free_ids(std::int32_t first_word) {
  const std::scoped_lock guard(lock_);
  if (used_bitmap_.empty()) used_bitmap_.push_back(1);  // Id 0 is never free.
  const std::uint32_t contended = reservation_count_ != 0 ? 1 : 0;
  for (auto word = std::max(static_cast<std::int16_t>(first_word), first_free_word_); word < kWords; ++word) {
    if (word >= std::ssize(used_bitmap_)) used_bitmap_.resize(word + 1);
    const std::uint64_t mask = ~used_bitmap_[word];
    used_bitmap_[word] |= mask;
    if (word == first_free_word_) ++first_free_word_;
    if (mask == 0) continue;
    ++reservation_count_;
    return {mask, word, word, contended};
  }
  return {0, kWords, kWords, contended};
}

void IdPool::commit_reservation(const FreeIdMask& reserved, std::uint64_t kept_ids) {
  if (reserved.word < 0 || reserved.is_exhausted()) return;
  const std::scoped_lock guard(lock_);
  FLETCH_ASSERT(reservation_count_ > 0);
  --reservation_count_;
  mark_free(reserved.word, reserved.mask & ~kept_ids);
}

void IdPool::release(int id) {
  FLETCH_ASSERT(id > 0 && id < kLimit);
  const std::scoped_lock guard(lock_);
  mark_free(id / 64, std::uint64_t{1} << (id % 64));
}

void IdPool::mark_free(std::int32_t word, std::uint64_t ids) {
  FLETCH_ASSERT(word < std::ssize(used_bitmap_) && (used_bitmap_[word] & ids) == ids);  // No double free.
  used_bitmap_[word] &= ~ids;
  first_free_word_ = std::min(first_free_word_, static_cast<std::int16_t>(word));
}

}  // namespace fletch
