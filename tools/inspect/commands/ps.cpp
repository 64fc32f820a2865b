#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>
#include <print>

#include "tools/inspect/commands/common.hpp"

namespace fletch::inspect {
namespace {

constexpr double kCpuSampleSeconds = 0.25;

std::string format_duration(double seconds) {
  const auto total_seconds = static_cast<int64_t>(seconds);
  return std::format("{}:{:02}:{:02}", total_seconds / 3600, total_seconds / 60 % 60, total_seconds % 60);
}

/// The call in which a Fletch unit has waited longest, or "".
std::string find_longest_wait_call(const Rank& rank) {
  if (!rank.status || rank.status->waits.empty()) return "";
  return std::ranges::max_element(rank.status->waits,
                                  [](const UnitWait& a, const UnitWait& b) { return a.seconds < b.seconds; })
      ->call;
}

tool::Json describe_job_with_ranks(const Job& job) {
  tool::Json document = describe_job(job);
  tool::Json& ranks = document["ranks"];
  for (const Rank& rank : job.ranks) {
    const std::string call = find_longest_wait_call(rank);
    ranks.push_back({{"rank", rank.rank},
                     {"host", rank.host},
                     {"pid", rank.pid},
                     {"program", rank.program},
                     {"state", rank.state},
                     {"cpu_percent", rank.cpu_percent},
                     {"cpu_seconds", rank.cpu_seconds},
                     {"memory_bytes", rank.memory_bytes},
                     {"binding", rank.binding},
                     {"waiting_in", call.empty() ? tool::Json() : tool::Json(call)}});
  }
  return document;
}

void print_jobs(const std::vector<const Job*>& jobs) {
  std::vector<std::vector<std::string>> rows = {{"JOB", "PROGRAM", "KIND", "RANKS", "HOSTS", "SLURM", "ELAPSED"}};
  for (const Job* job : jobs) {
    const Rank& first = job->ranks.front();
    const std::string seen = job->find_missing_ranks().empty() ? "" : std::format("{} of ", job->ranks.size());
    rows.push_back({job->name(), first.program, job->is_fletch() ? "Fletch" : "MPI", seen + std::to_string(job->size()),
                    job->format_hosts(), first.slurm_job.empty() ? "-" : first.slurm_job,
                    format_duration(first.elapsed_seconds)});
  }
  tool::print_table(rows);
}

void print_ranks(const Job& job) {
  std::vector<std::vector<std::string>> rows = {{"RANK", "HOST", "PID", "STATE", "CPU", "TIME", "MEMORY", "BINDING"}};
  if (job.is_fletch()) rows.front().emplace_back("WAITING IN");
  for (const Rank& rank : job.ranks) {
    rows.push_back({std::to_string(rank.rank), rank.host, std::to_string(rank.pid), rank.state,
                    std::format("{:.0f}%", rank.cpu_percent), format_duration(rank.cpu_seconds),
                    std::format("{:.1f} MiB", static_cast<double>(rank.memory_bytes) / (1 << 20)), rank.binding,
                    find_longest_wait_call(rank)});
  }
  tool::print_table(rows);
}

int run_ps(const Scope& scope, bool json) {
  Collector collector(scope, scope.job.empty() ? Collector::Mode::kAllJobs : Collector::Mode::kOneJob);
  const Collection found = collector.collect({.interval_seconds = kCpuSampleSeconds, .include_status = true});
  const std::vector<const Job*> jobs = match_jobs(found.jobs, scope.job);
  if (jobs.empty() && !scope.job.empty()) fail_job_not_found(scope.job);
  if (jobs.size() == 1) warn_about_missing_ranks(*jobs.front(), scope);
  if (json) {
    tool::Json list = tool::Json::array();
    for (const Job* job : jobs) list.push_back(describe_job_with_ranks(*job));
    tool::print_json({{"jobs", list}, {"silent_nodes", describe_node_failures(found.node_failures)}});
  } else if (jobs.empty()) {
    std::println("found no running MPI job of yours");
  } else {
    print_jobs(jobs);
    if (jobs.size() == 1) {
      std::println();
      print_ranks(*jobs.front());
    }
  }
  return 0;
}

void declare_ps(tool::Command& command) {
  auto& scope = command.make_options<Scope>();
  declare_scope(command, scope);
  command.set_action([&] { return run_ps(scope, command.json()); });
}

const tool::Subcommand kPs("ps", "List your running MPI jobs, or one job's ranks", declare_ps);

}  // namespace
}  // namespace fletch::inspect
