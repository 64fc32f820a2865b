#include "dart-base/src/util/copy.hpp"

#include <array>

#include "dart-base/src/util/nontemporal_copy.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(CopyBytes, EqualsMemmoveAtEverySizeAndOverlap) {
  Random random(1);
  for (std::size_t size = 0; size <= 40; ++size) {
    for (std::size_t target = 0; target <= 90; ++target) {
      std::vector<std::byte> actual = make_random_bytes(random, 140);
      std::vector<std::byte> expected = actual;
      copy_bytes(&actual[target], &actual[45], size);
      std::memmove(&expected[target], &expected[45], size);
      ASSERT_TRUE(actual == expected) << size << " bytes to " << target;
    }
  }
}

TEST(CopyBytes, LargeBlocksEqualMemmoveAtAnyAlignmentAndOverlap) {
  for_each_seed(400, [](Random& random) {
    const std::size_t size = kMinLargeCopyBytes - 2 + random.draw_below(300);
    std::vector<std::byte> actual = make_random_bytes(random, 4 * size);
    std::vector<std::byte> expected = actual;
    const std::size_t source = size + 64 + random.draw_below(64);
    const std::array targets{random.draw_below(3 * size), source - size + random.draw_below(3) - 1,
                             source + size + random.draw_below(3) - 1};
    const std::size_t target = targets.at(random.draw_below(targets.size()));
    copy_bytes(&actual[target], &actual[source], size);
    std::memmove(&expected[target], &expected[source], size);
    ASSERT_TRUE(actual == expected) << size << " bytes from " << source << " to " << target;
  });
}

TEST(CopyBytes, NontemporalCopyEqualsMemcpyAtAnySizeAndAlignment) {
  for_each_seed(400, [](Random& random) {
    const std::vector<std::byte> source = make_random_bytes(random, 400);
    std::vector<std::byte> actual = make_random_bytes(random, 400);
    std::vector<std::byte> expected = actual;
    const std::size_t size = random.draw_below(300);
    const std::size_t from = random.draw_below(64);
    const std::size_t to = random.draw_below(64);
    copy_nontemporal(&actual[to], &source[from], size);
    std::memcpy(&expected[to], &source[from], size);
    ASSERT_TRUE(actual == expected) << size << " bytes from " << from << " to " << to;
  });
}

}  // namespace
}  // namespace fletch
