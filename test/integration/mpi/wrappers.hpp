#pragma once

#include <atomic>

/// Controls the wrappers that make MPI and the kernel behave as other installations do, and holds their counts.
struct WrapperState {
  bool fails_rank_translation = false;
  bool has_separate_model = false;
  bool has_saturating_sums = false;
  std::atomic<bool> fails_next_put = false;
  int tag_limit = 0;  // 0 keeps MPI's.
  bool has_slow_yields = false;
  long context_switches_per_yield = 0;  // With `has_slow_yields`.

  std::atomic<int> probe_count = 0;
  std::atomic<int> sleep_count = 0;
  std::atomic<int> global_membarrier_count = 0;
};

inline constinit WrapperState wrapper_state;
