#include "dart-base/src/util/arithmetic.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(Arithmetic, CheckedSizesAreExactOrThrow) {
  for_each_seed(2000, [](Random& random) {
    const auto draw_size = [&] { return (std::size_t{1} << random.draw_below(64)) + random.draw_below(3) - 1; };
    const std::size_t left = draw_size();
    const std::size_t right = draw_size();
    const auto expect_checked_result = [&](auto operation, __uint128_t exact) {
      const Error error = capture_error([&] { EXPECT_TRUE(operation(left, right) == exact); });
      EXPECT_EQ(error.code(), exact > kMaxBytes ? DART_ERR_INVAL : DART_OK) << left << ", " << right;
    };
    expect_checked_result(checked_sum, __uint128_t{left} + right);
    expect_checked_result(checked_product, __uint128_t{left} * right);
  });
}

TEST(Arithmetic, RoundingFindsTheNearestMultiples) {
  for_each_seed(500, [](Random& random) {
    const std::size_t step = std::size_t{1} << random.draw_below(22);
    const std::size_t value = random.draw_below(4 * step);
    EXPECT_EQ(round_down(value, step), value - value % step);
    EXPECT_EQ(round_up(value, step), divide_up(value, step) * step);
    EXPECT_LT(round_up(value, step) - value, step);
  });
}

}  // namespace
}  // namespace fletch
