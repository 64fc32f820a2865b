#pragma once

#include <algorithm>

#include "test/support/data.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/process.hpp"

namespace fletch::test {

using std::size_t;

/// Runs `cycle` `cycles` times after a warm-up, and expects it to return true and the RSS to grow by less than 2 MiB.
inline void expect_no_memory_growth(size_t cycles, const std::function<bool()>& cycle) {
  const auto repeat = [&](size_t count) {
    while (count > 0 && cycle()) {
      --count;
    }
    EXPECT_EQ(count, 0U);
  };
  repeat(cycles / 10);
  [[maybe_unused]] const std::int64_t before = get_resident_bytes();
  repeat(cycles);
#ifndef __SANITIZE_ADDRESS__  // ASan's quarantine keeps freed memory resident.
  EXPECT_LT(get_resident_bytes() - before, static_cast<std::int64_t>(2 * kMiB));
#endif
}

inline dart_gptr_t allocate_bytes(size_t bytes, dart_team_t team = DART_TEAM_ALL) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_team_memalloc_aligned(team, bytes, DART_TYPE_BYTE, &gptr));
  return gptr;
}

/// Stores a byte through `gptr` and reads it back.
inline void expect_accessible(dart_gptr_t gptr) {
  const char stored = 42;
  char found = 0;
  EXPECT_OK(dart_put_blocking(gptr, &stored, 1, DART_TYPE_BYTE, DART_TYPE_BYTE));
  EXPECT_OK(dart_get_blocking(&found, gptr, 1, DART_TYPE_BYTE, DART_TYPE_BYTE));
  EXPECT_EQ(found, stored);
}

}  // namespace fletch::test
