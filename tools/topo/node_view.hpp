#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/topo/job_summary.hpp"

namespace fletch::tool {

/// An element of a node's display tree. Levels that cover the same cores are merged into one block, and private caches
/// are merged into their core.
struct Block {
  std::string label;  ///< For a core, its threads and caches.
  int core = -1;
  UnitSet units;
  std::vector<Block> children;

  [[nodiscard]] bool is_core() const { return core >= 0; }
};

Block make_node_view(const JobSummary& job, int node);

int count_cores(std::span<const MachinePart> parts, int part);
std::string format_memory_size(double mebibytes);

}  // namespace fletch::tool
