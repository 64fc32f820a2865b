#pragma once

#include <cstdint>
#include <utility>

#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Selects the bitmap word that one unit reserves in each round of an id allocation. All members compute the same
/// sequence.
///
/// Without contention, the search ascends from word 0. Threads that reserve words in different orders on different
/// units would then collide on every word, so a search that detects contention continues at a random word.
class IdSearch {
 public:
  /// `seed` differs between units, and between the threads of one.
  explicit IdSearch(std::uint64_t seed) : seed_(seed) {}

  IdPool::FreeIdMask reserve_free_ids(IdPool& pool) const {
    FLETCH_ASSERT(word_ >= 0 && word_ <= IdPool::kWords);
    IdPool::FreeIdMask reserved = pool.reserve_free_ids(word_);
    if (reserved.backoff_seed != 0) {
      reserved.backoff_seed = static_cast<std::uint32_t>(mix_hash(seed_, retry_count_)) | 1U << 31;
    }
    return reserved;
  }

  /// Selects the next word after `common` had too few ids. Returns false if the ids are exhausted.
  bool advance(const IdPool::FreeIdMask& common) {
    if (common.backoff_seed != 0 && retry_count_ < kMaxRetryCount) {
      // On odd retries, randomly restart at word 0 or skip one round (`word_ = kWords`). This breaks the livelock when
      // only one word has free ids.
      const auto random_word = static_cast<std::int32_t>(common.backoff_seed % IdPool::kWords);
      word_ = retry_count_++ % 2 == 0 ? random_word : random_word % 2 * IdPool::kWords;
      skipped_words_ = true;
      return true;
    }
    word_ = common.is_exhausted() ? 0 : common.get_next_word();
    return !common.is_exhausted() || std::exchange(skipped_words_, false);
  }

 private:
  /// Retries are bounded, because the other thread may hold its reservation until this one has returned.
  static constexpr int kMaxRetryCount = 256;

  std::uint64_t seed_;
  std::int32_t word_ = 0;
  int retry_count_ = 0;
  bool skipped_words_ = false;
};

}  // namespace fletch
