#pragma once

#include <string>
#include <vector>

#include "tools/inspect/wait_graph.hpp"

namespace fletch::inspect {

struct Diagnosis {
  WaitGraph graph;
  std::vector<std::string> explanations;  ///< One sentence for each group of the graph.
  std::vector<size_t> order;              ///< Group indices, closest to the root cause first.
  std::vector<std::string> cycles;        ///< One sentence for each cycle of the graph.
  /// "deadlock", "hang", "unknown", "busy", "slow", "progress" or "no waits".
  std::string verdict;
  std::string conclusion;
};

/// Explains what the units wait for, from two samples taken `interval_seconds` apart.
Diagnosis diagnose(const Job& job, double interval_seconds);

}  // namespace fletch::inspect
