#pragma once

#include <dash/dart/if/dartx.h>
#include <gtest/gtest.h>

// There are no ASSERT variants: if one unit returned early, the others would hang in the next collective.
#define EXPECT_CODE(code, ...) ::fletch::test::expect_code((code), (__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define EXPECT_OK(...) EXPECT_CODE(DART_OK, __VA_ARGS__)
#define EXPECT_INVAL(...) EXPECT_CODE(DART_ERR_INVAL, __VA_ARGS__)

/// Skips the test unless `condition`, which must be the same on all units, holds.
#define REQUIRE(condition) \
  if (!(condition)) GTEST_SKIP() << "needs " #condition

namespace fletch::test {

/// Records a failure with dartx_last_error() if `actual` differs from `expected`. Returns true if they are equal.
bool expect_code(dart_ret_t expected, dart_ret_t actual, const char* call, const char* file, int line);

}  // namespace fletch::test
