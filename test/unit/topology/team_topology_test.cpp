#include "dart-base/src/topology/team_topology.hpp"

#include "test/unit/topology/schedule_simulation.hpp"

namespace fletch {
namespace {

/// For each unit, the first unit of its node. Nodes have contiguous or interleaved unit ids.
std::vector<int> draw_nodes(Random& random) {
  std::vector<int> nodes(random.draw_between(1, 40));
  const std::size_t node_count = random.draw_between(1, 6);
  std::generate(nodes.begin(), nodes.end(), [&] { return random.draw_below(node_count); });
  if (random.draw_one_in(2)) std::ranges::sort(nodes);
  std::vector<int> first_unit(nodes.size());
  std::transform(nodes.begin(), nodes.end(), first_unit.begin(),
                 [&](int node) { return std::find(nodes.begin(), nodes.end(), node) - nodes.begin(); });
  return first_unit;
}

std::vector<int> draw_members(Random& random, int job_size) {
  std::vector<int> units(job_size);
  std::iota(units.begin(), units.end(), 0);
  shuffle_values(random, units);
  units.resize(random.draw_between(1, job_size));
  if (random.draw_one_in(2)) std::ranges::sort(units);
  return units;
}

TEST(NodeMap, NumbersNodesAndUnitsInOrder) {
  for_each_seed(200, [](Random& random) {
    const std::vector<int> first_unit = draw_nodes(random);
    const int me = static_cast<int>(random.draw_below(first_unit.size()));
    const NodeMap map(first_unit, me);
    std::vector<int> local_peers;
    int nodes = 0;
    for (int unit = 0; unit < map.size(); ++unit) {
      EXPECT_EQ(map.node_of(unit), first_unit[unit] == unit ? nodes++ : map.node_of(first_unit[unit]));
      EXPECT_EQ(map.local_rank(unit), std::count(&first_unit[0], &first_unit[unit], first_unit[unit]));
      EXPECT_EQ(map.is_local_peer(unit), first_unit[unit] == first_unit[me]);
      if (map.is_local_peer(unit)) local_peers.push_back(unit);
    }
    EXPECT_EQ(map.node_count(), nodes);
    EXPECT_EQ(map.local_peers(), local_peers);
    EXPECT_EQ(map.is_blocked(), std::ranges::is_sorted(first_unit));
  });
}

TEST(RankMap, TranslatesAndSlicesLikeAList) {
  for_each_seed(300, [](Random& random) {
    const std::vector<int> units = draw_members(random, 30);
    const int first = static_cast<int>(random.draw_below(units.size()));
    const int stride = static_cast<int>(random.draw_between(1, 3));
    std::vector<int> sliced;
    for (std::size_t rank = first; rank < units.size(); rank += stride) sliced.push_back(units[rank]);
    const RankMap rank_map = RankMap(units).slice(first, stride, sliced.size());
    ASSERT_EQ(rank_map.size(), std::ssize(sliced));
    EXPECT_EQ(rank_map.is_ascending(), std::ranges::is_sorted(sliced));
    for (int rank = 0; rank < rank_map.size(); ++rank) EXPECT_EQ(rank_map.to_global_id(rank), sliced[rank]);
    for (int unit = -1; unit <= 30; ++unit) {
      const auto found = std::find(sliced.begin(), sliced.end(), unit);
      EXPECT_EQ(rank_map.rank_of(unit), found == sliced.end() ? -1 : found - sliced.begin());
    }
  });
}

TEST(TeamTopology, LeadersReduceOverAllMembersAndReportRankOrder) {
  for_each_seed(400, [](Random& random) {
    const std::vector<int> first_unit = draw_nodes(random);
    const std::vector<int> units = draw_members(random, first_unit.size());
    const RankMap rank_map(units);
    std::vector<int> switches(first_unit.size());
    if (random.draw_one_in(2)) std::generate(switches.begin(), switches.end(), [&] { return random.draw_below(3); });

    std::map<int, std::vector<Step>> schedules;
    std::map<int, std::vector<int>> node_members;
    int ordered_count = 0;
    for (const int me : units) {
      NodeMap map(first_unit, me);
      map.set_switches(switches);
      const TeamTopology topology = TeamTopology::make_hierarchical(rank_map, map, me);
      std::vector<int> local_members;
      for (int index = 0; index < topology.local_members.size(); ++index) {
        const LocalRankList::Entry entry = topology.local_members[index];
        EXPECT_EQ(topology.index_of(entry.rank), std::ssize(local_members));
        local_members.push_back(units.at(entry.rank));
        EXPECT_EQ(local_members.back(), map.local_peers().at(entry.local_rank));
      }
      EXPECT_EQ(local_members.at(topology.my_index), me);
      EXPECT_EQ(topology.is_single_node, local_members == units);
      EXPECT_TRUE(topology.my_index == 0 || topology.steps.empty());
      ordered_count += topology.preserves_rank_order ? 1 : 0;
      if (topology.my_index != 0) continue;
      schedules[me] = topology.steps;
      node_members[me] = local_members;
    }
    for (const auto& [leader, total] : simulate_schedules(schedules, node_members)) {
      EXPECT_TRUE(std::is_permutation(total.begin(), total.end(), units.begin(), units.end())) << leader;
      EXPECT_EQ(ordered_count, total == units ? std::ssize(units) : 0);
    }
  });
}

TEST(TeamTopology, FlatTopologyPreservesRankOrder) {
  for_each_seed(50, [](Random& random) {
    const std::vector<int> units = draw_members(random, 30);
    std::map<int, std::vector<Step>> schedules;
    std::map<int, std::vector<int>> values;
    for (const int me : units) {
      schedules[me] = TeamTopology::make_flat(RankMap(units), me).steps;
      values[me] = {me};
    }
    for (const auto& [me, total] : simulate_schedules(schedules, values)) EXPECT_EQ(total, units) << me;
  });
}

}  // namespace
}  // namespace fletch
