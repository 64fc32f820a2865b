#include "dart-base/src/topology/node_map.hpp"

#include "dart-base/src/util/assert.hpp"

namespace fletch {

NodeMap::NodeMap(std::span<const int> first_unit, int me)
    : node_of_(first_unit.size()), local_rank_(first_unit.size()) {
  std::vector<std::uint16_t> units_per_node;
  for (int unit = 0; unit < size(); ++unit) {
    const int first = first_unit[unit];
    FLETCH_ASSERT(first >= 0 && first <= unit && first_unit[first] == first);
    if (first == unit) {
      node_of_[unit] = node_count_++;
      units_per_node.push_back(0);
    } else {
      node_of_[unit] = node_of_[first];
      blocked_ = blocked_ && first_unit[unit - 1] == first;
    }
    local_rank_[unit] = units_per_node[node_of_[unit]]++;
    if (first == first_unit[me]) local_peers_.push_back(unit);
  }
  my_node_ = node_of_[me];
}

}  // namespace fletch
