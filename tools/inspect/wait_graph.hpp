#pragma once

#include <vector>

#include "tools/inspect/jobs.hpp"

namespace fletch::inspect {

/// Units that wait for the same thing, and the units that they depend on.
struct WaitGroup {
  UnitWait wait;  ///< `seconds` is the minimum over the units; `is_persistent` is true if it is for any.
  UnitSet units = {};
  UnitSet blockers = {};
  std::vector<size_t> mismatches = {};  ///< Groups in a different collective at the same sequence number.
};

struct WaitGraph {
  std::vector<WaitGroup> groups;
  /// Each group in a cycle waits for a unit in the next. All waits are persistent, and cycles are disjoint.
  std::vector<std::vector<size_t>> cycles;
};

/// False for a wait that is too short to be included in the graph.
bool is_significant(const UnitWait& wait);

WaitGraph build_wait_graph(const Job& job);

}  // namespace fletch::inspect
