#pragma once

#include <cstddef>
#include <cstdint>

#include "dart-base/src/util/error.hpp"

namespace fletch {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kKiB = 1024;
constexpr std::size_t kMiB = 1024 * kKiB;

/// Upper bound on sizes. It is far below 2^64, so that adding or rounding a few sizes cannot overflow.
constexpr std::size_t kMaxBytes = std::size_t{1} << 62;

/// `step` is a power of two.
constexpr std::size_t round_down(std::size_t value, std::size_t step) { return value & ~(step - 1); }
constexpr std::size_t round_up(std::size_t value, std::size_t step) { return round_down(value + step - 1, step); }

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) { return (value + divisor - 1) / divisor; }

inline std::size_t checked_product(std::size_t left, std::size_t right) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(left, right, &product) || product > kMaxBytes) {
    fail(DART_ERR_INVAL, "size overflow: {} * {} exceeds the limit of {} bytes", left, right, kMaxBytes);
  }
  return product;
}

inline std::size_t checked_sum(std::size_t left, std::size_t right) {
  if (left > kMaxBytes || right > kMaxBytes - left) {
    fail(DART_ERR_INVAL, "size overflow: {} + {} exceeds the limit of {} bytes", left, right, kMaxBytes);
  }
  return left + right;
}

/// Multiplicative hash into `bits` bits, from 1 to 63. Keys with a constant stride spread evenly.
constexpr std::size_t fibonacci_hash(std::uint64_t value, int bits) {
  return (value * 0x9e3779b97f4a7c15) >> (64 - bits);
}

/// Folds `value` into the hash `seed`; every input bit reaches every output bit.
constexpr std::uint64_t mix_hash(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t bits = (seed + 0x9e3779b97f4a7c15) * 0xff51afd7ed558ccd + value;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace fletch
