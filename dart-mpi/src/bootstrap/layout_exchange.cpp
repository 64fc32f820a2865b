#include "dart-mpi/src/bootstrap/layout_exchange.hpp"

#include "dart-base/src/os/host_name.hpp"
#include "dart-base/src/topology/node_discovery.hpp"
#include "dart-mpi/src/bootstrap/gather.hpp"

namespace fletch {
namespace {

/// Nodes usually have equal warnings, so only the lowest unit that has any prints them.
void warn_once(Job& job, const std::vector<std::string>& warnings) {
  const std::int64_t first = -job.allreduce_max(warnings.empty() ? -job.size() : -job.me());
  if (first != job.me()) return;
  for (const std::string& warning : warnings) job.settings().log(LogLevel::kWarn, "unit {}: {}", job.me(), warning);
}

/// Empty except on a node's leader.
std::vector<std::byte> make_node_report(Job& job) {
  const std::vector<CpuAffinity> units =
      gather_to_root(job, CpuAffinity::query_current_thread(job.me()), job.node_comm());
  const Placement placement = Placement::parse(job.settings().placement).value_or(Placement());
  NodeDiscovery survey;
  job.run_collectively_checked([&] {
    if (!units.empty()) survey = discover_node(get_host_name(), units, placement);
  });
  warn_once(job, survey.warnings);
  return units.empty() ? std::vector<std::byte>() : survey.report.pack();
}

}  // namespace

std::vector<std::byte> gather_layout_image(Job& job) {
  const std::vector<std::byte> packed = gatherv_to_root(job, make_node_report(job));
  if (job.me() != 0) return {};
  std::vector<NodeReport> reports;
  for (std::span<const std::byte> rest = packed; !rest.empty();) reports.push_back(NodeReport::unpack(rest));
  return JobLayout::make_image(reports);
}

}  // namespace fletch
