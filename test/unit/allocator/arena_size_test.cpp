#include "dart-base/src/allocator/arena_size.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace fletch {
namespace {

/// First-fit arenas from which nothing is freed.
struct ArenaModel {
  void allocate(std::size_t bytes) {
    auto arena = std::ranges::find_if(free_bytes, [&](std::size_t free) { return free >= bytes; });
    if (arena == free_bytes.end()) {
      const std::size_t size = compute_arena_size(bytes, kCacheLine, used_bytes, total_bytes - used_bytes);
      ASSERT_GE(size, bytes);
      total_bytes += size;
      arena = free_bytes.insert(free_bytes.end(), size);
    }
    *arena -= bytes;
    used_bytes += bytes;
    EXPECT_LE(total_bytes, used_bytes + used_bytes / 4 + 4 * kMinArenaBytes);
  }

  std::vector<std::size_t> free_bytes;
  std::size_t used_bytes = 0;
  std::size_t total_bytes = 0;
};

TEST(ArenaSize, EqualBlocksNeedFewArenasAndLittleFreeSpace) {
  for (const std::size_t bytes : {4 * kKiB, 600 * kKiB, 3 * kMiB, 260 * kMiB}) {
    ArenaModel model;
    for (int count = 0; count < 30000; ++count) model.allocate(bytes);
    EXPECT_LE(model.free_bytes.size(), 100U) << bytes;
  }
}

TEST(ArenaSize, RandomBlocksNeedFewArenasAndLittleFreeSpace) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937_64 random(seed);
    ArenaModel model;
    for (int count = 0; count < 2000; ++count) {
      model.allocate(kCacheLine * (1 + random() % (std::size_t{2} << random() % (seed + 4))));
    }
    EXPECT_LE(model.free_bytes.size(), 256U) << seed;
  }
}

}  // namespace
}  // namespace fletch
