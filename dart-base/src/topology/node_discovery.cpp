#include "dart-base/src/topology/node_discovery.hpp"

#include <sched.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <memory>
#include <new>

#include "dart-base/src/topology/machine.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

using HwlocTopology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using HwlocBitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

HwlocBitmap wrap_bitmap(hwloc_bitmap_t bitmap) {
  if (bitmap == nullptr) throw std::bad_alloc();
  return {bitmap, hwloc_bitmap_free};
}

/// Returns null if hwloc cannot load `source`.
HwlocTopology load_topology(const MachineSource& source) {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::bad_alloc();
  HwlocTopology topology(raw, hwloc_topology_destroy);
  // DONT_CHANGE_BINDING: migrating to each CPU to read its id would wait for a time slice on every busy one.
  const unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING |
                              (source.is_this_system ? HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM : 0);
  int status = hwloc_topology_set_flags(raw, flags);
  if (source.kind == MachineSource::Kind::kSynthetic) status |= hwloc_topology_set_synthetic(raw, source.text.c_str());
  if (source.kind == MachineSource::Kind::kXml) {
    status |= hwloc_topology_set_xmlbuffer(raw, source.text.c_str(), static_cast<int>(source.text.size()) + 1);
  }
  if (status != 0 || hwloc_topology_load(raw) != 0) topology.reset();
  return topology;
}

HwlocBitmap make_cpuset(const CpuAffinity& unit) {
  HwlocBitmap cpus = wrap_bitmap(hwloc_bitmap_alloc());
  hwloc_bitmap_from_ulongs(cpus.get(), unit.binding.size(), unit.binding.data());
  if (unit.cpu >= 0) hwloc_bitmap_set(cpus.get(), unit.cpu);
  return cpus;
}

/// Removes the CPUs that no unit may use. The node leader's cpuset is insufficient: its local peers may have other
/// cpusets.
void restrict_to_job(hwloc_topology_t topology, std::span<const CpuAffinity> units) {
  const HwlocBitmap usable = wrap_bitmap(hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology)));
  if (hwloc_topology_is_thissystem(topology) != 0) {
    for (const CpuAffinity& unit : units) hwloc_bitmap_or(usable.get(), usable.get(), make_cpuset(unit).get());
  }
  if (hwloc_bitmap_isincluded(hwloc_topology_get_topology_cpuset(topology), usable.get()) != 0) return;
  if (hwloc_topology_restrict(topology, usable.get(), HWLOC_RESTRICT_FLAG_REMOVE_CPULESS) != 0 && errno != EINVAL) {
    fail_with_errno("cannot restrict the hwloc topology to the job's CPUs");
  }
}

UnitPlacement find_actual_placement(const Machine& machine, const CpuAffinity& unit) {
  const HwlocBitmap binding = make_cpuset(unit);
  const auto is_usable = [&](const Machine::Core& core) { return hwloc_bitmap_intersects(core.cpus, binding.get()); };
  auto core = std::ranges::find_if(machine.cores, [&](const Machine::Core& candidate) {
    return unit.cpu >= 0 && hwloc_bitmap_isset(candidate.cpus, unit.cpu) != 0;
  });
  const auto first_usable = std::ranges::find_if(machine.cores, is_usable);
  if (core == machine.cores.end()) core = first_usable;
  if (core == machine.cores.end()) core = machine.cores.begin();
  return {.core = core->part,
          .cpu = unit.cpu,
          .numa_mib = core->numa_mib,
          .usable_core_count = static_cast<int>(std::ranges::count_if(machine.cores, is_usable)),
          .first_usable_core = first_usable != machine.cores.end() ? first_usable->part : -1};
}

