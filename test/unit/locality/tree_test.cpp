#include <gtest/gtest.h>

#include <algorithm>
#include <climits>

#include "dart-base/src/locality/domain_copy.hpp"
#include "dart-base/src/locality/tree_builder.hpp"
#include "test/unit/locality/sample_jobs.hpp"
#include "test/unit/locality/tree_checks.hpp"

namespace fletch::test {
namespace {

TEST(LocalityTree, SatisfiesInvariantsForRandomTeams) {
  std::mt19937 random(8);
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    const JobHardware job = make_random_job(random);
    const UnitSet members = make_random_subset(random, get_all_units(job));
    TeamTree team(job, members, 7);
    expect_unedited_tree(team.root());
    EXPECT_EQ(team.root().num_units, members.size());
    for (Domain* domain : flatten_tree(team.root())) EXPECT_EQ(find_domain(team.root(), domain->domain_tag), domain);
    members.for_each([&](int unit) {
      const dart_unit_locality_t& record = team.get_unit_record(unit, members.rank_of(unit));
      const Domain* domain = find_domain(team.root(), record.domain_tag);
      ASSERT_NE(domain, nullptr);
      EXPECT_EQ(std::ranges::count(get_unit_ids(*domain), unit), 1);
      EXPECT_STREQ(record.hwinfo.host, domain->host);
      for (const auto& level : std::span(record.hwinfo.scopes, record.hwinfo.num_scopes)) {
        EXPECT_TRUE(level.scope == domain->scope && level.index == domain->global_index);
        domain = domain->parent;
      }
      EXPECT_EQ(domain->scope, DART_LOCALITY_SCOPE_MODULE);
      EXPECT_EQ(record.hwinfo.scopes[record.hwinfo.num_scopes].scope, DART_LOCALITY_SCOPE_UNDEFINED);
    });
  }
}

TEST(LocalityTree, Describes400NodesOf56Cores) {
  const JobHardware job =
      JobHardware::from_image(JobLayout::make_image(replicate_node(make_sample_node(kTwoPackagesOf28Cores, 56), 400)));
  TeamTree team(job, get_all_units(job), 0);
  EXPECT_EQ(team.root().num_cores, 22'400);
  EXPECT_EQ(team.root().is_symmetric, 1);
  EXPECT_EQ(find_domains_at_scope(team.root(), DART_LOCALITY_SCOPE_NUMA).size(), 800U);
  EXPECT_EQ(job.layout.get_parts(0).data(), job.layout.get_parts(399).data());

  const dart_unit_locality_t& last = team.get_unit_record(22'399, 22'399);
  EXPECT_STREQ(last.domain_tag, ".399.0.1.0.0.27.0.0");
  const dart_hwinfo_t& info = last.hwinfo;
  EXPECT_STREQ(info.host, "node399");
  EXPECT_EQ((std::vector{info.num_cores, info.num_numa, info.numa_id, info.num_sockets, info.core_id, info.cpu_id,
                         info.min_threads, info.max_threads, info.system_memory_bytes, info.numa_memory_bytes}),
            (std::vector{1, 2, 1, 2, 55, 110, 1, 2, 192 * 1024, 96 * 1024}));
  EXPECT_EQ(std::vector(info.cache_ids, info.cache_ids + 5), (std::vector{55, 55, 1, -1, -1}));
  EXPECT_EQ(info.cache_line_sizes[0], 64);
  EXPECT_EQ(find_domain(team.root(), ".0.0.0.0.0")->shared_mem_bytes, info.cache_sizes[2]);
  EXPECT_EQ(find_domain(team.root(), ".0")->shared_mem_bytes, INT_MAX);
}

TEST(LocalityTree, ReplicatesNodeWithoutCopyingParts) {
  const NodeReport node = make_sample_node(kTwoPackagesOf28Cores, 1);
  const std::vector<NodeReport> reports = replicate_node(node, 100);
  std::size_t parts = 0;
  for (const NodeReport& report : reports) parts += report.parts.capacity();
  EXPECT_EQ(parts, node.parts.size());
  EXPECT_TRUE(
      std::ranges::equal(JobHardware::from_image(JobLayout::make_image(reports)).layout.get_parts(99), node.parts));
}

TEST(LocalityTree, DividesCoresAmongUnits) {
  const JobHardware job =
      make_job({make_sample_node(kTwoPackagesOf28Cores, 4, "spread"), make_sample_node("core:2 pu:2", 5)});
  TeamTree team(job, get_all_units(job), 0);
  EXPECT_EQ(team.root().is_symmetric, 0);
  EXPECT_EQ(team.root().children[0]->is_symmetric, 1);
  EXPECT_EQ(team.get_unit_record(3, 3).hwinfo.core_id, 42);
  EXPECT_EQ(team.get_unit_record(3, 3).hwinfo.num_cores, 14);
  EXPECT_EQ(team.get_unit_record(4, 4).hwinfo.num_cores, 1);
  EXPECT_EQ(get_unit_ids(*find_domain(team.root(), team.get_unit_record(4, 4).domain_tag)), (std::vector{4, 6, 8}));
  EXPECT_EQ(team.get_unit_record(6, 6).hwinfo.cpu_id, 1);
  EXPECT_EQ(team.get_unit_record(8, 8).hwinfo.cpu_id, 0);
}

TEST(LocalityTree, RoundsCoresPerUnitDownLikeDart) {
  for (const auto& [units, cores] : {std::pair(2, 28), std::pair(30, 15), std::pair(56, 28), std::pair(112, 1)}) {
    const OwnedTree tree = build_job_tree(make_job({make_sample_node(kTwoPackagesOf28Cores, units, "spread")}));
    EXPECT_EQ(find_domain(*tree, ".0.0.0")->num_cores, cores) << units << " units";
  }
}

TEST(LocalityTree, DistinguishesNodesWithDuplicateOrTruncatedNames) {
  const std::string prefix(DART_LOCALITY_HOST_MAX_SIZE - 1, 'x');
  const OwnedTree tree = build_job_tree(
      make_job(std::vector(6, make_sample_node("pu:1", 1)), {}, {prefix + 'b', "n10", prefix + 'a', "n2", "n1", "n1"}));
  std::vector<int> order;
  for (const Domain* node : get_children(*tree)) order.push_back(node->unit_ids[0].id);
  EXPECT_EQ(order, (std::vector{4, 5, 3, 1, 2, 0}));
  EXPECT_EQ(tree->children[5]->host, prefix);
}

TEST(LocalityTree, KeepsNetworkDomainsOutsideTheChildren) {
  const JobHardware job =
      make_job(std::vector(3, make_sample_node(kTwoPackagesOf4Cores, 2)), make_network({0, 1, 1}), {"b", "c", "a"});
  const OwnedTree tree = build_job_tree(job);
  expect_unedited_tree(*tree);
  const OwnedTree copy = clone_domain(*tree);
  for (const Domain* root : {tree.get(), copy.get()}) {
    const std::vector<Domain*> switches = find_domains_at_scope(*root, DART_LOCALITY_SCOPE_NETWORK);
    ASSERT_EQ(switches.size(), 2U);
    const Domain& second = *switches[1];
    EXPECT_STREQ(second.host, "s1");
    EXPECT_EQ(get_unit_ids(second), (std::vector{2, 3, 4, 5}));
    EXPECT_TRUE(second.num_nodes == 2 && second.num_cores == 16 && second.parent == root);
    EXPECT_EQ(second.children[1], root->children[2]);
    EXPECT_EQ(find_domain(*root, second.domain_tag), &second);
    EXPECT_EQ(get_unit_ids(*find_domain(*clone_domain(second), ".2.0")), (std::vector{2, 3}));
  }
  EXPECT_EQ(find_domains_at_scope(*build_tree(job, UnitSet::strided(0, 1, 2), 1), DART_LOCALITY_SCOPE_NETWORK).size(),
            1U);
  EXPECT_TRUE(
      find_domains_at_scope(*build_job_tree(make_job_with_unit_counts({1, 1})), DART_LOCALITY_SCOPE_NETWORK).empty());
}

TEST(LocalityTree, FindsOnlyExactTags) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({1, 1}));
  for (const char* tag : {"", "0", ".2", ".0.", ".00", "..", ".-1", ".0.0.0.0.0.0.0.0.0", ".99999999999999999999"}) {
    EXPECT_EQ(find_domain(*tree, tag), nullptr) << tag;
  }
  EXPECT_EQ(find_domain(*tree->children[0], ".1"), nullptr);
}

}  // namespace
}  // namespace fletch::test
