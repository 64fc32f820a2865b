#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace fletch {

/// A memory policy of the kernel. The default value is first touch.
struct NumaPolicy {
  int mode = 0;
  std::vector<int> nodes;
};

/// Throws unless `placement` is DARTX_NUMA_LOCAL, DARTX_NUMA_INTERLEAVED or a NUMA node that this unit may use.
void check_numa_placement(int placement);

/// The policy for a valid `placement`. DARTX_NUMA_LOCAL gives the calling thread's policy, as numactl sets it. Without
/// one, it prefers the NUMA node within which the thread is bound, and is first touch for any other thread.
NumaPolicy make_numa_policy(int placement);

/// Sets the policy of shared `pages` that are not yet resident, whichever process touches them. It does nothing if the
/// kernel has no NUMA support or the container forbids mbind. Returns false if the kernel is out of mappings or memory.
bool set_numa_policy(std::span<std::byte> pages, const NumaPolicy& policy);

/// The NUMA nodes to which `policy` and cpuset.mems confine pages, in ascending order. Empty if all nodes are allowed.
std::vector<int> get_confining_numa_nodes(const NumaPolicy& policy);

/// The bytes on `nodes` that are free or reclaimable, less the kernel's reserve. SIZE_MAX if sysfs does not say.
std::size_t get_available_numa_bytes(std::span<const int> nodes, const std::string& root = "");

}  // namespace fletch
