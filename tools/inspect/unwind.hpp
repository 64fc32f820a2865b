#pragma once

#include <vector>

#include "tools/inspect/report.hpp"

namespace fletch::inspect {

inline constexpr size_t kMaxStackDepth = 1024;

/// Keeps libdw from downloading debug files while ranks are stopped. Call it before starting any thread.
void use_local_debug_files_only();

/// Fills in each rank's `stacks` or `stack_error`, and returns the frames that the stacks refer to.
std::vector<Frame> unwind_ranks(const std::vector<Rank*>& ranks, bool all_threads);

}  // namespace fletch::inspect
