#pragma once

#include <dash/dart/if/dartx.h>

#include "bench/support/dart_objects.hpp"
#include "bench/support/exchange.hpp"
#include "bench/support/harness.hpp"
#include "bench/support/window.hpp"

namespace fletch::bench {

constexpr dart_datatype_t kWordType = DART_TYPE_ULONG;

inline bool is_single_node() { return get_node_count() == 1; }

/// Returns a value that no earlier batch has used. All units get the same sequence.
inline std::uint64_t next_stamp() {
  static std::uint64_t stamp = 0;
  return ++stamp;
}

/// Fetch-and-add + flush on a counter that must hold `expected`.
inline void increment_and_check(dart_gptr_t counter, std::uint64_t expected) {
  const std::uint64_t one = 1;
  std::uint64_t before = 0;
  check_status(dart_fetch_and_op(counter, &one, &before, kWordType, DART_OP_SUM));
  check_status(dart_flush(counter));
  require(before == expected, "fetch-and-add: the fetched value differs from the expected counter value");
}

void add_team_cases();
void add_allocation_cases();
void add_query_cases();
void add_node_memory_cases();
void add_network_memory_cases();
void add_collective_cases();
void add_large_collective_cases();
void add_oversubscribed_cases();
void add_rooted_cases();
void add_oversubscribed_rooted_cases();
void add_signal_cases();
void add_progress_cases();

}  // namespace fletch::bench
