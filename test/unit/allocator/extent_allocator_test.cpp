#include "dart-base/src/allocator/extent_allocator.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

constexpr std::size_t kExtentCapacity = 1024;

/// Checks the allocator's holes and top against a map with one character for each offset.
void expect_holes(const ExtentAllocator& allocator, const std::string& used) {
  ASSERT_EQ(allocator.top(), used.rfind('#') + 1);
  // An empty range extends over its whole step only if one hole covers each side, so this also checks coalescing.
  for (const std::size_t step : {4, 64}) {
    for (std::size_t begin = 0; begin < used.size(); begin += step) {
      const OffsetRange extended = allocator.extend_over_free_space({begin + 1, begin + 1}, step);
      ASSERT_EQ(extended.size() == step, used.find('#', begin) >= begin + step) << begin;
    }
  }
}

TEST(ExtentAllocator, MatchesAPerOffsetModel) {
  for_each_seed(20, [](Random& random) {
    ExtentAllocator allocator(kExtentCapacity);
    std::string used(kExtentCapacity, '.');
    std::vector<std::pair<std::size_t, std::size_t>> live;
    for (int step = 0; step < 600 || !live.empty(); ++step) {
      if (step >= 600 || (!live.empty() && random.draw_below(5) < 2)) {
        std::swap(random.draw_element(live), live.back());
        const auto [offset, size] = live.back();
        allocator.release(offset, size);
        used.replace(offset, size, size, '.');
        live.pop_back();
      } else {
        const std::size_t size = random.draw_between(1, std::size_t{1} << random.draw_below(7));
        const std::size_t alignment = std::size_t{1} << random.draw_below(5);
        const std::size_t min_offset = random.draw_one_in(3) ? random.draw_below(kExtentCapacity) : 0;
        const std::size_t top = allocator.top();
        const auto offset = min_offset == 0 ? allocator.allocate(size, alignment)
                                            : allocator.allocate_from(min_offset, size, alignment);
        if (!offset) {
          const std::size_t free_offset =
              used.find(std::string(size + alignment - 1, '.'), min_offset == 0 ? 0 : std::max(min_offset, top));
          EXPECT_EQ(free_offset, std::string::npos) << "allocation failed although a large enough range is free";
          continue;
        }
        ASSERT_TRUE(*offset >= min_offset && *offset % alignment == 0);
        ASSERT_EQ(used.substr(*offset, size), std::string(size, '.'));
        used.replace(*offset, size, size, '#');
        live.emplace_back(*offset, size);
      }
      expect_holes(allocator, used);
    }
    EXPECT_EQ(allocator.allocate(kExtentCapacity, 64), 0U);
  });
}

TEST(ExtentAllocator, UsesBestFit) {
  ExtentAllocator allocator(100);
  allocator.allocate(100, 1);
  allocator.release(0, 30);
  allocator.release(40, 10);
  allocator.release(60, 5);
  EXPECT_EQ(allocator.allocate(8, 1), 40U);
}

}  // namespace
}  // namespace fletch
