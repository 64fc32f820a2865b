#pragma once

#include <dash/dart/if/dartx/team.hpp>

#include <vector>

#include "tools/check/results.hpp"

// The steps of `fletch check`. Each is collective over the job.
namespace fletch::tool {

/// The job's units, by node.
struct NodeTeams {
  NodeTeams();

  dartx::TeamView all = dartx::all_units();
  dartx::Team node;
  std::vector<int> leaders;  ///< The first unit of each node, in ascending order.
};

JobEnvironment query_environment(const NodeTeams& teams);
std::vector<OperationResult> verify_operations(dartx::TeamView all);
std::vector<Latency> measure_latencies(const NodeTeams& teams);
/// Needs two nodes. It ends the progress threads, so it comes last.
RemoteAccess probe_remote_access(const NodeTeams& teams);

}  // namespace fletch::tool
