#include "dart-base/src/config/collective_tuning.hpp"

#include <gtest/gtest.h>

#include <format>

namespace fletch {
namespace {

TEST(CollectiveTuning, ParsesNumbersAndAlgorithmNames) {
  CollectiveTuning tuning;
  ASSERT_TRUE(tuning.parse("tree_radix=3, rooted = synchronizing"));
  EXPECT_EQ(tuning.tree_radix, 3U);
  EXPECT_EQ(tuning.rooted, CollectiveTuning::kSynchronizing);
  EXPECT_EQ(tuning.flat_max_units, CollectiveTuning().flat_max_units);
}

TEST(CollectiveTuning, AnInvalidListChangesNothing) {
  for (const char* invalid : {"tree_radix=1", "tree_radix", "tree_radix=", "tree_radix=4x", "rooted=1", "rooted=fast",
                              "unknown=1", "eager_max_bytes=4097", "flat_max_units=-1"}) {
    CollectiveTuning tuning;
    EXPECT_FALSE(tuning.parse(std::format("flat_max_units=99,{}", invalid))) << invalid;
    EXPECT_EQ(tuning.flat_max_units, CollectiveTuning().flat_max_units);
  }
}

TEST(CollectiveTuning, DefaultsAreInRange) {
  const CollectiveTuning defaults;
  for (const TuningParameter& parameter : get_tuning_table()) {
    EXPECT_GE(defaults.*parameter.member, parameter.minimum) << parameter.name;
    EXPECT_LE(defaults.*parameter.member, parameter.maximum) << parameter.name;
  }
}

}  // namespace
}  // namespace fletch
