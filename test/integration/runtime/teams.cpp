#include <algorithm>

#include "test/integration/runtime/teams.hpp"

namespace fletch::test {
namespace {

int find_index(const Ranks& members, int unit) {
  const auto found = std::ranges::find(members, unit);
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

void expect_translations(dart_team_t team, const Ranks& members) {
  EXPECT_EQ(get_team_members(team), members);
  EXPECT_EQ(get_team_rank(team), find_index(members, my_rank()));
  for (const int unit : get_all_ranks()) {
    dart_team_unit_t rank = 99;
    EXPECT_OK(dart_team_unit_g2l(team, unit, &rank));
    EXPECT_EQ(rank.id, find_index(members, unit));
  }
  dart_group_t group = DART_GROUP_NULL;
  EXPECT_OK(dart_team_get_group(team, &group));
  EXPECT_EQ(get_group_members(group), select_ranks([&](int unit) { return find_index(members, unit) >= 0; }));
  EXPECT_OK(dart_group_destroy(&group));
}

}  // namespace

void expect_team(dart_team_t team, const Ranks& members) {
  const bool is_member = find_index(members, my_rank()) >= 0;
  EXPECT_EQ(team != DART_TEAM_NULL, is_member);
  if (team == DART_TEAM_NULL || !is_member) {
    return;
  }
  expect_translations(team, members);

  const int me = my_rank();
  const int id = team;
  Ranks gathered(get_team_size(team));
  EXPECT_OK(dart_allgather(&me, gathered.data(), 1, kInt, team));
  EXPECT_EQ(gathered, members);
  EXPECT_OK(dart_allgather(&id, gathered.data(), 1, kInt, team));
  EXPECT_EQ(gathered, Ranks(members.size(), id));
}

}  // namespace fletch::test
