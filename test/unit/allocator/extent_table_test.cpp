#include "dart-base/src/allocator/extent_table.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(ExtentTable, ReturnsEveryExtentForAnyRunLength) {
  for_each_seed(200, [](Random& random) {
    const std::size_t run_length = std::size_t{1} << random.draw_below(8);
    std::vector<Extent> extents(1, {64, 8});
    for (std::size_t remaining = random.draw_below(60); remaining > 0; --remaining) {
      extents.push_back(random.draw_one_in(run_length) ? Extent{64 * random.draw_below(3), 8 * random.draw_below(3)}
                                                       : extents.back());
    }
    const ExtentTable table(extents);
    EXPECT_EQ(table.is_symmetric(), std::count(extents.begin(), extents.end(), extents[0]) == std::ssize(extents));
    for (int rank = 0; rank < std::ssize(extents); ++rank) EXPECT_TRUE(table.at(rank) == extents[rank]) << rank;
  });
}

}  // namespace
}  // namespace fletch
