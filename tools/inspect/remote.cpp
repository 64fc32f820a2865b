#include "tools/inspect/remote.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <format>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/inspect/response_framing.hpp"
#include "tools/inspect/subprocess.hpp"

namespace fletch::inspect {
namespace {

struct RemoteQuery {
  CommandSpec command;
  std::vector<std::string> nodes;
  std::string allocation = {};
};

/// The environment without Slurm's option variables, which describe the caller's own job and would affect srun and
/// squeue.
std::vector<std::string> make_slurm_environment() {
  std::vector<std::string> entries = get_environment();
  std::erase_if(entries, [](const std::string& entry) {
    const bool is_connection_setting = entry.starts_with("SLURM_CONF") || entry.starts_with("SLURM_JWT=");
    return !is_connection_setting &&
           (entry.starts_with("SLURM") || entry.starts_with("SRUN_") || entry.starts_with("SQUEUE_"));
  });
  return entries;
}

std::vector<std::string> make_agent_arguments(const RemoteConfig& config, const Request& request) {
  return {config.fletch, kNodeReportCommand,
          "--request",   encode_json(request),
          "--timeout",   std::format("{}", config.timeout_seconds + request.interval_seconds)};
}

RemoteQuery make_srun_query(const Allocation& allocation, const std::vector<std::string>& agent) {
  const std::string count = std::to_string(allocation.nodes.size());
  std::vector<std::string> arguments = {"srun",
                                        "--jobid=" + allocation.id,
                                        "--overlap",
                                        "--mpi=none",
                                        "--nodelist=" + compress_host_list(allocation.nodes),
                                        "--nodes=" + count,
                                        "--ntasks=" + count,
                                        "--ntasks-per-node=1",
                                        "--cpus-per-task=1",
                                        "--gres=none",
                                        "--cpu-bind=none",
                                        "--kill-on-bad-exit=0",
                                        "--wait=0",
                                        "--input=none",
                                        "--chdir=/",
                                        "--job-name=fletch",
                                        "--quiet"};
  arguments.insert(arguments.end(), agent.begin(), agent.end());
  return {{arguments, make_slurm_environment()}, allocation.nodes, allocation.id};
}

std::string quote_for_shell(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

RemoteQuery make_ssh_query(const std::string& ssh, const std::string& host, const std::vector<std::string>& agent) {
  std::string line;
  for (const std::string& word : agent) line += quote_for_shell(word) + ' ';
  std::vector<std::string> arguments = text::split(ssh, " \t");
  if (arguments.empty()) fail(DART_ERR_INVAL, "--ssh '{}' contains no command", ssh);
  arguments.insert(arguments.end(), {host, line + "--node " + quote_for_shell(host)});
  return {{arguments, get_environment()}, {host}};
}

std::string describe_command_failure(const CommandResult& result, double timeout_seconds) {
  if (result.timed_out) return std::format("no response within {:g} s", timeout_seconds);
  const std::vector<std::string> lines = text::split(result.errors, "\r\n");
  return lines.empty() ? std::format("no response (exit status {})", result.status) : lines.back();
}

void run_queries(const std::vector<RemoteQuery>& queries, double timeout_seconds, double interval_seconds,
                 Responses& responses) {
  std::vector<CommandSpec> commands;
  commands.reserve(queries.size());
  for (const RemoteQuery& query : queries) commands.push_back(query.command);
  const std::vector<CommandResult> results = run_commands(commands, timeout_seconds + interval_seconds);
  for (size_t i = 0; i < queries.size(); ++i) {
    const std::map<std::string, std::string> texts = reassemble_responses(results[i].output);
    for (const std::string& node : queries[i].nodes) {
      const auto text = texts.find(node);
      if (text == texts.end()) {
        responses.node_failures[node] = describe_command_failure(results[i], timeout_seconds);
        continue;
      }
      try {
        responses.reports.push_back(decode_report(text->second));
        responses.node_failures.erase(node);
      } catch (const std::exception& error) {
        responses.node_failures[node] =
            std::format("cannot parse its response, which may be from another version ({})", error.what());
      }
    }
  }
}

}  // namespace

bool is_slurm_configured() {
  constexpr std::array kVariables = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JOB_ID"};
  constexpr std::array kFiles = {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf",
                                 "/usr/local/etc/slurm.conf"};
  return std::ranges::any_of(kVariables, [](const char* name) { return std::getenv(name); }) ||
         std::ranges::any_of(kFiles, [](const char* path) { return access(path, F_OK) == 0; });
}

std::vector<Allocation> list_allocations(double timeout_seconds) {
  const CommandSpec squeue{{"squeue", "--noheader", "--me", "--states=RUNNING", "--format=%A %N"},
                           make_slurm_environment()};
  const CommandResult result = run_commands({squeue}, timeout_seconds).front();
  if (result.status != 0)
    fail(DART_ERR_OTHER, "cannot list your Slurm jobs: {}", describe_command_failure(result, timeout_seconds));
  std::vector<Allocation> allocations;
  for (const std::string& line : text::split(result.output, "\r\n")) {
    const std::vector<std::string> words = text::split(line, " ");
    if (words.size() == 2 && text::to_number<int64_t>(words[0]))
      allocations.push_back({words[0], expand_host_list(words[1])});
  }
  return allocations;
}

Responses query_nodes(const RemoteConfig& config, const Request& request) {
  const std::vector<std::string> agent = make_agent_arguments(config, request);
  std::vector<RemoteQuery> queries;
  queries.reserve(config.allocations.size() + config.hosts.size());
  for (const Allocation& allocation : config.allocations) queries.push_back(make_srun_query(allocation, agent));
  for (const std::string& host : config.hosts) queries.push_back(make_ssh_query(config.ssh, host, agent));
  Responses responses;
  run_queries(queries, config.timeout_seconds, request.interval_seconds, responses);

  // One dead node can fail the whole step, or the nodes that it forwards the launch to. Retry each node separately.
  std::vector<RemoteQuery> retries;
  for (const RemoteQuery& query : queries) {
    std::vector<std::string> failed_nodes = query.nodes;
    std::erase_if(failed_nodes, [&](const std::string& node) { return !responses.node_failures.contains(node); });
    if (failed_nodes.size() < 2) continue;
    for (const std::string& node : failed_nodes) retries.push_back(make_srun_query({query.allocation, {node}}, agent));
  }
  run_queries(retries, config.timeout_seconds, request.interval_seconds, responses);
  return responses;
}

}  // namespace fletch::inspect
