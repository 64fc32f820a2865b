#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "dart-base/src/util/error.hpp"

namespace fletch::test {

/// Returns the code of the Error that `call` throws, or DART_OK.
inline dart_ret_t get_error_code(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code();
  }
  return DART_OK;
}

}  // namespace fletch::test

#define EXPECT_INVALID_ARGUMENT(...) \
  EXPECT_EQ(::fletch::test::get_error_code([&] { (void)(__VA_ARGS__); }), DART_ERR_INVAL)
