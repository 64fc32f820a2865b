#include "dart-base/src/locality/team_tree.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "dart-base/src/locality/tree_builder.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

dart_hwinfo_t make_hwinfo(const JobHardware& hardware, int unit) {
  const UnitPlacement& placement = hardware.layout.unit_placements()[unit];
  const NodeInfo& node = hardware.layout.nodes()[placement.node];
  const auto parts = hardware.layout.get_parts(placement.node);
  const MachinePart& core = parts[placement.core];

  dart_hwinfo_t info{};
  copy_host_name(info.host, node);
  info.num_numa = node.numa_count;
  info.num_sockets = node.package_count;
  info.core_id = core.index;
  info.cpu_id = placement.cpu;
  info.min_cpu_mhz = core.min_mhz;
  info.max_cpu_mhz = core.max_mhz;
  info.min_threads = 1;
  info.max_threads = core.thread_count;
  info.max_shmem_mbps = hardware.max_shmem_mbps;
  info.system_memory_bytes = node.memory_mib;
  info.numa_memory_bytes = placement.numa_mib;
  for (int* cache_field : {info.cache_sizes, info.cache_line_sizes, info.cache_ids}) {
    std::fill_n(cache_field, DART_LOCALITY_MAX_CACHE_LEVELS, -1);
  }
  std::ranges::fill(info.scopes, dart_locality_scope_pos_t{DART_LOCALITY_SCOPE_UNDEFINED, -1});
  for (const MachinePart* part = &core; part->parent >= 0; part = &parts[part->parent]) {
    FLETCH_ASSERT(info.num_scopes < std::ssize(info.scopes));
    info.scopes[info.num_scopes++] = {part->scope, part->index};
    if (part->scope == DART_LOCALITY_SCOPE_NUMA) info.numa_id = part->os_index;
    if (part->scope != DART_LOCALITY_SCOPE_CACHE) continue;
    info.cache_sizes[part->cache_level - 1] = part->cache_bytes;
    info.cache_line_sizes[part->cache_level - 1] = part->cache_line_bytes;
    info.cache_ids[part->cache_level - 1] = part->index;
  }
  return info;
}

}  // namespace

TeamTree::TeamTree(JobHardware hardware, UnitSet members, dart_team_t team, TreeCache* cache)
    : hardware_(std::move(hardware)), members_(std::move(members)), team_(team) {
  if (cache != nullptr) {
    const auto build = [this](std::pmr::memory_resource& arena) { return build_image(arena); };
    image_ = std::static_pointer_cast<Image>(cache->acquire(mix_hash(members_.hash(), team), build));
  }
  if (!image_) {
    const auto arena = std::make_shared<DomainArena>();
    image_ = {arena, build_image(*arena)};
  }
  FLETCH_ASSERT(image_->root->team == team && image_->root->num_units == members_.size());
  root_ = adopt_domains(hardware_, {image_, image_->root});
  DomainStore::get_or_create(*root_).on_edit = [this] {
    const std::scoped_lock guard(mutex_);
    update_leaves(*root_, image_->leaves);
  };
}

TeamTree::Image* TeamTree::build_image(std::pmr::memory_resource& arena) {
  auto* image = new (allocate_array<Image>(arena, 1))
      Image{&build_domains(hardware_.layout, members_, team_, arena), allocate_array<Leaf>(arena, members_.size())};
  std::uninitialized_value_construct_n(image->leaves, members_.size());
  update_leaves(*image->root, image->leaves);
  return image;
}

void TeamTree::update_leaves(const Domain& domain, Leaf* leaves) {
  for (const Domain* child : get_children(domain)) update_leaves(*child, leaves);
  if (domain.num_domains > 0) return;
  for (const dart_global_unit_t unit : get_units(domain)) {
    const int index = members_.rank_of(unit.id);
    if (index < 0) continue;
    Leaf& leaf = leaves[index];
    std::memcpy(leaf.tag.data(), domain.domain_tag, leaf.tag.size());
    if (leaf.cores_per_unit == 0) leaf.cores_per_unit = std::max(1, domain.num_cores / domain.num_units);
    const auto record = records_.find(unit.id);
    if (record != records_.end()) std::ranges::copy(leaf.tag, record->second.domain_tag);
  }
}

dart_unit_locality_t& TeamTree::get_unit_record(int unit, int rank) {
  const std::scoped_lock guard(mutex_);
  const auto [entry, is_new] = records_.try_emplace(unit);
  dart_unit_locality_t& record = entry->second;
  if (is_new) {
    FLETCH_ASSERT(members_.rank_of(unit) >= 0);
    const Leaf& leaf = image_->leaves[members_.rank_of(unit)];
    record.unit.id = rank;
    record.team = team_;
    record.hwinfo = make_hwinfo(hardware_, unit);
    record.hwinfo.num_cores = leaf.cores_per_unit;
    std::ranges::copy(leaf.tag, record.domain_tag);
  }
  return record;
}

}  // namespace fletch
