#include "dart-base/src/topology/node_tree.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <ranges>
#include <utility>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

struct NodeTreeBuilder {
  std::span<const HardwarePath> paths;
  int me;
  std::size_t radix;
  NodeTree tree = {};

  /// Links `members`, which agree on the levels above `level`, below the first of them. Sorts them in depth-first
  /// order.
  void link_domain(std::span<int> members, std::size_t level) {
    if (level == std::tuple_size_v<HardwarePath>) return link_leaders({members.begin(), members.end()});
    std::vector<int> leaders;
    for (std::span<int> rest = members; !rest.empty();) {
      const int domain = paths[rest[0]][level];
      const auto others = std::ranges::stable_partition(rest, [&](int index) { return paths[index][level] == domain; });
      leaders.push_back(rest[0]);
      link_domain({rest.begin(), others.begin()}, level + 1);
      rest = others;
    }
    link_leaders(std::move(leaders));
  }

  void link_leaders(std::vector<int> leaders) {
    while (leaders.size() > 1) {
      const std::size_t group_size = divide_up(leaders.size(), divide_up(leaders.size(), radix));
      for (std::size_t index = 0; index < leaders.size(); ++index) {
        const int first = leaders[index - index % group_size];
        if (first == leaders[index]) continue;
        if (leaders[index] == me) tree.parent = first;
        if (first == me) tree.children.push_back(leaders[index]);
      }
      leaders = leaders | std::views::stride(group_size) | std::ranges::to<std::vector>();
    }
  }
};

HardwarePath find_hardware_path(std::span<const MachinePart> parts, const UnitPlacement& placement) {
  HardwarePath path{};
  const int core = placement.first_usable_core >= 0 ? placement.first_usable_core : placement.core;
  for (int index = core; index > 0; index = parts[index].parent) {
    if (parts[index].scope == DART_LOCALITY_SCOPE_PACKAGE) path[0] = index;
    if (parts[index].scope == DART_LOCALITY_SCOPE_NUMA) path[1] = index;
    if (parts[index].cache_level == 3) path[2] = index;
  }
  return path;
}

}  // namespace

std::vector<HardwarePath> find_hardware_paths(const JobLayout& layout, std::span<const int> units) {
  std::vector<HardwarePath> paths;
  for (const int unit : units) {
    const UnitPlacement& placement = layout.unit_placements()[unit];
    paths.push_back(find_hardware_path(layout.get_parts(placement.node), placement));
  }
  return paths;
}

NodeTree NodeTree::make_star(int member_count, int me) {
  if (me != 0) return {.parent = 0, .children = {}};
  return {.children = std::views::iota(1, member_count) | std::ranges::to<std::vector>()};
}

NodeTree NodeTree::make_hierarchical(std::span<const HardwarePath> paths, int me, int radix) {
  FLETCH_ASSERT(me >= 0 && me < std::ssize(paths) && radix >= 2);
  std::vector<int> members(paths.size());
  std::ranges::iota(members, 0);
  NodeTreeBuilder builder{paths, me, static_cast<std::size_t>(radix)};
  builder.link_domain(members, 0);
  builder.tree.preserves_order = std::ranges::is_sorted(members);
  return std::move(builder.tree);
}

}  // namespace fletch
