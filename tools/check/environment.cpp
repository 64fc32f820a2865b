#include <sys/resource.h>
#include <dash/dart/if/dartx/reductions.hpp>

#include <algorithm>
#include <bitset>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "dart-base/src/topology/node_discovery.hpp"
#include "dart-base/src/util/text.hpp"
#include "dart-mpi/src/api/companion.hpp"
#include "tools/check/measurements.hpp"

namespace fletch::tool {
namespace {

using CpuMask = std::bitset<CpuAffinity::kMaxCpus>;

CpuMask query_cpu_mask() {
  const CpuAffinity affinity = CpuAffinity::query_current_thread(0);
  CpuMask mask;
  for (int cpu = 0; cpu < CpuAffinity::kMaxCpus; ++cpu) {
    mask[cpu] = (affinity.binding[cpu / CpuAffinity::kCpusPerWord] >> (cpu % CpuAffinity::kCpusPerWord) & 1U) != 0;
  }
  return mask;
}

void count_shared_cpus(const NodeTeams& teams, JobEnvironment& environment) {
  const CpuMask own = query_cpu_mask();
  std::vector<CpuMask> masks(teams.node.size());
  dartx::allgather(teams.node, std::span(&own, 1), masks);
  CpuMask shared_cpus;
  std::size_t sharing_unit_count = 0;
  for (const CpuMask& mask : masks) {
    if ((mask & own).none()) continue;
    shared_cpus |= mask;
    ++sharing_unit_count;
  }
  const bool is_oversubscribed = sharing_unit_count > shared_cpus.count();
  const bool is_unbound = sharing_unit_count > 1 && !is_oversubscribed;
  environment.oversubscribed_unit_count = dartx::allreduce(teams.all, is_oversubscribed ? 1 : 0, dartx::Op::kSum);
  environment.unbound_unit_count = dartx::allreduce(teams.all, is_unbound ? 1 : 0, dartx::Op::kSum);
}

/// InfiniBand, RoCE and Omni-Path ports are under /sys/class/infiniband, and Slingshot adapters under /sys/class/cxi.
bool has_active_rdma_port() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const fs::directory_entry& device : fs::directory_iterator("/sys/class/infiniband", ignored)) {
    for (const fs::directory_entry& port : fs::directory_iterator(device.path() / "ports", ignored)) {
      std::string state;
      std::getline(std::ifstream(port.path() / "state"), state);
      if (state.ends_with("ACTIVE")) return true;
    }
  }
  return fs::directory_iterator("/sys/class/cxi", ignored) != fs::directory_iterator();
}

std::int64_t query_resource_limit(int resource) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0) return kUnlimited;
  return static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, kUnlimited));
}

void copy_configuration(const RuntimeConfiguration& configuration, void* data) {
  auto& environment = *static_cast<JobEnvironment*>(data);
  for (const std::string& word : text::split(configuration.mpi_library, " ")) {
    environment.mpi_library += (environment.mpi_library.empty() ? "" : " ") + word;
  }
  environment.workarounds = text::split(configuration.workarounds, ", ");
  std::erase(environment.workarounds, "none");
  environment.windows = configuration.windows;
  environment.has_progress_thread = configuration.has_progress_thread;
  environment.node_memory_limit = static_cast<std::int64_t>(configuration.node_memory_limit);
  environment.heap_capacity = static_cast<std::int64_t>(configuration.heap_capacity);
}

}  // namespace

NodeTeams::NodeTeams() : node(all.split_locality(DART_LOCALITY_SCOPE_NODE)) {
  const int own_node_rank = node.rank();
  std::vector<int> node_ranks(all.size());
  dartx::allgather(all, std::span(&own_node_rank, 1), node_ranks);
  for (int unit = 0; unit < all.size(); ++unit) {
    if (node_ranks[unit] == 0) leaders.push_back(unit);
  }
}

JobEnvironment query_environment(const NodeTeams& teams) {
  const auto reduce_min = [&](std::int64_t value) { return dartx::allreduce(teams.all, value, dartx::Op::kMin); };
  JobEnvironment environment;
  dartx::check(dartx_private_get_configuration(copy_configuration, &environment));
  environment.unit_count = teams.all.size();
  environment.node_count = static_cast<int>(teams.leaders.size());
  environment.max_units_per_node = dartx::allreduce(teams.all, teams.node.size(), dartx::Op::kMax);
  count_shared_cpus(teams, environment);
  environment.has_rdma_devices = reduce_min(teams.node.rank() != 0 || has_active_rdma_port() ? 1 : 0) != 0;
  environment.node_memory_limit = reduce_min(environment.node_memory_limit);
  environment.heap_capacity = reduce_min(environment.heap_capacity);
  environment.locked_memory_limit = reduce_min(query_resource_limit(RLIMIT_MEMLOCK));
  environment.address_space_limit = reduce_min(query_resource_limit(RLIMIT_AS));
  environment.file_size_limit = reduce_min(query_resource_limit(RLIMIT_FSIZE));
  return environment;
}

}  // namespace fletch::tool
