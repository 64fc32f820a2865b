#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>

namespace fletch {

#ifdef FLETCH_ASSERTIONS
inline constexpr bool kAssertionsEnabled = true;
#else
inline constexpr bool kAssertionsEnabled = false;
#endif

/// Does not allocate, since the heap may be what is corrupt.
[[noreturn, gnu::cold]] inline void report_assertion_failure(
    const char* condition, std::source_location location = std::source_location::current()) {
  std::fprintf(stderr, "fletch: assertion '%s' failed at %s:%u\n", condition, location.file_name(), location.line());
  std::abort();
}

}  // namespace fletch

/// Checks an internal invariant, never user input. The condition always compiles, but runs only in debug and sanitizer
/// builds.
#define FLETCH_ASSERT(...) \
  (!::fletch::kAssertionsEnabled || (__VA_ARGS__) ? void() : ::fletch::report_assertion_failure(#__VA_ARGS__))
