#pragma once

#include <dash/dart/if/dartx.hpp>

namespace fletch::test {

/// What `action` throws, or an error with the code DART_OK.
template <typename Action>
dartx::Error catch_error(Action action) {
  try {
    action();
  } catch (const dartx::Error& error) {
    return error;
  }
  return {DART_OK, "nothing was thrown"};
}

}  // namespace fletch::test

#define EXPECT_THROWS(expected, ...) \
  EXPECT_EQ(::fletch::test::catch_error([&] { (void)(__VA_ARGS__); }).code(), expected)
