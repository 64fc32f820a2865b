#include "tools/check/report.hpp"

#include <array>
#include <format>
#include <nlohmann/json.hpp>
#include <optional>
#include <print>
#include <string_view>
#include <vector>

#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

void print_field(std::string_view name, std::string_view value) { std::println("{:<13}{}", name, escape_text(value)); }

std::string join_with_commas(const std::vector<std::string>& items) {
  std::string joined;
  for (const std::string& item : items) joined += (joined.empty() ? "" : ", ") + item;
  return joined.empty() ? "none" : joined;
}

std::string format_binding(const JobEnvironment& job) {
  if (job.oversubscribed_unit_count + job.unbound_unit_count == 0) return "no two units of a node share a CPU";
  return std::format("{} unbound, {} oversubscribed", job.unbound_unit_count, job.oversubscribed_unit_count);
}

std::string format_progress_mode(const JobEnvironment& job, const RemoteAccess& access) {
  return std::format("{}; a busy target delays {}", job.has_progress_thread ? "progress thread" : "no progress thread",
                     access.has_asynchronous_atomics     ? "no operation"
                     : access.has_asynchronous_transfers ? "atomics"
                                                         : "every one-sided operation");
}

void print_job_environment(const JobEnvironment& job, const std::optional<RemoteAccess>& access) {
  print_field("MPI", job.mpi_library);
  print_field("Windows", job.windows);
  print_field("Workarounds", join_with_commas(job.workarounds));
  print_field("Job", std::format("{} on {}, at most {} on each", format_count(job.unit_count, "unit"),
                                 format_count(job.node_count, "node"), job.max_units_per_node));
  print_field("Binding", format_binding(job));
  if (job.node_count > 1 && !access) {
    print_field("RDMA", "not tested, since an operation failed");
  } else if (access) {
    print_field("RDMA", access->has_rdma_transfers ? "yes: puts and gets need nothing from the target"
                        : job.has_rdma_devices     ? "no"
                                                   : "no, and not every node has an RDMA adapter");
    print_field("Progress", format_progress_mode(job, *access));
  } else {
    print_field("RDMA", "not tested: run on two nodes or more");
    print_field("Progress", "not needed on one node");
  }
  print_field("Memory", std::format("{} for each node; a unit's heap spans {}",
                                    format_byte_limit(job.node_memory_limit), format_byte_limit(job.heap_capacity)));
  print_field("Limits",
              std::format("ulimit -l {}, -v {}, -f {}", format_byte_limit(job.locked_memory_limit),
                          format_byte_limit(job.address_space_limit), format_byte_limit(job.file_size_limit)));
}

void print_latencies(const std::vector<Latency>& latencies) {
  const auto format_microseconds = [](double seconds) { return std::format("{:.3f}", seconds * 1e6); };
  std::vector<std::vector<std::string>> rows = {{"Latency of 8 bytes", "Fletch (us)", "MPI (us)"}};
  for (const Latency& latency : latencies) {
    rows.push_back({latency.name, format_microseconds(latency.fletch_seconds),
                    latency.mpi_seconds.transform(format_microseconds).value_or("no window")});
  }
  std::println();
  print_table(rows);
}

Json convert_limit_to_json(std::int64_t bytes) { return bytes == kUnlimited ? Json() : Json(bytes); }

void add_job_environment(Json& document, const JobEnvironment& job, const std::optional<RemoteAccess>& access) {
  const auto get_if_tested = [&](bool RemoteAccess::* field) { return access ? Json((*access).*field) : Json(); };
  document["mpi"] = job.mpi_library;
  document["windows"] = job.windows;
  document["workarounds"] = job.workarounds;
  document["units"] = job.unit_count;
  document["nodes"] = job.node_count;
  document["max_units_per_node"] = job.max_units_per_node;
  document["unbound_units"] = job.unbound_unit_count;
  document["oversubscribed_units"] = job.oversubscribed_unit_count;
  document["rdma_devices"] = job.has_rdma_devices;
  document["rdma"] = get_if_tested(&RemoteAccess::has_rdma_transfers);
  document["progress_thread"] = job.has_progress_thread;
  document["asynchronous_transfers"] = get_if_tested(&RemoteAccess::has_asynchronous_transfers);
  document["asynchronous_atomics"] = get_if_tested(&RemoteAccess::has_asynchronous_atomics);
  document["memory_bytes"] = {{"node", job.node_memory_limit},
                              {"heap", job.heap_capacity},
                              {"locked", convert_limit_to_json(job.locked_memory_limit)},
                              {"address_space", convert_limit_to_json(job.address_space_limit)},
                              {"file_size", convert_limit_to_json(job.file_size_limit)}};
}

}  // namespace

std::string format_byte_limit(std::int64_t bytes) {
  if (bytes == kUnlimited) return "unlimited";
  constexpr std::array kUnitNames = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t index = 0;
  while (value >= 1024) {
    value /= 1024;
    ++index;
  }
  return std::format("{:.1f} {}", value, kUnitNames[index]);
}

void print_check_results(const CheckResults& results) {
  if (results.environment) {
    print_job_environment(*results.environment, results.remote_access);
    std::vector<std::string> verified;
    for (const OperationResult& operation : results.operations) {
      if (operation.error.empty()) verified.push_back(operation.name);
    }
    print_field("Verified", join_with_commas(verified));
    if (!results.latencies.empty()) print_latencies(results.latencies);
    std::println();
  }
  for (const Problem& problem : results.problems) {
    std::println("{} {}\n    Fix: {}", apply_style("Problem:", Style::kYellow), escape_text(problem.description),
                 escape_text(problem.remedy));
  }
  if (results.problems.empty()) std::println("No problems found.");
}

void print_check_results_as_json(const CheckResults& results) {
  Json document = {{"ok", results.problems.empty()}};
  if (results.environment) add_job_environment(document, *results.environment, results.remote_access);
  for (const char* key : {"operations", "latencies", "problems"}) document[key] = Json::array();
  for (const auto& [name, error] : results.operations) {
    document["operations"].push_back({{"name", name}, {"ok", error.empty()}});
  }
  for (const auto& [name, fletch_seconds, mpi_seconds] : results.latencies) {
    document["latencies"].push_back({{"name", name},
                                     {"fletch_seconds", fletch_seconds},
                                     {"mpi_seconds", mpi_seconds ? Json(*mpi_seconds) : Json()}});
  }
  for (const auto& [id, description, remedy] : results.problems) {
    document["problems"].push_back({{"id", id}, {"description", description}, {"fix", remedy}});
  }
  print_json(document);
}

}  // namespace fletch::tool
