#include "tools/inspect/commands/common.hpp"

#include <format>
#include <nlohmann/json.hpp>

namespace fletch::inspect {

void declare_scope(tool::Command& command, Scope& scope) {
  command.add_option("JOB", scope.job,
                     "A name from `fletch ps`, a Slurm job id, the pid of mpirun or a rank, or a program");
  const tool::Option hosts =
      command.add_option("--hosts", scope.hosts, "Also query these nodes, over ssh, such as n[1-4],gpu7")
          .set_value_name("LIST");
  command.add_option("--ssh", scope.ssh, "Runs a command on a host").set_value_name("COMMAND").needs(hosts);
  const tool::Option slurm =
      command.add_flag("--slurm", scope.slurm, "Query Slurm even if it is not detected or the job is local")
          .excludes(hosts);
  command.add_flag("--local", scope.local, "Inspect this node only").excludes(hosts).excludes(slurm);
  command.add_option("--timeout", scope.timeout_seconds, "How long to wait for a node")
      .set_value_name("SECONDS")
      .set_range(0.1, kMaxTimeoutSeconds);
  command.add_option("--remote-fletch", scope.remote_fletch, "This program's path on the nodes, if it differs")
      .set_value_name("PATH");
}

tool::Json describe_job(const Job& job) {
  const Rank& first = job.ranks.front();
  return {{"job", job.name()},
          {"program", first.program},
          {"launcher", first.launcher},
          {"slurm_job", first.slurm_job.empty() ? tool::Json() : tool::Json(first.slurm_job)},
          {"fletch", job.is_fletch()},
          {"size", job.size()},
          {"unseen", job.find_missing_ranks().to_string()},
          {"hosts", job.format_hosts()},
          {"elapsed_seconds", first.elapsed_seconds}};
}

tool::Json describe_node_failures(const NodeFailures& node_failures) {
  tool::Json list = tool::Json::array();
  for (const auto& [node, reason] : node_failures) list.push_back({{"node", node}, {"reason", reason}});
  return list;
}

void warn_about_missing_ranks(const Job& job, const Scope& scope) {
  const UnitSet unseen = job.find_missing_ranks();
  if (unseen.empty()) return;
  const bool suggest_hosts = scope.hosts.empty() && job.ranks.front().slurm_job.empty();
  tool::print_warning(std::format("{} of {} not seen{}", tool::format_ranks("rank", unseen), job.size(),
                                  suggest_hosts ? "; name any other nodes with --hosts" : ""));
}

}  // namespace fletch::inspect
