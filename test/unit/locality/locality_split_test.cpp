#include <format>
#include <map>
#include <set>

#include "dart-base/src/locality/domain_edit.hpp"
#include "dart-base/src/locality/locality_split.hpp"
#include "test/unit/locality/expect_error.hpp"
#include "test/unit/locality/sample_jobs.hpp"

namespace fletch::test {
namespace {

std::string format_groups(const std::vector<UnitSet>& groups) {
  std::string text;
  for (const UnitSet& group : groups) text.append(text.empty() ? "" : " | ").append(group.to_string());
  return text;
}

std::string split_job(const JobHardware& job, dart_locality_scope_t scope, int groups) {
  return format_groups(split_by_locality(get_all_units(job), *build_job_tree(job), scope, groups));
}

TEST(LocalitySplit, FollowsDomainBoundaries) {
  const JobHardware job = make_job_with_unit_counts({3, 3, 2, 2, 2});
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NODE, 5), "0-2 | 3-5 | 6-7 | 8-9 | 10-11");
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NODE, 2), "0-5 | 6-11");
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NODE, 1), "0-11");
  EXPECT_EQ(split_job(make_job_with_unit_counts({8, 2}), DART_LOCALITY_SCOPE_NODE, 3), "0-3 | 4-7 | 8-9");
  EXPECT_EQ(split_job(make_job_with_unit_counts({2, 1}), DART_LOCALITY_SCOPE_NUMA, 99), "0 | 1 | 2");
}

TEST(LocalitySplit, SubdividesByAffinityNotById) {
  const JobHardware job = make_job({make_sample_node(kTwoPackagesOf4Cores, 7, "0,4,1,5,2,6,7")});
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NODE, 2), "0,2,4 | 1,3,5-6");
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_CORE, 2), "0,2,4 | 1,3,5-6");
}

TEST(LocalitySplit, UsesGlobalIdsAndKeepsMembersOutsideDomain) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({4, 4}));
  const UnitSet group = UnitSet::from_sorted(std::vector{1, 5, 6, 2'000'000'000});
  EXPECT_EQ(format_groups(split_by_locality(group, *tree, DART_LOCALITY_SCOPE_NODE, 3)), "1 | 5-6 | 2000000000");
  EXPECT_EQ(format_groups(split_by_locality(group, *tree->children[1], DART_LOCALITY_SCOPE_NODE, 2)),
            "5-6 | 1,2000000000");
  EXPECT_EQ(format_groups(split_by_locality(group, make_empty_domain(), DART_LOCALITY_SCOPE_NODE, 2)),
            "1,5 | 6,2000000000");
  EXPECT_TRUE(split_by_locality({}, *tree, DART_LOCALITY_SCOPE_NODE, 2).empty());
}

TEST(LocalitySplit, KeepsSwitchesTogether) {
  const JobHardware job = make_job_with_unit_counts({2, 2, 2, 2}, make_network({0, 1, 0, 1}));
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NETWORK, 2), "0-1,4-5 | 2-3,6-7");
  EXPECT_EQ(split_job(job, DART_LOCALITY_SCOPE_NODE, 2), "0-1,4-5 | 2-3,6-7");
  EXPECT_EQ(split_job(make_job_with_unit_counts({1, 1, 1, 1}, make_network({0, 1, 1, 2})), DART_LOCALITY_SCOPE_NODE, 2),
            "0,3 | 1-2");
  EXPECT_EQ(split_job(make_job_with_unit_counts({2, 2}), DART_LOCALITY_SCOPE_NETWORK, 2), "0-1 | 2-3");
}

TEST(LocalitySplit, KeepsUpperSwitchesTogether) {
  const NetworkMap network{{{"top", -1}, {"a", 0}, {"a0", 1}, {"b", 0}, {"b0", 3}, {"b1", 3}}, {2, 4, 5}};
  EXPECT_EQ(split_job(make_job_with_unit_counts({1, 1, 1}, network), DART_LOCALITY_SCOPE_NETWORK, 2), "0 | 1-2");
}

TEST(LocalitySplit, FollowsGroupDomains) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({4}));
  group_domains(*tree, std::vector{".0.0.0.0.0.0", ".0.0.0.0.0.3"});
  const UnitSet all = UnitSet::strided(0, 1, 4);
  EXPECT_EQ(format_groups(split_by_locality(all, *tree, DART_LOCALITY_SCOPE_GROUP, 2)), "0,3 | 1-2");
  EXPECT_EQ(format_groups(split_by_locality(all, *tree, DART_LOCALITY_SCOPE_CORE, 4)), "1 | 2 | 0 | 3");
}

TEST(LocalitySplit, RejectsZeroGroupsAndInvalidScopes) {
  EXPECT_INVALID_ARGUMENT(split_job(make_job_with_unit_counts({2}), DART_LOCALITY_SCOPE_NODE, 0));
  EXPECT_INVALID_ARGUMENT(split_job(make_job_with_unit_counts({2}), DART_LOCALITY_SCOPE_UNDEFINED, 2));
  EXPECT_INVALID_ARGUMENT(split_job(make_job_with_unit_counts({2}), static_cast<dart_locality_scope_t>(7), 2));
}

// The oracle is JobHardware::get_domain_key, which does not use the tree.
TEST(LocalitySplit, PartitionsAnyGroupAlongItsDomains) {
  std::mt19937 random(7);
  for (int round = 0; round < 150; ++round) {
    const JobHardware job = make_random_job(random);
    const OwnedTree tree = build_job_tree(job);
    const UnitSet group = make_random_subset(random, get_all_units(job));
    for (const char* name :
         {"global", "network", "node", "module", "numa", "unit", "package", "uncore", "cache", "core", "cpu"}) {
      const dart_locality_scope_t scope = parse_scope(name).value();
      const int requested_count = get_random_int(random, 1, group.size() + 1);
      const std::vector<UnitSet> groups = split_by_locality(group, *tree, scope, requested_count);
      SCOPED_TRACE(std::format("round {}, {}: {}", round, name, format_groups(groups)));
      ASSERT_EQ(std::ssize(groups), std::min(requested_count, group.size()));

      UnitSet covered;
      std::set<std::pair<int, int>> domains;
      std::set<std::pair<std::pair<int, int>, const UnitSet*>> overlaps;
      for (const UnitSet& part : groups) {
        ASSERT_TRUE(!part.empty() && UnitSet::intersect(covered, part).empty());
        covered = UnitSet::unite(covered, part);
        part.for_each(
            [&](int unit) { overlaps.emplace(*domains.insert(job.get_domain_key(unit, scope)).first, &part); });
      }
      ASSERT_EQ(covered, group);
      // Either each domain is contained in one group, or each group in one domain.
      ASSERT_EQ(overlaps.size(), std::max(domains.size(), groups.size()));
    }
  }
}

}  // namespace
}  // namespace fletch::test
