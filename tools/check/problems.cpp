#include "tools/check/problems.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <string>
#include <string_view>

#include "tools/check/report.hpp"

namespace fletch::tool {
namespace {

constexpr const char* kBindingRemedy = "use mpirun --bind-to core, or srun --cpu-bind=cores";

std::string format_ulimit_remedy(char option, const char* slurm_name) {
  return std::format("ulimit -{} unlimited on every node; under Slurm also srun --propagate={}", option, slurm_name);
}

void find_binding_problems(const JobEnvironment& job, std::vector<Problem>& problems) {
  if (job.oversubscribed_unit_count > 0) {
    problems.push_back({"oversubscribed",
                        std::format("{} of {} units share fewer CPUs than units, so they wait for time slices",
                                    job.oversubscribed_unit_count, job.unit_count),
                        std::format("start at most one unit for each core, and {}", kBindingRemedy)});
  }
  if (job.unbound_unit_count > 0) {
    problems.push_back({"unbound",
                        std::format("{} of {} units have no CPUs of their own, so the kernel can move them away from "
                                    "their caches and memory",
                                    job.unbound_unit_count, job.unit_count),
                        kBindingRemedy});
  }
}

void find_memory_problems(const JobEnvironment& job, std::vector<Problem>& problems) {
  const std::int64_t memory_per_unit = job.node_memory_limit / job.max_units_per_node;
  const auto add_if_limited = [&](const char* id, std::int64_t limit, char option, const char* slurm_name) {
    if (limit == kUnlimited || job.heap_capacity >= memory_per_unit) return;
    problems.push_back(
        {id,
         std::format("with ulimit -{} at {}, a unit can allocate {} of its {} share of the node's memory", option,
                     format_byte_limit(limit), format_byte_limit(job.heap_capacity),
                     format_byte_limit(memory_per_unit)),
         format_ulimit_remedy(option, slurm_name)});
  };
  add_if_limited("address_space_limit", job.address_space_limit, 'v', "AS");
  add_if_limited("file_size_limit", job.file_size_limit, 'f', "FSIZE");
  if (job.has_rdma_devices && job.node_count > 1 && job.locked_memory_limit < memory_per_unit) {
    problems.push_back({"locked_memory_limit",
                        std::format("with ulimit -l at {}, RDMA cannot reach a unit's {} share of the node's memory",
                                    format_byte_limit(job.locked_memory_limit), format_byte_limit(memory_per_unit)),
                        format_ulimit_remedy('l', "MEMLOCK")});
  }
}

std::string format_rdma_remedy(const JobEnvironment& job) {
  if (job.locked_memory_limit != kUnlimited) return format_ulimit_remedy('l', "MEMLOCK");
  constexpr std::array kRdmaTransports = {"all", "cxi", "dc", "ib", "mlx", "opx", "psm", "rc", "rdma", "ucx", "verbs"};
  for (const char* name : {"UCX_TLS", "FI_PROVIDER", "I_MPI_OFI_PROVIDER", "OMPI_MCA_osc"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    const std::string_view list = value;
    const bool names_rdma = std::ranges::any_of(kRdmaTransports, [&](const char* word) { return list.contains(word); });
    // A list that starts with ^ excludes its entries.
    if (names_rdma == list.starts_with('^'))
      return std::format("unset {}, whose value '{}' leaves out RDMA", name, list);
  }
  return "select the adapter with UCX_NET_DEVICES (see ucx_info -d) or FI_PROVIDER (see fi_info -l)";
}

std::string format_progress_remedy(const JobEnvironment& job, const Settings& settings) {
  if (job.has_progress_thread) return "leave the progress threads a free core on each node";
  if (settings.progress != ProgressMode::kOn)
    return "set DART_PROGRESS=on, which needs an MPI with MPI_THREAD_MULTIPLE";
  return "use an MPI that provides MPI_THREAD_MULTIPLE";
}

}  // namespace

std::vector<Problem> find_problems(const CheckResults& results, const Settings& settings) {
  const JobEnvironment& job = results.environment.value();
  std::vector<Problem> problems;
  for (const OperationResult& operation : results.operations) {
    if (operation.error.empty()) continue;
    problems.push_back({"operation_failed", std::format("{} failed on {}", operation.name, operation.error),
                        "use a tested MPI and transport (docs/clusters.md), and report this output"});
  }
  for (const std::string& warning : settings.warnings) {
    problems.push_back({"invalid_setting", warning, "correct or unset the variable; fletch env lists the settings"});
  }
  find_binding_problems(job, problems);
  find_memory_problems(job, problems);
  if (!results.remote_access) return problems;

  const RemoteAccess& access = *results.remote_access;
  if (job.has_rdma_devices && !access.has_rdma_transfers) {
    problems.push_back({"no_rdma", "every node has an RDMA adapter, but puts and gets need the target's CPU",
                        format_rdma_remedy(job)});
  }
  if (!access.has_asynchronous_atomics) {
    problems.push_back({"no_progress",
                        std::format("{} on another node wait until the target calls Fletch or MPI",
                                    access.has_asynchronous_transfers ? "atomics" : "one-sided operations"),
                        format_progress_remedy(job, settings)});
  }
  return problems;
}

}  // namespace fletch::tool
