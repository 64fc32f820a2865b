#include "tools/inspect/collector.hpp"

#include <algorithm>
#include <future>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/cli/output.hpp"
#include "tools/inspect/local_report.hpp"
#include "tools/inspect/process.hpp"
#include "tools/inspect/thread_suspender.hpp"

namespace fletch::inspect {
namespace {

std::vector<std::string> parse_hosts(const std::string& list) {
  std::vector<std::string> hosts = expand_host_list(list);
  std::ranges::sort(hosts);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  for (const std::string& host : hosts) {
    if (host.starts_with('-')) fail(DART_ERR_INVAL, "'{}' is not a host name", host);
  }
  return hosts;
}

void print_node_failures(const NodeFailures& node_failures) {
  std::map<std::string, std::vector<std::string>> nodes_by_reason;
  for (const auto& [node, reason] : node_failures) nodes_by_reason[reason].push_back(node);
  for (const auto& [reason, nodes] : nodes_by_reason) tool::print_warning(format_host_list(nodes) + ": " + reason);
}

}  // namespace

Collector::Collector(const Scope& scope, Mode mode)
    : remote_config_{.ssh = scope.ssh,
                     .fletch = scope.remote_fletch.empty() ? read_link("/proc/self/exe") : scope.remote_fletch,
                     .timeout_seconds = scope.timeout_seconds} {
  if (!scope.hosts.empty()) {
    remote_config_.hosts = parse_hosts(scope.hosts);
  } else if (!scope.local && (scope.slurm || is_slurm_configured())) {
    select_allocations(scope, mode);
  }
}

void Collector::select_allocations(const Scope& scope, Mode mode) {
  // If the job has ranks on this node, they identify its Slurm allocation, if any.
  std::string slurm_job_id = scope.job.substr(0, scope.job.find('.'));
  if (mode == Mode::kOneJob && !scope.slurm) {
    const std::vector<Job> jobs = group_into_jobs(get_local_report({}).ranks);
    const std::vector<const Job*> matches = match_jobs(jobs, scope.job);
    if (matches.size() == 1) {
      const std::string& slurm_job = matches.front()->ranks.front().slurm_job;
      // An allocation may have further steps on other nodes.
      if (slurm_job.empty() || (matches.front()->is_known_complete() && slurm_job != scope.job)) return;
      slurm_job_id = slurm_job;
    }
  }
  cached_report_.reset();
  try {
    remote_config_.allocations = list_allocations(scope.timeout_seconds);
  } catch (const Error& error) {
    tool::print_warning(error.what());
  }
  if (text::to_number<int64_t>(slurm_job_id)) {
    std::erase_if(remote_config_.allocations,
                  [&](const Allocation& allocation) { return allocation.id != slurm_job_id; });
  }
}

Report Collector::get_local_report(const Request& request) {
  if (request.interval_seconds > 0 || request.include_status) return collect_local_report(request);
  // Rescan if other nodes were queried: that can take long enough for a pid to be reused.
  if (!cached_report_ || !remote_config_.allocations.empty() || !remote_config_.hosts.empty() ||
      !node_failures_.empty())
    cached_report_ = collect_local_report({});
  Report report = *cached_report_;
  add_stacks(request, report);
  return report;
}

Collection Collector::collect(const Request& request) {
  std::future<Responses> pending;
  {
    const ScopedSignalMask guard = block_stop_signals();  // The new thread must inherit the blocked stop signals.
    pending = std::async(std::launch::async, [&] { return query_nodes(remote_config_, request); });
  }
  Report local_report = get_local_report(request);
  Responses responses = pending.get();
  responses.reports.insert(responses.reports.begin(), std::move(local_report));

  print_node_failures(responses.node_failures);
  node_failures_.merge(responses.node_failures);
  const auto has_failed = [&](const std::string& node) { return node_failures_.contains(node); };
  std::erase_if(remote_config_.hosts, has_failed);
  for (Allocation& allocation : remote_config_.allocations) std::erase_if(allocation.nodes, has_failed);
  std::erase_if(remote_config_.allocations, [](const Allocation& allocation) { return allocation.nodes.empty(); });

  Report merged = merge_reports(std::move(responses.reports));
  return {group_into_jobs(std::move(merged.ranks)), std::move(merged.frames), node_failures_};
}

}  // namespace fletch::inspect
