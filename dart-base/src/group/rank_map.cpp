#include "dart-base/src/group/rank_map.hpp"

#include <algorithm>
#include <numeric>

namespace fletch {

RankMap::RankMap(std::span<const int> units) {
  if (std::ranges::is_sorted(units)) {
    members_ = UnitSet::from_sorted(units);
    return;
  }
  Permutation permutation{{units.begin(), units.end()}, std::vector<int>(units.size())};
  std::iota(permutation.ranks.begin(), permutation.ranks.end(), 0);
  const auto get_unit = [&](int rank) { return units[rank]; };
  std::ranges::sort(permutation.ranks, {}, get_unit);
  std::vector<int> sorted(units.size());
  std::ranges::transform(permutation.ranks, sorted.begin(), get_unit);
  members_ = UnitSet::from_sorted(sorted);
  permutation_ = std::make_shared<Permutation>(std::move(permutation));
}

RankMap RankMap::slice(int first, int stride, int count) const {
  if (is_ascending()) return RankMap(members_.slice(first, stride, count));
  std::vector<int> units(count);
  for (int index = 0; index < count; ++index) units[index] = to_global_id(first + index * stride);
  return RankMap(units);
}

}  // namespace fletch
