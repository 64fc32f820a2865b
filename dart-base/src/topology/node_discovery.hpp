#pragma once

#include <array>
#include <climits>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dart-base/src/config/placement.hpp"
#include "dart-base/src/topology/job_layout.hpp"

namespace fletch {

/// A unit's current CPU and affinity mask, which it sends to its node leader. Querying them needs no hwloc topology.
struct CpuAffinity {
  static constexpr int kMaxCpus = 8192;  // The maximum of Linux's NR_CPUS.
  static constexpr int kCpusPerWord = sizeof(unsigned long) * CHAR_BIT;

  int unit = 0;
  int cpu = -1;
  std::array<unsigned long, kMaxCpus / kCpusPerWord> binding{};

  static CpuAffinity query_current_thread(int unit);
};

/// Selects the topology that hwloc loads.
struct MachineSource {
  enum class Kind : std::uint8_t { kEnvironment, kSynthetic, kXml };

  Kind kind = Kind::kEnvironment;  ///< The real one, unless HWLOC_SYNTHETIC or HWLOC_XMLFILE is set.
  std::string text = {};
  bool is_this_system = false;  ///< Place units on a synthetic or XML topology by their real CPU numbers.
};

struct NodeDiscovery {
  NodeReport report;
  std::vector<std::string> warnings;
};

/// Loads the node's topology and maps `units` to its cores. If hwloc fails, adds a warning and assumes one core per
/// unit.
NodeDiscovery discover_node(std::string_view host, std::span<const CpuAffinity> units, const Placement& placement,
                            const MachineSource& source = {});

/// Simulates a node with `unit_count` units. An automatic `placement` is treated as compact.
NodeDiscovery make_synthetic_node(int unit_count, Placement placement, const MachineSource& source = {});

}  // namespace fletch
