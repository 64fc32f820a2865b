#include "dart-base/src/util/nontemporal_copy.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "dart-base/src/util/arithmetic.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace fletch {

// NOLINTBEGIN(portability-simd-intrinsics)
bool prefers_nontemporal_stores([[maybe_unused]] const std::atomic<std::uint64_t>& word) {
#ifdef __x86_64__
  // A load takes about 25 ns within an L3 cache, and over 100 ns between two.
  constexpr std::chrono::nanoseconds kMaxSharedCacheLatency{70};
  if (!__builtin_cpu_is("amd")) return false;
  const auto read_clock = [] {
    _mm_lfence();
    const auto now = std::chrono::steady_clock::now();
    _mm_lfence();
    return now;
  };
  read_clock();  // Brings the clock's own code and data into the cache.
  const auto start = read_clock();
  static_cast<void>(word.load(std::memory_order_acquire));
  const auto end = read_clock();
  const auto clock_overhead = read_clock() - end;
  return end - start - clock_overhead > kMaxSharedCacheLatency;
#else
  return false;
#endif
}

void copy_nontemporal(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == 0) return;
  std::size_t offset = 0;
#ifdef __x86_64__
  offset = std::min(bytes, (0 - reinterpret_cast<std::uintptr_t>(to)) % kCacheLine);
  std::memcpy(to, from, offset);
  for (; offset + kCacheLine <= bytes; offset += kCacheLine) {
    for (std::size_t index = 0; index < kCacheLine / sizeof(__m128i); ++index) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + offset) + index,
                       _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from + offset) + index));
    }
  }
  _mm_sfence();
#endif
  std::memcpy(to + offset, from + offset, bytes - offset);
}
// NOLINTEND(portability-simd-intrinsics)

}  // namespace fletch
