#include "dart-base/src/util/flat_hash_map.hpp"

#include <map>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(FlatHashMap, MatchesAnOrderedMap) {
  for_each_seed(30, [](Random& random) {
    FlatHashMap<int> map;
    std::map<std::size_t, int> model;
    const std::size_t key_count = random.draw_between(2, 300);
    const std::size_t key_stride = std::size_t{1} << random.draw_below(30);
    for (int step = 0; step < 2000; ++step) {
      const std::size_t key = random.draw_below(key_count) * key_stride;
      EXPECT_EQ(map.find(key) != nullptr ? *map.find(key) : -1, model.contains(key) ? model[key] : -1);
      if (const auto model_entry = model.extract(key)) {
        EXPECT_EQ(map.extract(key), model_entry.mapped());
      } else {
        EXPECT_FALSE(map.extract(key));
        map.insert(key, step);
        model[key] = step;
      }
    }
    EXPECT_FALSE(map.extract(SIZE_MAX));
  });
}

}  // namespace
}  // namespace fletch
