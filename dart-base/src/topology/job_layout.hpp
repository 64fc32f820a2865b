#pragma once

#include <dash/dart/if/dart_types.h>

#include <array>
#include <cstddef>
#include <span>
#include <vector>

namespace fletch {

/// A hardware component: the module, a NUMA domain, a package, a die, a cache or a core. A machine is an array of these
/// in depth-first order, starting with the module.
struct MachinePart {
  dart_locality_scope_t scope = DART_LOCALITY_SCOPE_MODULE;
  int index = 0;  ///< hwloc's logical index.
  int os_index = -1;
  int parent = -1;
  int end = 0;  ///< One past the index of the last descendant.
  int cache_level = 0;
  int cache_bytes = -1;
  int cache_line_bytes = -1;
  int thread_count = 1;
  int min_mhz = -1;
  int max_mhz = -1;

  auto operator<=>(const MachinePart&) const = default;
};

/// The location of a unit during initialization.
struct UnitPlacement {
  int node = 0;
  int core = 0;  ///< Index in the node's parts.
  int cpu = -1;
  int numa_mib = -1;
  int usable_core_count = 1;   ///< The number of cores in its affinity mask.
  int first_usable_core = -1;  ///< The first of those, like `core`; -1 if the placement is not the actual one.
};

struct NodeInfo {
  std::array<char, 72> host{};  ///< Fits Linux's longest host name; DART's fields are one character shorter.
  int memory_mib = -1;
  int core_count = 1;
  int numa_count = -1;
  int package_count = -1;
  int job_map_index = 0;  ///< The node's index in the job map and the network map.
  int first_part = 0;     ///< Index of the node's module in the layout's parts.
};

/// The topology and unit placements that one node discovers.
struct NodeReport {
  NodeInfo info;
  std::vector<MachinePart> parts;
  std::vector<int> units;
  std::vector<UnitPlacement> unit_placements;  ///< Parallel to `units`.

  [[nodiscard]] std::vector<std::byte> pack() const;
  /// Deserializes one report from the front of `bytes`, and advances `bytes` past it.
  static NodeReport unpack(std::span<const std::byte>& bytes);
};

/// A view of the serialized hardware layout of the job (the image). The image contains no pointers, so the units of a
/// node can share one copy. Nodes are sorted by host name, and identical nodes share their parts.
class JobLayout {
 public:
  /// `reports` must be in job map order and contain each unit exactly once. A report with empty `parts` uses those of
  /// the first report.
  static std::vector<std::byte> make_image(std::span<const NodeReport> reports);

  JobLayout() = default;
  explicit JobLayout(std::span<const std::byte> image);

  [[nodiscard]] std::span<const NodeInfo> nodes() const { return nodes_; }
  [[nodiscard]] std::span<const UnitPlacement> unit_placements() const { return unit_placements_; }
  [[nodiscard]] std::span<const MachinePart> get_parts(int node) const {
    const int first = nodes_[node].first_part;
    return parts_.subspan(first, parts_[first].end);
  }

 private:
  std::span<const NodeInfo> nodes_;
  std::span<const MachinePart> parts_;
  std::span<const UnitPlacement> unit_placements_;
};

}  // namespace fletch
