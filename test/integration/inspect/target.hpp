#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// Synchronization between an inspected program and the test that started it.
namespace target {

inline void print_ready(int rank) {
  std::printf("ready %d %d\n", rank, getpid());
  std::fflush(stdout);
}

inline bool is_released() { return access(std::getenv("RELEASE_FILE"), F_OK) == 0; }

// Polling the file every 100 ms uses negligible CPU time, so the unit is classified as idle.
[[gnu::noinline]] inline void sleep_until_released() {
  while (!is_released()) usleep(100'000);
}

}  // namespace target
