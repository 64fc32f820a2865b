#pragma once

#include <gtest/gtest.h>
#include <sched.h>

namespace fletch::test {

/// Binds the calling thread to CPU `core`. Threads that it starts later inherit the affinity.
inline void bind_to_core(int core) {
  cpu_set_t cores{};
  CPU_SET(core, &cores);
  EXPECT_EQ(sched_setaffinity(0, sizeof(cores), &cores), 0);
}

}  // namespace fletch::test
