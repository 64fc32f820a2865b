#pragma once

#include <dash/dart/if/dartx.h>
#include <unistd.h>

#include <cstdio>

// Helpers for the standalone programs that the `jobs` script runs.

#define CHECK(condition) check((condition), #condition, __LINE__)

inline void check(bool is_satisfied, const char* condition, int line) {
  if (!is_satisfied) {
    std::fprintf(stderr, "FAILED at line %d: %s (%s)\n", line, condition, dartx_last_error());
    _exit(3);
  }
}

inline int get_unit_id() {
  dart_global_unit_t me;
  CHECK(dart_myid(&me) == DART_OK);
  return me.id;
}

inline int get_unit_count() {
  size_t size = 0;
  CHECK(dart_size(&size) == DART_OK);
  return static_cast<int>(size);
}

inline void init_runtime() { CHECK(dart_init(nullptr, nullptr) == DART_OK); }
inline void exit_runtime() { CHECK(dart_exit() == DART_OK); }
