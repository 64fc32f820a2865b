#include "dart-base/src/datatype/layout.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

/// A random type with the offset of each of its bytes.
struct RandomType {
  RandomType(Random& random, const Datatype& base) : period(base.element_size) {
    std::vector<std::size_t> lengths{1};
    std::vector<std::size_t> offsets{0};
    Datatype type = base;
    const std::size_t kind = random.draw_below(3);
    if (kind == 1) {
      const std::size_t stride = random.draw_below(6);
      lengths[0] = random.draw_between(1, 4);
      type = Datatype::make_strided(base, stride, lengths[0]);
      period *= stride;
    } else if (kind == 2) {
      offsets[0] = random.draw_below(12);
      for (std::size_t remaining = random.draw_below(4); remaining > 0; --remaining) {
        lengths.push_back(random.draw_below(4));
        offsets.push_back(random.draw_below(12));
      }
      type = Datatype::make_indexed(base, lengths, offsets);
    }
    for (std::size_t block = 0; block < lengths.size(); ++block) {
      for (std::size_t byte = 0; byte < lengths[block] * base.element_size; ++byte) {
        pattern.push_back(offsets[block] * base.element_size + byte);
      }
    }
    if (kind == 2)
      period =
          *std::max_element(pattern.begin(), pattern.end()) + 1 - *std::min_element(pattern.begin(), pattern.end());
    handle = add_type(type);
  }
  RandomType(const RandomType&) = delete;
  ~RandomType() { remove_type(handle); }

  [[nodiscard]] std::size_t get_byte_offset(std::size_t byte) const {
    return byte / pattern.size() * period + pattern[byte % pattern.size()];
  }

  std::vector<std::size_t> pattern;
  std::size_t period;
  dart_datatype_t handle;
};

TEST(Layout, CopiesEveryByteAndComputesExtents) {
  for_each_seed(1500, [](Random& random) {
    const Datatype base = Datatype::make_custom(random.draw_between(1, 4));
    const RandomType from(random, base);
    const RandomType to(random, base);
    const std::size_t bytes = std::lcm(from.pattern.size(), to.pattern.size()) * random.draw_below(4);
    const Layout layout(bytes / base.element_size, from.handle, to.handle);

    const std::vector<std::byte> source = make_random_bytes(random, layout.source_extent());
    std::vector<std::byte> actual = make_random_bytes(random, layout.target_extent());
    std::vector<std::byte> expected = actual;
    std::vector<int> writes(actual.size());
    std::size_t source_end = 0;
    for (std::size_t byte = 0; byte < bytes; ++byte) {
      expected.at(to.get_byte_offset(byte)) = source.at(from.get_byte_offset(byte));
      source_end = std::max(source_end, from.get_byte_offset(byte) + 1);
      EXPECT_TRUE(++writes[to.get_byte_offset(byte)] == 1 || layout.has_overlapping_target());
    }
    layout.copy(actual.data(), source.data());
    EXPECT_TRUE(actual == expected);
    EXPECT_EQ(source_end, source.size());
    EXPECT_TRUE(writes.empty() || writes.back() > 0);
  });
}

TEST(Layout, AnEmptyTypeTransfersOnlyZeroElements) {
  const dart_datatype_t empty = add_type(Datatype::make_indexed(*find_type(DART_TYPE_INT), {}, {}));
  EXPECT_EQ(Layout(0, empty, DART_TYPE_INT).bytes(), 0U);
  EXPECT_EQ(capture_error([&] { const Layout layout(1, empty, DART_TYPE_INT); }).code(), DART_ERR_INVAL);
  remove_type(empty);
}

}  // namespace
}  // namespace fletch