/// Units that share a core get its hardware threads round-robin.
void place_units(const Machine& machine, const Placement& placement, NodeDiscovery& discovery) {
  const int unit_count = static_cast<int>(discovery.report.units.size());
  std::vector<int> last_cpu(machine.cores.size(), -1);
  int out_of_range_core = -1;
  for (int local_rank = 0; local_rank < unit_count; ++local_rank) {
    const int requested_core =
        placement.get_core_index(discovery.report.units[local_rank], local_rank, unit_count, machine.info.core_count);
    if (requested_core >= machine.info.core_count) out_of_range_core = requested_core;
    const int index = requested_core % machine.info.core_count;
    const Machine::Core& core = machine.cores[index];
    const int next_cpu = hwloc_bitmap_next(core.cpus, last_cpu[index]);
    last_cpu[index] = next_cpu >= 0 ? next_cpu : hwloc_bitmap_first(core.cpus);
    discovery.report.unit_placements.push_back({.core = core.part, .cpu = last_cpu[index], .numa_mib = core.numa_mib});
  }
  if (out_of_range_core >= 0) {
    discovery.warnings.push_back(
        std::format("DART_PLACEMENT requests core {}, but the node has only cores 0-{}; wrapping around to core 0",
                    out_of_range_core, machine.info.core_count - 1));
  }
}

/// hwloc silently ignores an HWLOC_SYNTHETIC or HWLOC_XMLFILE that it cannot parse.
void warn_if_override_ignored(hwloc_topology_t topology, NodeDiscovery& discovery) {
  if (hwloc_topology_is_thissystem(topology) == 0 || std::getenv("HWLOC_THISSYSTEM") != nullptr) return;
  for (const char* name : {"HWLOC_SYNTHETIC", "HWLOC_XMLFILE"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    discovery.warnings.push_back(
        std::format("hwloc cannot use {}=\"{}\"; using the real topology instead", name, value));
  }
}

}  // namespace

CpuAffinity CpuAffinity::query_current_thread(int unit) {
  CpuAffinity affinity{.unit = unit, .cpu = sched_getcpu()};
  // On failure `binding` stays empty, and only `cpu` is used.
  sched_getaffinity(0, sizeof affinity.binding, reinterpret_cast<cpu_set_t*>(affinity.binding.data()));
  return affinity;
}

NodeDiscovery discover_node(std::string_view host, std::span<const CpuAffinity> units, const Placement& placement,
                            const MachineSource& source) {
  NodeDiscovery discovery;
  HwlocTopology topology = load_topology(source);
  if (!topology) {
    discovery.warnings.emplace_back(
        "hwloc cannot load the topology (is HWLOC_XMLFILE valid?); assuming one core per unit, without cache or memory "
        "sizes");
    topology =
        load_topology({MachineSource::Kind::kSynthetic, std::format("[numa(memory=0)] core:{} pu:1", units.size())});
    if (!topology) fail_with_errno("cannot load the fallback hwloc topology");
  }
  if (source.kind == MachineSource::Kind::kEnvironment) warn_if_override_ignored(topology.get(), discovery);
  restrict_to_job(topology.get(), units);

  const Machine machine(topology.get());
  NodeReport& report = discovery.report;
  report.info = machine.info;
  host.copy(report.info.host.data(), report.info.host.size() - 1);
  report.parts = machine.parts;
  for (const CpuAffinity& unit : units) report.units.push_back(unit.unit);
  if (placement.rule == Placement::Rule::kAuto && hwloc_topology_is_thissystem(topology.get()) != 0) {
    for (const CpuAffinity& unit : units) report.unit_placements.push_back(find_actual_placement(machine, unit));
  } else {
    place_units(machine, placement, discovery);
  }
  FLETCH_ASSERT(report.unit_placements.size() == report.units.size());
  return discovery;
}

NodeDiscovery make_synthetic_node(int unit_count, Placement placement, const MachineSource& source) {
  std::vector<CpuAffinity> units(unit_count);
  for (int unit = 0; unit < unit_count; ++unit) units[unit].unit = unit;
  if (placement.rule == Placement::Rule::kAuto) placement.rule = Placement::Rule::kCompact;
  return discover_node("node", units, placement, source);
}

}  // namespace fletch
