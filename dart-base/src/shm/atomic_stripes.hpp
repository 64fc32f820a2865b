#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>

#include "dart-base/src/datatype/kernels.hpp"
#include "dart-base/src/datatype/layout.hpp"
#include "dart-base/src/sync/backoff.hpp"
#include "dart-base/src/sync/spin_lock.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Striped locks for bulk atomics on a node's shared memory. An element is guarded by the lock of the 4 KiB stripe in
/// which it starts, so bulk updates vectorize and still exclude single-element updates of any type.
///
/// The table is in the same mapping as that memory, so offsets from it are equal in every process. All-zero memory is
/// an initialized table.
class AtomicStripes {
 public:
  SpinLock& get_lock(const void* address) { return get_stripe(address).lock; }

  /// Reads an aligned word without locking, so that polling does not slow the writer. Waiting until the lock is free
  /// orders the read after every update that has begun.
  void read(const std::byte* target, std::size_t size, void* result) {
    SpinLock& lock = get_lock(target);
    if (lock.is_locked()) lock.wait_until_unlocked();
    if (try_load_word<std::uint64_t>(target, size, result) || try_load_word<std::uint32_t>(target, size, result) ||
        try_load_word<std::uint16_t>(target, size, result) || try_load_word<std::uint8_t>(target, size, result)) {
      return;
    }
    const std::scoped_lock guard(lock);
    std::memcpy(result, target, size);
  }

  /// `size`, the element size in bytes, is a power of two. Consecutive blocks in one stripe share one lock acquisition.
  /// Returns false, and changes nothing, if `is_disabled` is set when it holds the first lock.
  bool accumulate(const Kernel& kernel, std::byte* target, const std::byte* values, const UniformBlocks& blocks,
                  std::size_t size, const void* user_data, const std::atomic<bool>& is_disabled) {
    FLETCH_ASSERT(std::has_single_bit(size));
    const int size_bits = __builtin_ctzl(size);
    std::atomic<std::uint32_t>* unfinished_count = nullptr;
    for (std::size_t block = 0, done_bytes = 0; block < blocks.count;) {
      std::byte* cursor = target + block * blocks.target_stride + done_bytes;
      const std::uintptr_t stripe_end = round_down(get_offset(cursor), kStripeBytes) + kStripeBytes;
      const std::scoped_lock guard(get_lock(cursor));
      if (unfinished_count == nullptr && is_disabled) return false;
      do {
        const std::size_t bytes = std::min(blocks.size - done_bytes, round_up(stripe_end - get_offset(cursor), size));
        kernel.combine(values + block * blocks.source_stride + done_bytes, cursor, bytes >> size_bits,
                       const_cast<void*>(user_data));
        done_bytes += bytes;
        if (done_bytes != blocks.size) break;
        done_bytes = 0;
        cursor = target + ++block * blocks.target_stride;
      } while (block < blocks.count && stripe_end - get_offset(cursor) - 1 < kStripeBytes);
      if (unfinished_count == nullptr && block < blocks.count) {
        unfinished_count = &get_stripe(target).unfinished_count;
        ++*unfinished_count;
      }
    }
    if (unfinished_count != nullptr) --*unfinished_count;
    return true;
  }

  /// Waits for the end of every update that has already taken a lock.
  void wait_for_running_updates() const {
    for (const Stripe& stripe : stripes_) {
      if (stripe.lock.is_locked()) stripe.lock.wait_until_unlocked();
      yield_until([&] { return stripe.unfinished_count == 0; });
    }
  }

 private:
  static constexpr std::size_t kStripeBytes = 4 * kKiB;
  static constexpr int kLockBits = 12;

  struct alignas(kCacheLine) Stripe {
    SpinLock lock;
    std::atomic<std::uint32_t> unfinished_count{0};  // Bulk updates that began here and continue in other stripes.
  };

  Stripe& get_stripe(const void* address) {
    return stripes_[fibonacci_hash(get_offset(address) / kStripeBytes, kLockBits)];
  }

  std::uintptr_t get_offset(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(this);
  }

  template <typename Word>
  static bool try_load_word(const std::byte* target, std::size_t size, void* result) {
    if (size != sizeof(Word) || reinterpret_cast<std::uintptr_t>(target) % sizeof(Word) != 0) return false;
    const Word word = __atomic_load_n(reinterpret_cast<const Word*>(target), __ATOMIC_SEQ_CST);
    std::memcpy(result, &word, sizeof(Word));
    return true;
  }

  std::array<Stripe, std::size_t{1} << kLockBits> stripes_;
};

}  // namespace fletch
