#include <deque>
#include <set>

#include "test/integration/runtime/teams.hpp"

namespace fletch::test {
namespace {

TEST(Teams, AnySubsetBecomesATeam) {
  Random random(2);
  for (int round = 0; round < 20; ++round) {
    const Ranks members = select_ranks([&](int) { return !random.draw_one_in(3); });
    expect_team(Team(DART_TEAM_ALL, members), members);
  }
}

TEST(Teams, AnEmptyGroupGivesTheNullTeam) { EXPECT_FALSE(Team(DART_TEAM_ALL, {}).is_member()); }

TEST(Teams, DisjointGroupsInOneCallShareAnId) {
  const Ranks members = select_ranks([](int rank) { return rank % 2 == my_rank() % 2; });
  const Team team(DART_TEAM_ALL, members);
  expect_team(team, members);
  expect_equal_on_all_units(team);
}

TEST(Teams, ANullGroupJoinsTheCallAsANonMember) {
  const Ranks members = select_ranks([](int rank) { return rank != 0; });
  const Group group(members);
  dart_team_t team = 77;
  EXPECT_OK(dart_team_create(DART_TEAM_ALL, my_rank() == 0 ? DART_GROUP_NULL : group, &team));
  expect_team(Team(team), members);
}

TEST(Teams, HalvingRecursesToSingleUnits) {
  std::deque<Team> teams;
  Ranks members = get_all_ranks();
  for (dart_team_t parent = DART_TEAM_ALL; members.size() > 1; parent = teams.back()) {
    const auto middle = members.begin() + members.size() / 2;
    members = my_rank() < *middle ? Ranks(members.begin(), middle) : Ranks(middle, members.end());
    expect_team(teams.emplace_back(parent, members), members);
  }
  while (!teams.empty()) {
    teams.pop_back();
  }
}

TEST(Teams, AChildOutlivesItsParent) {
  dart_team_t parent = DART_TEAM_NULL;
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &parent));
  const Team child = Team::clone(parent);
  EXPECT_OK(dart_team_destroy(&parent));
  expect_team(child, get_all_ranks());
}

TEST(Teams, MembersAgreeOnAnIdAfterDifferentHistories) {
  const Team self_team(DART_TEAM_ALL, {my_rank()});
  std::vector<dart_team_t> own(70 + 40 * (my_rank() % 3));
  std::set<dart_team_t> live{DART_TEAM_ALL, self_team};
  for (dart_team_t& team : own) {
    EXPECT_OK(dart_team_clone(self_team, &team));
  }
  for (size_t i = my_rank() % 2; i < own.size(); i += 2) {
    EXPECT_OK(dart_team_destroy(&own[i]));
  }
  live.insert(own.begin(), own.end());

  std::deque<Team> shared;
  for (int round = 0; round < 5; ++round) {
    expect_team(shared.emplace_back(DART_TEAM_ALL, get_all_ranks()), get_all_ranks());
    EXPECT_TRUE(live.insert(shared.back()).second);
  }
  for (dart_team_t& team : own) {
    EXPECT_OK(dart_team_destroy(&team));
  }
}

TEST(Teams, ASerialIsNotRecycledWithItsId) {
  dart_team_t id = DART_TEAM_NULL;
  uint64_t serial = 0;
  {
    const Team team = Team::clone();
    id = team;
    serial = dartx_team_serial(id);
    EXPECT_NE(serial, 0U);
    EXPECT_EQ(dartx_team_serial(id), serial);
  }
  EXPECT_EQ(dartx_team_serial(id), 0U);
  EXPECT_EQ(dartx_team_serial(DART_TEAM_NULL), 0U);
  const Team next = Team::clone();
  EXPECT_NE(dartx_team_serial(next), serial);
}

TEST(Teams, ARecycledIdHasNoStaleState) {
  Random random(3);
  for (uint64_t round = 0; round < 400; ++round) {
    const Ranks members = select_ranks([&](int) { return !random.draw_one_in(4); });
    const Team team(DART_TEAM_ALL, members);
    EXPECT_LT(team, 100) << "ids are not recycled";
    for (size_t calls = random.draw_below(3); team.is_member() && calls > 0; --calls) {
      EXPECT_EQ(allreduce_sum(team, round), round * members.size());
    }
  }
}

TEST(Teams, DestroyInvalidatesTheIdAndReleasesResources) {
  dart_team_t team = DART_TEAM_NULL;
  dart_gptr_t allocated = DART_GPTR_NULL;
  dart_gptr_t registered = DART_GPTR_NULL;
  dart_lock_t lock = DART_LOCK_NULL;
  uint64_t word = 0;
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
  EXPECT_OK(dart_team_memalloc_aligned(team, 1, kWord, &allocated));
  EXPECT_OK(dart_team_memregister(team, 1, kWord, &word, &registered));
  EXPECT_OK(dart_team_lock_init(team, &lock));
  const dart_team_t id = team;
  EXPECT_OK(dart_team_destroy(&team));
  EXPECT_EQ(team, DART_TEAM_NULL);
  EXPECT_OK(dart_team_destroy(&team));

  EXPECT_INVAL(dart_barrier(id));
  const Team successor = Team::clone();
  EXPECT_INVAL(dart_get_blocking(&word, allocated, 1, kWord, kWord));
  EXPECT_INVAL(dart_get_blocking(&word, registered, 1, kWord, kWord));
  EXPECT_INVAL(dart_lock_acquire(lock));
  EXPECT_FALSE(dart_lock_initialized(lock));
  EXPECT_OK(dart_team_lock_destroy(&lock));
  EXPECT_EQ(lock, DART_LOCK_NULL);
  expect_usable(successor);
}

TEST(Teams, TeamAllCannotBeDestroyed) {
  dart_team_t team = DART_TEAM_ALL;
  EXPECT_INVAL(dart_team_destroy(&team));
  EXPECT_EQ(team, DART_TEAM_ALL);
  expect_usable(DART_TEAM_ALL);
}

TEST(Teams, AnOutOfRangeRankTranslatesToUndefined) {
  for (const int rank : {-1, world_size(), INT_MAX}) {
    dart_global_unit_t unit = 5;
    EXPECT_INVAL(dart_team_unit_l2g(DART_TEAM_ALL, rank, &unit));
    EXPECT_EQ(unit.id, -1);
  }
}

TEST(Teams, LocalityIsFinalizedInAnyOrder) {
  const Team outer = Team::clone();
  const Team inner = Team::clone(outer);
  EXPECT_OK(dart_team_locality_init(outer));
  EXPECT_OK(dart_team_locality_init(inner));
  const bool odd = my_rank() % 2 == 1;
  EXPECT_OK(dart_team_locality_finalize(odd ? outer : inner));
  run_world_barrier();
  EXPECT_OK(dart_team_locality_finalize(odd ? inner : outer));
}

}  // namespace
}  // namespace fletch::test
