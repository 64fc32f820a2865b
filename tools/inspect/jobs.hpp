#pragma once

#include <string>
#include <vector>

#include "tools/inspect/report.hpp"

namespace fletch::inspect {

struct Job {
  std::vector<Rank> ranks;  ///< Ascending, and never empty.

  [[nodiscard]] const std::string& name() const { return ranks.front().job_name; }
  /// The size that the launcher or the units report, and at least the highest rank found plus 1.
  [[nodiscard]] int size() const;
  [[nodiscard]] bool is_fletch() const;
  [[nodiscard]] bool is_known_complete() const;
  [[nodiscard]] UnitSet find_missing_ranks() const;
  /// A host list such as "n[1-4]".
  [[nodiscard]] std::string format_hosts() const;
  /// Null for a rank that was not seen.
  [[nodiscard]] const Rank* find(int rank) const;
};

std::string format_host_list(std::vector<std::string> hosts);

/// Merges the reports of several nodes, deduplicating processes and frames.
Report merge_reports(std::vector<Report> reports);

std::vector<Job> group_into_jobs(std::vector<Rank> ranks);

/// The jobs that match `selector`: a name, Slurm job id, rank or launcher pid, or program. All if it is empty.
std::vector<const Job*> match_jobs(const std::vector<Job>& jobs, const std::string& selector);

[[noreturn]] void fail_job_not_found(const std::string& selector);

/// The only job that matches `selector`. Throws if none or several match.
const Job& select_job(const std::vector<Job>& jobs, const std::string& selector);

}  // namespace fletch::inspect
