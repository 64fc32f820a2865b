#include "dart-base/src/util/assert.hpp"

#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <type_traits>

namespace fletch {
namespace {

TEST(AssertDeathTest, AFalseConditionAbortsOnlyIfAssertionsAreEnabled) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto assert_and_exit = [](int value) {
    FLETCH_ASSERT(value == 1);
    std::_Exit(0);
  };
  if (kAssertionsEnabled) {
    EXPECT_EXIT(assert_and_exit(2), testing::KilledBySignal(SIGABRT),
                "fletch: assertion 'value == 1' failed at .*assert_test.cpp:[0-9]+");
  } else {
    EXPECT_EXIT(assert_and_exit(2), testing::ExitedWithCode(0), "");
  }
}

TEST(Assert, EvaluatesTheConditionOnceIfEnabledAndOtherwiseNever) {
  int evaluation_count = 0;
  const auto count_evaluation = [&] { return ++evaluation_count > 0; };
  FLETCH_ASSERT(count_evaluation());
  EXPECT_EQ(evaluation_count, kAssertionsEnabled ? 1 : 0);
}

TEST(Assert, AcceptsAConditionWithCommas) { FLETCH_ASSERT(std::is_same_v<int, int>); }

}  // namespace
}  // namespace fletch
