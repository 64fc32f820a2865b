#pragma once

#include "dart-base/src/topology/network_map.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// Collective. Finds the switches above the job's nodes, from unit 0's DART_FABRIC or else from Slurm's variables, and
/// enters them in the job's node map. If the file is of no use, unit 0 warns and all units get an empty map.
NetworkMap discover_network(Job& job);

}  // namespace fletch
