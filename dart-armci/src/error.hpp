#pragma once

#include <dash/dart/if/dartx.h>

#include <cstddef>
#include <format>
#include <stdexcept>

namespace fletch::armci {

/// Throws an error. The API layer adds the function name and the process rank, and aborts the job.
template <typename... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::format_string<Arguments...> format, Arguments... arguments) {
  throw std::runtime_error(std::vformat(format.get(), std::make_format_args(arguments...)));
}

inline void check_result(dart_ret_t code) {
  if (code != DART_OK) fail("{}", dartx_last_error());
}

/// Returns `pointer`. `name` is the parameter's name in the public header.
template <typename T>
T* require_pointer(T* pointer, const char* name) {
  if (pointer == nullptr) fail("argument '{}' is NULL", name);
  return pointer;
}

inline size_t require_non_negative(long value, const char* name) {
  if (value < 0) fail("{}={} is negative", name, value);
  return static_cast<size_t>(value);
}

}  // namespace fletch::armci
