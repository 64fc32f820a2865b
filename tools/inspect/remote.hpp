#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/inspect/report.hpp"

// Queries remote nodes: srun or ssh starts `fletch node-report` there, which responds on its standard output.
namespace fletch::inspect {

inline constexpr const char* kNodeReportCommand = "node-report";

struct Allocation {
  std::string id;
  std::vector<std::string> nodes;
};

struct RemoteConfig {
  std::vector<Allocation> allocations = {};  ///< Reached with srun.
  std::vector<std::string> hosts = {};       ///< Reached with `ssh`.
  std::string ssh = {};
  std::string fletch = {};  ///< This program's path on the nodes.
  double timeout_seconds = 0;
};

/// Maps each node that gave no valid response to the reason.
using NodeFailures = std::map<std::string, std::string>;

struct Responses {
  std::vector<Report> reports;
  NodeFailures node_failures;
};

bool is_slurm_configured();
/// The caller's running Slurm jobs. Throws if squeue fails.
std::vector<Allocation> list_allocations(double timeout_seconds);

Responses query_nodes(const RemoteConfig& config, const Request& request);

}  // namespace fletch::inspect
