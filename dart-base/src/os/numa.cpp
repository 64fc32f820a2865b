#include "dart-base/src/os/numa.hpp"

#include <dash/dart/if/dartx.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <format>
#include <memory>

#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

using Bitmask = std::unique_ptr<bitmask, decltype(&numa_bitmask_free)>;

/// The bits of a mode that are not flags such as MPOL_F_STATIC_NODES.
constexpr int kModeMask = 0xff;

std::vector<int> list_set_bits(const Bitmask& mask) {
  std::vector<int> bits;
  for (unsigned bit = 0; bit < mask->size; ++bit) {
    if (numa_bitmask_isbitset(mask.get(), bit) != 0) bits.push_back(static_cast<int>(bit));
  }
  return bits;
}

/// cpuset.mems.
std::vector<int> get_allowed_nodes() {
  return numa_available() < 0 ? std::vector{0} : list_set_bits({numa_get_mems_allowed(), numa_bitmask_free});
}

/// The NUMA node that has all CPUs of the calling thread, or -1.
int find_bound_numa_node() {
  const int node = numa_node_of_cpu(sched_getcpu());
  const Bitmask own_cpus(numa_allocate_cpumask(), numa_bitmask_free);
  const Bitmask node_cpus(numa_allocate_cpumask(), numa_bitmask_free);
  if (node < 0 || numa_sched_getaffinity(0, own_cpus.get()) < 0 || numa_node_to_cpus(node, node_cpus.get()) != 0) {
    return -1;
  }
  return std::ranges::includes(list_set_bits(node_cpus), list_set_bits(own_cpus)) ? node : -1;
}

NumaPolicy make_default_numa_policy() {
  NumaPolicy policy;
  const Bitmask nodes(numa_allocate_nodemask(), numa_bitmask_free);
  if (get_mempolicy(&policy.mode, nodes->maskp, nodes->size + 1, nullptr, 0) == 0) policy.nodes = list_set_bits(nodes);
  if (!policy.nodes.empty()) return policy;
  // If the node is full, MPOL_PREFERRED falls back to others instead of killing the job.
  const int node = find_bound_numa_node();
  return std::ranges::contains(get_allowed_nodes(), node) ? NumaPolicy{MPOL_PREFERRED, {node}} : NumaPolicy{};
}

std::string get_numa_meminfo_path(int node, const std::string& root) {
  return std::format("{}/sys/devices/system/node/node{}/meminfo", root, node);
}

}  // namespace

void check_numa_placement(int placement) {
  if (placement != DARTX_NUMA_LOCAL && placement != DARTX_NUMA_INTERLEAVED &&
      !std::ranges::contains(get_allowed_nodes(), placement)) {
    fail(DART_ERR_INVAL, "numa={}: the NUMA node does not exist or is not allowed", placement);
  }
}

NumaPolicy make_numa_policy(int placement) {
  if (numa_available() < 0) return {};
  if (placement == DARTX_NUMA_LOCAL) return make_default_numa_policy();
  if (placement == DARTX_NUMA_INTERLEAVED) return {MPOL_INTERLEAVE, get_allowed_nodes()};
  return {MPOL_BIND, {placement}};
}

bool set_numa_policy(std::span<std::byte> pages, const NumaPolicy& policy) {
  if (numa_available() < 0) return true;
  const Bitmask nodes(numa_allocate_nodemask(), numa_bitmask_free);
  for (const int node : policy.nodes) numa_bitmask_setbit(nodes.get(), node);
  return mbind(pages.data(), pages.size(), policy.mode, nodes->maskp, nodes->size + 1, 0) == 0 || errno != ENOMEM;
}

std::vector<int> get_confining_numa_nodes(const NumaPolicy& policy) {
  if (numa_available() < 0) return {};
  std::vector<int> nodes = get_allowed_nodes();
  if ((policy.mode & kModeMask) == MPOL_BIND) {
    std::erase_if(nodes, [&](int node) { return !std::ranges::contains(policy.nodes, node); });
  }
  for (int node = 0; node <= numa_max_node(); ++node) {
    const bool is_excluded = !std::ranges::contains(nodes, node);
    if (is_excluded && read_kib_fields(get_numa_meminfo_path(node, ""), {"MemTotal"}) > 0) return nodes;
  }
  return {};
}

std::size_t get_available_numa_bytes(std::span<const int> nodes, const std::string& root) {
  std::size_t total = 0;
  std::size_t available = 0;
  for (const int node : nodes) {
    const std::string path = get_numa_meminfo_path(node, root);
    total += read_kib_fields(path, {"MemTotal"});
    available += read_kib_fields(path, {"MemFree", "Active(file)", "Inactive(file)", "SReclaimable"});
  }
  if (total == 0) return SIZE_MAX;
  // The kernel's watermark, and room for page tables.
  const std::size_t reserve = read_first_number(root + "/proc/sys/vm/min_free_kbytes", 0) * kKiB + total / 64;
  return available - std::min(available, reserve);
}

}  // namespace fletch
