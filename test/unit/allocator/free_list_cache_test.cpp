#include "dart-base/src/allocator/free_list_cache.hpp"

#include <memory>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(FreeListCache, ReturnsTheRequestedSizeAndBoundsCachedBytes) {
  using Block = std::shared_ptr<std::size_t>;  // Points to its size.
  using Cache = FreeListCache<Block>;
  for_each_seed(20, [](Random& random) {
    std::size_t live_bytes = 0;
    const auto make_block = [&](std::size_t size) {
      live_bytes += size;
      return Block(new std::size_t(size), [&](const std::size_t* freed) {
        live_bytes -= *freed;
        delete freed;
      });
    };
    Cache cache;
    const std::size_t size_count = random.draw_between(1, 400);
    const std::size_t granularity_bytes = std::size_t{16} << random.draw_below(12);
    for (int step = 0; step < 3000; ++step) {
      const std::size_t size = random.draw_between(1, size_count) * granularity_bytes;
      if (random.draw_below(3) == 0) {
        cache.try_take_block(size, [&](const Block& taken) { EXPECT_EQ(*taken, size); });
      } else {
        Block block = make_block(size);
        cache.try_insert_block(size, block);
      }
      ASSERT_EQ(cache.bytes(), live_bytes);
      ASSERT_LE(live_bytes, Cache::kMaxCachedBytes);
    }
    cache.clear();
    EXPECT_EQ(live_bytes, 0);

    Block block = make_block(granularity_bytes);
    const Block same = block;
    cache.try_insert_block(granularity_bytes, block);
    EXPECT_TRUE(cache.try_take_block(granularity_bytes, [&](const Block& taken) { EXPECT_EQ(taken, same); }));
    EXPECT_FALSE(cache.try_take_block(granularity_bytes, [](const Block&) {}));
  });
}

TEST(FreeListCache, RemovesTheBlockEvenIfTheConsumerThrows) {
  FreeListCache<std::unique_ptr<int>> cache;
  auto block = std::make_unique<int>();
  cache.try_insert_block(16, block);
  const auto throw_out_of_memory = [](std::unique_ptr<int> /*taken*/) {
    fail(DART_ERR_NOMEM, "injected allocation failure");
  };
  EXPECT_EQ(capture_error([&] { cache.try_take_block(16, throw_out_of_memory); }).code(), DART_ERR_NOMEM);
  EXPECT_FALSE(cache.try_take_block(16, [](const std::unique_ptr<int>&) {}));
}

}  // namespace
}  // namespace fletch
