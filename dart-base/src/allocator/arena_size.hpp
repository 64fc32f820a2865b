#pragma once

#include <algorithm>
#include <cstddef>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

constexpr std::size_t kMinArenaBytes = kMiB;

/// The size of a new pinned arena for a block that fits none of the existing ones, which have `used_bytes` in blocks
/// and `free_bytes` beside those. Arenas grow geometrically, and keep the free bytes within a quarter of the used ones.
/// The size is a whole number of such blocks, so that repeating the request leaves no unusable tail.
constexpr std::size_t compute_arena_size(std::size_t block_bytes, std::size_t alignment, std::size_t used_bytes,
                                         std::size_t free_bytes) {
  const std::size_t growth = std::max(kMinArenaBytes, used_bytes / 8);
  const std::size_t max_bytes = free_bytes > growth ? kMinArenaBytes : growth;
  const std::size_t stride = round_up(std::max<std::size_t>(block_bytes, 1), alignment);
  return stride > max_bytes ? block_bytes : max_bytes / stride * stride;
}

}  // namespace fletch
