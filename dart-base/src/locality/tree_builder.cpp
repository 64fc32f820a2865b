#include "dart-base/src/locality/tree_builder.hpp"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

struct PlacedUnit {
  int core;
  int unit;
  auto operator<=>(const PlacedUnit&) const = default;
};
using PlacedUnits = std::span<const PlacedUnit>;

int to_saturated_bytes(int mebibytes) {
  return mebibytes < 0 ? -1 : static_cast<int>(std::min<std::int64_t>(std::int64_t{mebibytes} << 20, INT_MAX));
}

class TreeBuilder {
 public:
  TreeBuilder(const JobLayout& layout, std::pmr::memory_resource& arena) : layout_(layout), arena_(arena) {}

  void add_nodes(Domain& root, const UnitSet& members) {
    const auto unit_placements = layout_.unit_placements();
    std::vector<int> offsets(layout_.nodes().size() + 1);
    members.for_each([&](int unit) { ++offsets[unit_placements[unit].node + 1]; });
    root.children =
        allocate_array<Domain*>(arena_, std::ranges::count_if(offsets, [](int count) { return count > 0; }));
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<PlacedUnit> by_node(members.size());
    root.unit_ids = allocate_array<dart_global_unit_t>(arena_, members.size());
    members.for_each([&](int unit) {
      by_node[offsets[unit_placements[unit].node]++] = {unit_placements[unit].core, unit};
      root.unit_ids[root.num_units++].id = unit;
    });
    for (int node = 0, start = 0; start < members.size(); start = offsets[node++]) {
      if (offsets[node] > start) add_node(root, node, std::span(by_node).subspan(start, offsets[node] - start));
    }
    update_shape_fields(root);
  }

 private:
  /// Appends a child that inherits the fields of `parent`. Unit arrays are immutable, so a child with all of the
  /// parent's units shares its array.
  Domain& add_child(Domain& parent, PlacedUnits units) {
    Domain& child = *new (allocate_array<Domain>(arena_, 1)) Domain(parent);
    child.aliases = nullptr;
    child.parent = &parent;
    child.children = nullptr;
    child.num_domains = 0;
    child.level = parent.level + 1;
    child.relative_index = parent.num_domains;
    set_child_tag(child, parent, child.relative_index);
    parent.children[parent.num_domains++] = &child;
    if (std::ssize(units) == parent.num_units) return child;

    child.num_units = static_cast<int>(units.size());
    child.unit_ids = allocate_array<dart_global_unit_t>(arena_, units.size());
    for (std::size_t index = 0; index < units.size(); ++index) child.unit_ids[index].id = units[index].unit;
    if (!std::ranges::is_sorted(units, {}, &PlacedUnit::unit)) {
      std::ranges::sort(child.unit_ids, child.unit_ids + child.num_units, {}, &dart_global_unit_t::id);
    }
    return child;
  }

  void add_node(Domain& root, int index, std::span<PlacedUnit> units) {
    const NodeInfo& info = layout_.nodes()[index];
    Domain& node = add_child(root, units);
    copy_host_name(node.host, info);
    node.scope = DART_LOCALITY_SCOPE_NODE;
    node.global_index = node.node_id = index;
    node.num_nodes = 1;
    node.num_cores = info.core_count;
    node.shared_mem_bytes = to_saturated_bytes(info.memory_mib);
    root.num_cores += info.core_count;

    if (!std::ranges::is_sorted(units)) std::ranges::sort(units);
    parts_ = layout_.get_parts(index);
    node.children = allocate_array<Domain*>(arena_, 1);
    add_part(node, 0, units);
    update_shape_fields(node);
  }

  void add_part(Domain& parent, int index, PlacedUnits units) {
    const MachinePart& part = parts_[index];
    Domain& domain = add_child(parent, units);
    domain.scope = part.scope;
    domain.global_index = part.index;
    if (part.scope != DART_LOCALITY_SCOPE_MODULE) {
      // DART specifies dividing before multiplying, although that yields 1 when units outnumber cores.
      domain.num_cores = std::max(1, parent.num_cores / parent.num_units * domain.num_units);
      domain.shared_mem_bytes = part.scope == DART_LOCALITY_SCOPE_CACHE
                                    ? part.cache_bytes
                                    : to_saturated_bytes(layout_.unit_placements()[units.front().unit].numa_mib);
    }
    if (part.scope == DART_LOCALITY_SCOPE_CORE) return;

    int child_count = 0;
    for_each_occupied_child(index, units, [&](int, PlacedUnits) { ++child_count; });
    domain.children = allocate_array<Domain*>(arena_, child_count);
    for_each_occupied_child(index, units,
                            [&](int child, PlacedUnits child_units) { add_part(domain, child, child_units); });
    FLETCH_ASSERT(domain.num_domains == child_count);
    update_shape_fields(domain);
  }

  template <typename Visit>
  void for_each_occupied_child(int index, PlacedUnits units, Visit visit) const {
    for (int child = index + 1; !units.empty(); child = parts_[child].end) {
      FLETCH_ASSERT(child < parts_[index].end);
      std::size_t count = 0;
      while (count < units.size() && units[count].core < parts_[child].end) ++count;
      if (count > 0) visit(child, units.first(count));
      units = units.subspan(count);
    }
  }

  const JobLayout& layout_;
  std::pmr::memory_resource& arena_;
  std::span<const MachinePart> parts_;
};

}  // namespace

void copy_host_name(char (&target)[DART_LOCALITY_HOST_MAX_SIZE], const NodeInfo& node) {
  target[std::string_view(node.host.data()).copy(target, sizeof target - 1)] = '\0';
}

Domain& build_domains(const JobLayout& layout, const UnitSet& members, dart_team_t team,
                      std::pmr::memory_resource& arena) {
  Domain& root = *new (allocate_array<Domain>(arena, 1)) Domain(make_empty_domain());
  root.scope = DART_LOCALITY_SCOPE_GLOBAL;
  root.team = team;
  TreeBuilder(layout, arena).add_nodes(root, members);
  return root;
}

OwnedTree adopt_domains(const JobHardware& hardware, const std::shared_ptr<Domain>& root) {
  OwnedTree tree(DomainStore::adopt(root));
  DomainStore::get_or_create(*tree).network = hardware.network;
  refresh_network_domains(*tree);
  return tree;
}

OwnedTree build_tree(const JobHardware& hardware, const UnitSet& members, dart_team_t team) {
  const auto arena = std::make_shared<DomainArena>();
  return adopt_domains(hardware, {arena, &build_domains(hardware.layout, members, team, *arena)});
}

}  // namespace fletch
