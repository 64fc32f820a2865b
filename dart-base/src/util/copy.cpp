#include "dart-base/src/util/copy.hpp"

#include <cstdint>

#include "dart-base/src/util/arithmetic.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace fletch {

#ifdef __x86_64__
namespace {

/// From the size of the L2 cache on, glibc uses its own vector loop, and later non-temporal stores.
constexpr std::size_t kMaxVectorCopyBytes = 2 * kMiB;

[[gnu::target("avx2"), gnu::always_inline]] inline void copy_cache_line(std::byte* to, const std::byte* from) {
  // NOLINTBEGIN(portability-simd-intrinsics)
  const __m256i lower = _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from));
  const __m256i upper = _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from) + 1);
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to), lower);
  _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(to) + 1, upper);
  // NOLINTEND(portability-simd-intrinsics)
}

[[gnu::target("avx2")]] void copy_with_avx2(std::byte* to, const std::byte* from, std::size_t bytes) {
  copy_cache_line(to, from);
  std::size_t offset = kCacheLine - reinterpret_cast<std::uintptr_t>(to) % kCacheLine;
#pragma GCC unroll 2
  for (; offset + kCacheLine < bytes; offset += kCacheLine) copy_cache_line(to + offset, from + offset);
  copy_cache_line(to + bytes - kCacheLine, from + bytes - kCacheLine);
}

}  // namespace
#endif

void copy_large_block(void* to, const void* from, std::size_t bytes) {
#ifdef __x86_64__
  // glibc uses `rep movsb` here. On Zen 3 that is 15 times slower if `to` is 1 to 31 bytes above `from` modulo 4096,
  // as a buffer from malloc is above a page-aligned one. On Intel's processors it is the fastest copy.
  const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  const bool overlaps = distance < bytes || 0 - distance < bytes;
  if (bytes <= kMaxVectorCopyBytes && !overlaps && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2")) {
    return copy_with_avx2(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes);
  }
#endif
  std::memmove(to, from, bytes);
}

}  // namespace fletch
