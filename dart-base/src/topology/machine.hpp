#pragma once

#include <hwloc.h>

#include <vector>

#include "dart-base/src/topology/job_layout.hpp"

namespace fletch {

/// The hwloc topology of a node, converted to DART's scope hierarchy.
struct Machine {
  struct Core {
    hwloc_const_cpuset_t cpus;  ///< Owned by the hwloc topology.
    int part;                   ///< Index in `parts`.
    int numa_mib;
  };

  explicit Machine(hwloc_topology_t topology);

  NodeInfo info;
  std::vector<MachinePart> parts;
  std::vector<Core> cores;  ///< In hwloc's logical order.
};

}  // namespace fletch
