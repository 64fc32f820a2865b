#include <set>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// Destroys `group` and returns its members.
Ranks extract_members(dart_group_t group) {
  Ranks members = get_group_members(group);
  EXPECT_OK(dart_group_destroy(&group));
  EXPECT_EQ(group, DART_GROUP_NULL);
  return members;
}

TEST(Groups, AddAndRemoveMatchStdSet) {
  Random random(1);
  const Group group;
  std::set<int> model;
  for (int step = 0; step < 300; ++step) {
    const int unit = static_cast<int>(random.draw_below(world_size()));
    if (random.draw_one_in(2)) {
      EXPECT_OK(dart_group_addmember(group, unit));
      model.insert(unit);
    } else {
      EXPECT_OK(dart_group_delmember(group, unit));
      model.erase(unit);
    }
    int32_t is_member = -1;
    const int other = static_cast<int>(random.draw_below(world_size()));
    EXPECT_OK(dart_group_ismember(group, other, &is_member));
    EXPECT_EQ(is_member, model.contains(other) ? 1 : 0);
    EXPECT_EQ(get_group_members(group), Ranks(model.begin(), model.end()));
  }
}

TEST(Groups, UnionAndIntersectionPreserveTheirInputs) {
  const Ranks even = select_ranks([](int rank) { return rank % 2 == 0; });
  const Group evens(even);
  const Group low(select_ranks([](int rank) { return rank < 3; }));
  dart_group_t result = DART_GROUP_NULL;
  EXPECT_OK(dart_group_union(evens, low, &result));
  EXPECT_EQ(extract_members(result), select_ranks([](int rank) { return rank % 2 == 0 || rank < 3; }));
  EXPECT_OK(dart_group_intersect(evens, low, &result));
  EXPECT_EQ(extract_members(result), select_ranks([](int rank) { return rank % 2 == 0 && rank < 3; }));
  EXPECT_OK(dart_group_intersect(evens, Group(), &result));
  EXPECT_EQ(extract_members(result), Ranks());
  EXPECT_EQ(get_group_members(evens), even);
}

TEST(Groups, CopiesAreIndependent) {
  dart_group_t original = DART_GROUP_NULL;
  dart_group_t copy = DART_GROUP_NULL;
  EXPECT_OK(dart_team_get_group(DART_TEAM_ALL, &original));
  EXPECT_OK(dart_group_clone(original, &copy));
  EXPECT_OK(dart_group_delmember(original, 0));
  EXPECT_EQ(extract_members(original), select_ranks([](int rank) { return rank > 0; }));
  EXPECT_EQ(extract_members(copy), get_all_ranks());
  EXPECT_EQ(get_team_members(DART_TEAM_ALL), get_all_ranks());
}

TEST(Groups, SplitCreatesChunksAndCountsNonemptyOnes) {
  for (const Ranks& members : {get_all_ranks(), select_ranks([](int rank) { return rank % 3 != 0; }), Ranks()}) {
    for (size_t parts = 1; parts <= members.size() + 2; ++parts) {
      std::vector<dart_group_t> groups(parts);
      size_t nonempty_count = 99;
      EXPECT_OK(dart_group_split(Group(members), parts, &nonempty_count, groups.data()));
      const size_t chunk = (members.size() + parts - 1) / parts;
      const auto get_chunk_begin = [&](size_t part) {
        return members.begin() + std::min(part * chunk, members.size());
      };
      EXPECT_EQ(nonempty_count, chunk == 0 ? 0 : (members.size() + chunk - 1) / chunk);
      for (size_t part = 0; part < parts; ++part) {
        EXPECT_EQ(extract_members(groups[part]), Ranks(get_chunk_begin(part), get_chunk_begin(part + 1)));
      }
    }
  }
}

TEST(Groups, DestroyAcceptsNull) {
  dart_group_t group = DART_GROUP_NULL;
  EXPECT_OK(dart_group_destroy(&group));
}

}  // namespace
}  // namespace fletch::test
