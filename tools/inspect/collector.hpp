#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/inspect/jobs.hpp"
#include "tools/inspect/remote.hpp"

namespace fletch::inspect {

/// Selects the job and the nodes to search.
struct Scope {
  std::string job;
  std::string hosts;
  std::string ssh = "ssh -x -o BatchMode=yes";
  std::string remote_fletch;
  bool local = false;
  bool slurm = false;
  double timeout_seconds = 10;
};

struct Collection {
  std::vector<Job> jobs;
  std::vector<Frame> frames;
  NodeFailures node_failures;
};

/// Collects reports from this node and from the remote nodes that the `Scope` selects.
class Collector {
 public:
  enum class Mode { kOneJob, kAllJobs };

  Collector(const Scope& scope, Mode mode);

  /// A node that failed once is not queried again.
  Collection collect(const Request& request);

 private:
  void select_allocations(const Scope& scope, Mode mode);

  Report get_local_report(const Request& request);

  std::optional<Report> cached_report_;  ///< This node's ranks, from a single-sample request.
  RemoteConfig remote_config_;
  NodeFailures node_failures_;
};

}  // namespace fletch::inspect
