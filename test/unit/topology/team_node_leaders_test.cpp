#include "dart-base/src/topology/node_leaders.hpp"

#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(NodeLeaders, OrderRanksBySwitchThenNodeThenRank) {
  for_each_seed(200, [](Random& random) {
    const int units_per_node = static_cast<int>(random.draw_between(1, 4));
    const int node_count = static_cast<int>(random.draw_between(1, 6));
    std::vector<int> first_units;
    std::vector<int> units;
    for (int unit = 0; unit < units_per_node * node_count; ++unit) {
      first_units.push_back(unit - unit % units_per_node);
      if (unit == 0 || !random.draw_one_in(4)) units.push_back(unit);
    }
    if (random.draw_one_in(2)) shuffle_values(random, units);
    NodeMap node_map(first_units, 0);
    std::vector<int> switches(node_count);
    std::ranges::generate(switches, [&] { return random.draw_one_in(4) ? 1 : 0; });
    node_map.set_switches(switches);

    const auto get_node = [&](int rank) { return units[rank] / units_per_node; };
    std::vector<int> expected(units.size());
    std::ranges::iota(expected, 0);
    const std::vector<int> ranks = expected;
    const auto get_leader = [&](int rank) { return *std::ranges::find(ranks, get_node(rank), get_node); };
    std::ranges::stable_sort(expected, {},
                             [&](int rank) { return std::pair(switches[get_node(rank)], get_leader(rank)); });

    const NodeLeaders leaders(RankMap{std::span<const int>(units)}, node_map);
    EXPECT_EQ(leaders.preserves_rank_order(), expected == ranks);
    EXPECT_EQ(leaders.get_first_position(leaders.node_count()), std::ssize(units));
    for (const int position : ranks) {
      const int rank = expected[position];
      EXPECT_EQ(leaders.get_rank(position), rank);
      EXPECT_EQ(leaders.get_leader_rank(leaders.find_node_index(get_node(rank))), get_leader(rank));
    }
  });
}

}  // namespace
}  // namespace fletch
