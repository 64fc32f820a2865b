#include "dart-base/src/topology/machine.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

/// The objects from a core's NUMA node down to the core.
using ObjectPath = std::vector<hwloc_obj_t>;

int to_int_or_unknown(std::uint64_t value) {
  return value == 0 ? -1 : static_cast<int>(std::min<std::uint64_t>(value, INT_MAX));
}

int to_mebibytes(std::uint64_t bytes) { return to_int_or_unknown(bytes >> 20U); }

/// Returns the DRAM NUMA node nearest to `core`. High-bandwidth, persistent and device memory are NUMA nodes too, but
/// are only a fallback.
hwloc_obj_t find_local_numa_node(hwloc_topology_t topology, hwloc_obj_t core) {
  hwloc_obj_t fallback = nullptr;
  for (hwloc_obj_t ancestor = core; ancestor != nullptr; ancestor = ancestor->parent) {
    for (hwloc_obj_t memory = ancestor->memory_first_child; memory != nullptr; memory = memory->next_sibling) {
      if (memory->subtype == nullptr || std::string_view(memory->subtype) == "DRAM") return memory;
      if (fallback == nullptr) fallback = memory;
    }
  }
  return fallback != nullptr ? fallback : hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
}

/// A die or hwloc group is a level only if it subdivides both a package and a NUMA domain, above their caches.
bool is_uncore(hwloc_obj_t object, const ObjectPath& path) {
  const auto is_subdivided = [&](hwloc_obj_t outer) {
    return hwloc_bitmap_isincluded(outer->cpuset, object->cpuset) == 0;
  };
  return path.back()->type == HWLOC_OBJ_PACKAGE && hwloc_obj_type_is_cache(object->type) == 0 &&
         std::ranges::all_of(path, is_subdivided);
}

ObjectPath get_path_to_core(hwloc_topology_t topology, hwloc_obj_t core) {
  ObjectPath ancestors;
  for (hwloc_obj_t ancestor = core->parent; ancestor->parent != nullptr; ancestor = ancestor->parent) {
    ancestors.insert(ancestors.begin(), ancestor);
  }
  ObjectPath path = {find_local_numa_node(topology, core)};
  // A cache that spans packages appears under each of them, as does a package that spans NUMA domains.
  const auto package = std::ranges::find(ancestors, HWLOC_OBJ_PACKAGE, &hwloc_obj::type);
  if (package != ancestors.end()) path.push_back(*package);
  for (auto* const object : ancestors) {
    if (hwloc_obj_type_is_dcache(object->type) != 0 || is_uncore(object, path)) path.push_back(object);
  }
  path.push_back(core);
  return path;
}

void read_clock_rates(hwloc_topology_t topology, hwloc_obj_t core, MachinePart& part) {
  const int kind = hwloc_cpukinds_get_by_cpuset(topology, core->cpuset, 0);
  unsigned count = 0;
  hwloc_info_s* infos = nullptr;
  if (kind < 0 || hwloc_cpukinds_get_info(topology, kind, nullptr, nullptr, &count, &infos, 0) != 0) return;
  for (const hwloc_info_s& info : std::span(infos, count)) {
    const std::string_view name = info.name;
    const int mhz = to_int_or_unknown(std::strtoull(info.value, nullptr, 10));
    if (mhz < 0 || (name != "FrequencyBaseMHz" && name != "FrequencyMaxMHz")) continue;
    part.min_mhz = part.min_mhz < 0 ? mhz : std::min(part.min_mhz, mhz);
    part.max_mhz = std::max(part.max_mhz, mhz);
  }
}

MachinePart make_part(hwloc_topology_t topology, hwloc_obj_t object) {
  MachinePart part{.scope = DART_LOCALITY_SCOPE_UNCORE,
                   .index = static_cast<int>(object->logical_index),
                   .os_index = static_cast<int>(object->os_index)};
  if (object->type == HWLOC_OBJ_NUMANODE) part.scope = DART_LOCALITY_SCOPE_NUMA;
  if (object->type == HWLOC_OBJ_PACKAGE) part.scope = DART_LOCALITY_SCOPE_PACKAGE;
  if (hwloc_obj_type_is_dcache(object->type) != 0) {
    const auto& cache = object->attr->cache;
    part.scope = DART_LOCALITY_SCOPE_CACHE;
    part.cache_level = object->type - HWLOC_OBJ_L1CACHE + 1;
    part.cache_bytes = to_int_or_unknown(cache.size);
    // DASH uses the line size as an alignment, so it must be a power of two.
    if (std::has_single_bit(cache.linesize)) part.cache_line_bytes = to_int_or_unknown(cache.linesize);
  }
  if (object->type == HWLOC_OBJ_CORE || object->type == HWLOC_OBJ_PU) {
    part.scope = DART_LOCALITY_SCOPE_CORE;
    part.thread_count = hwloc_bitmap_weight(object->cpuset);
    read_clock_rates(topology, object, part);
  }
  return part;
}

/// A hardware thread counts as a core if hwloc reports no core above it.
std::vector<ObjectPath> get_core_paths(hwloc_topology_t topology) {
  std::vector<ObjectPath> paths;
  for (hwloc_obj_t thread = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); thread != nullptr;
       thread = thread->next_cousin) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
    if (core == nullptr) core = thread;
    if (paths.empty() || paths.back().back() != core) paths.push_back(get_path_to_core(topology, core));
  }
  return paths;
}

}  // namespace

Machine::Machine(hwloc_topology_t topology) : parts(1) {
  const std::vector<ObjectPath> paths = get_core_paths(topology);
  std::vector<const ObjectPath*> by_numa;
  by_numa.reserve(paths.size());
  for (const ObjectPath& path : paths) by_numa.push_back(&path);
  std::ranges::stable_sort(by_numa, {}, [](const ObjectPath* path) { return path->front()->logical_index; });

  cores.resize(paths.size());
  ObjectPath previous;
  std::vector<int> part_stack = {0};  // The parts from the module down to the previous core.
  for (const ObjectPath* path : by_numa) {
    const auto first_new = std::ranges::mismatch(*path, previous).in1;
    part_stack.resize(1 + (first_new - path->begin()));
    for (auto* const object : std::span(first_new, path->end())) {
      parts.push_back(make_part(topology, object));
      parts.back().parent = part_stack.back();
      part_stack.push_back(static_cast<int>(parts.size()) - 1);
    }
    for (const int part : part_stack) parts[part].end = static_cast<int>(parts.size());
    cores[path - paths.data()] = {path->back()->cpuset, part_stack.back(),
                                  to_mebibytes(path->front()->attr->numanode.local_memory)};
    previous = *path;
  }

  FLETCH_ASSERT(parts.front().end == std::ssize(parts));
  info.memory_mib = to_mebibytes(hwloc_get_root_obj(topology)->total_memory);
  info.core_count = static_cast<int>(cores.size());
  info.numa_count = static_cast<int>(std::ranges::count(parts, DART_LOCALITY_SCOPE_NUMA, &MachinePart::scope));
  info.package_count = to_int_or_unknown(hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE));
}

}  // namespace fletch
