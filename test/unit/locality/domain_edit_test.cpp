#include "dart-base/src/locality/domain_edit.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>

#include "dart-base/src/locality/domain_copy.hpp"
#include "test/unit/locality/expect_error.hpp"
#include "test/unit/locality/sample_jobs.hpp"
#include "test/unit/locality/tree_checks.hpp"

namespace fletch::test {
namespace {

using TagList = std::vector<const char*>;

TEST(DomainEdit, CloneOutlivesSource) {
  OwnedTree tree = build_job_tree(make_job_with_unit_counts({3, 5}));
  const std::string before = format_tree(*tree);
  const OwnedTree copy = clone_domain(*tree);
  const OwnedTree assigned = build_job_tree(make_job_with_unit_counts({1}));
  assign_domain(*assigned, *tree);
  tree.reset();
  for (Domain* root : {copy.get(), assigned.get()}) {
    expect_unedited_tree(*root);
    EXPECT_EQ(format_tree(*root), before);
  }
}

TEST(DomainEdit, AssignsFromDescendantAndToSubdomain) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({3, 5}));
  assign_domain(*tree->children[0], *OwnedTree(DomainStore::create()));
  expect_consistent(*tree);
  EXPECT_EQ(get_unit_ids(*tree), (std::vector{3, 4, 5, 6, 7}));
  const std::string node = format_tree(*tree->children[1]);
  assign_domain(*tree, *tree->children[1]);
  EXPECT_EQ(format_tree(*tree), node);
  expect_consistent(*tree);
}

TEST(DomainEdit, SelectAndExcludeMatchWholeComponentsAndKeepTags) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts(std::vector(12, 2)));
  exclude_domains(*tree, TagList{".1", ".77"});
  EXPECT_EQ(tree->num_domains, 11);
  select_domains(*tree, TagList{".10", ".2.0.0.0.0.1"});
  expect_consistent(*tree);
  EXPECT_EQ(get_unit_ids(*tree), (std::vector{5, 20, 21}));
  EXPECT_TRUE(tree->num_nodes == 2 && tree->num_cores == 12 && tree->is_symmetric == 0);
  EXPECT_EQ(find_domain(*tree, ".10")->relative_index, 1);

  exclude_domains(*tree, TagList{".2.0.0.0.0.1.0.0"});
  EXPECT_EQ(find_domain(*tree, ".2.0.0.0.0.1.0")->num_units, 0);
  EXPECT_EQ(tree->num_nodes, 1);
  exclude_domains(*tree, TagList{"."});
  EXPECT_TRUE(tree->num_units == 0 && tree->children == nullptr);
}

TEST(DomainEdit, GroupsAcrossNodesAndUpdatesRecords) {
  const JobHardware job = make_job_with_unit_counts({2, 2});
  TeamTree team(job, get_all_units(job), 0);
  const dart_unit_locality_t& moved = team.get_unit_record(1, 1);
  const std::string unchanged_tag = team.get_unit_record(0, 0).domain_tag;
  const Domain& group = group_domains(team.root(), TagList{".1.0.0.0.0.0.0.0", moved.domain_tag, moved.domain_tag});
  expect_consistent(team.root());
  EXPECT_STREQ(group.domain_tag, ".2");
  EXPECT_EQ(get_unit_ids(group), (std::vector{1, 2}));
  EXPECT_TRUE(group.scope == DART_LOCALITY_SCOPE_GROUP && group.num_nodes == 2);
  EXPECT_TRUE(team.root().num_nodes == 2 && team.root().num_cores == 16);
  EXPECT_STREQ(moved.domain_tag, ".2.0.0.0.0.0.0.0.0");
  EXPECT_STREQ(team.get_unit_record(2, 2).domain_tag, ".2.1.0.0.0.0.0.0.0");
  EXPECT_EQ(team.get_unit_record(0, 0).domain_tag, unchanged_tag);
}

TEST(DomainEdit, RejectedEditsLeaveTreeUnchanged) {
  const JobHardware job = make_job_with_unit_counts({2, 2}, make_network({0, 1}));
  TeamTree team(job, get_all_units(job), 0);
  Domain& root = team.root();
  const char* tag = team.get_unit_record(0, 0).domain_tag;
  while (get_error_code([&] { group_domains(root, TagList{tag}); }) == DART_OK) expect_consistent(root);
  const std::string before = format_tree(root);
  Domain& deep_domain = *find_domain(root, tag)->parent;
  const OwnedTree detached = clone_domain(*root.children[1]);

  EXPECT_INVALID_ARGUMENT(group_domains(root, TagList{tag}));
  EXPECT_INVALID_ARGUMENT(group_domains(root, TagList{}));
  EXPECT_INVALID_ARGUMENT(group_domains(root, TagList{"."}));
  EXPECT_EQ(get_error_code([&] { group_domains(root, TagList{".1", ".9"}); }), DART_ERR_NOTFOUND);
  EXPECT_INVALID_ARGUMENT(exclude_domains(root, TagList{".1", nullptr}));
  EXPECT_INVALID_ARGUMENT(select_domains(root, TagList{"node1"}));
  EXPECT_INVALID_ARGUMENT(select_domains(*get_network_domains(root)[0], TagList{".0"}));
  EXPECT_INVALID_ARGUMENT(move_subdomain(*root.children[1], deep_domain, 0));
  EXPECT_INVALID_ARGUMENT(move_subdomain(*root.children[0], deep_domain, 0));
  EXPECT_INVALID_ARGUMENT(move_subdomain(*root.children[0], root, 2));
  EXPECT_INVALID_ARGUMENT(add_subdomain(deep_domain, *detached, 0));
  EXPECT_INVALID_ARGUMENT(add_subdomain(*find_domain(root, tag), *detached, 0));
  EXPECT_INVALID_ARGUMENT(add_subdomain(*detached, root, 0));
  EXPECT_INVALID_ARGUMENT(add_subdomain(*detached, *root.children[0], 0));
  EXPECT_INVALID_ARGUMENT(assign_domain(deep_domain, *detached));
  EXPECT_INVALID_ARGUMENT(destroy_domain(root));
  EXPECT_INVALID_ARGUMENT(destroy_domain(*root.children[0]));
  EXPECT_EQ(format_tree(root), before);
  expect_consistent(root);
}

TEST(DomainEdit, AddsAndMovesBetweenTrees) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({1, 1}));
  OwnedTree other = build_job_tree(make_job_with_unit_counts({1, 1, 1, 1}));
  Domain& moved = *other->children[2];
  move_subdomain(moved, *tree, 0);
  add_subdomain(*tree, *clone_domain(*other->children[2]).release(), -1);
  expect_unedited_tree(*other);
  EXPECT_EQ(get_unit_ids(*other), (std::vector{0, 1, 3}));
  other.reset();
  expect_unedited_tree(*tree);
  EXPECT_EQ(tree->children[0], &moved);
  EXPECT_EQ(get_unit_ids(*tree), (std::vector{0, 1, 2, 3}));
}

TEST(DomainEdit, SplitsByScopeInChunks) {
  const OwnedTree tree = build_job_tree(make_job_with_unit_counts({8, 8, 2}, make_network({0, 1, 0})));
  const auto get_split_sizes = [](const Domain& source, dart_locality_scope_t scope, int count) {
    std::vector<Domain> parts(count);
    split_by_scope(source, scope, parts);
    std::vector<int> sizes;
    for (Domain& part : parts) {
      if (source.parent == nullptr) expect_consistent(part);
      sizes.push_back(part.num_units);
      destroy_domain(part);
    }
    return sizes;
  };
  EXPECT_EQ(get_split_sizes(*tree, DART_LOCALITY_SCOPE_NUMA, 4), (std::vector{8, 8, 2, 0}));
  EXPECT_EQ(get_split_sizes(*tree, DART_LOCALITY_SCOPE_NETWORK, 2), (std::vector{10, 8}));
  EXPECT_EQ(get_split_sizes(*tree, DART_LOCALITY_SCOPE_GLOBAL, 2), (std::vector{18, 0}));
  EXPECT_EQ(get_split_sizes(*get_network_domains(*tree)[0], DART_LOCALITY_SCOPE_NODE, 2), (std::vector{8, 2}));
  EXPECT_EQ(get_split_sizes(*get_network_domains(*tree)[0], DART_LOCALITY_SCOPE_NETWORK, 1), std::vector{10});
  EXPECT_EQ(get_error_code([&] { get_split_sizes(*tree, DART_LOCALITY_SCOPE_UNCORE, 2); }), DART_ERR_NOTFOUND);
}

TEST(DomainEdit, RandomEditsKeepTreeAndRecordsConsistent) {
  std::mt19937 random(9);
  for (int round = 0; round < 40 && !HasFailure(); ++round) {
    const JobHardware job = make_random_job(random);
    TeamTree team(job, get_all_units(job), 3);
    Domain& root = team.root();
    for (int step = 0; step < 8 && root.num_domains > 0; ++step) {
      std::vector<Domain*> all = flatten_tree(root);
      const auto pick_domain = [&] { return all[get_random_int(random, 1, static_cast<int>(all.size()) - 1)]; };
      const std::array picked = {pick_domain(), pick_domain(), pick_domain()};
      TagList tags;
      std::set<int> selected_units;
      for (const Domain* domain : picked) {
        tags.push_back(domain->domain_tag);
        for (const int unit : get_unit_ids(*domain)) selected_units.insert(unit);
      }
      std::map<int, std::string> old_tags;
      std::vector<int> expected = get_unit_ids(root);
      for (const int unit : expected) old_tags[unit] = team.get_unit_record(unit, unit).domain_tag;

      const int edit = get_random_int(random, 0, 9);
      if (edit < 2) {
        (edit == 0 ? select_domains : exclude_domains)(root, tags);
        std::erase_if(expected, [&](int unit) { return selected_units.contains(unit) != (edit == 0); });
      } else if (edit < 6) {
        get_error_code([&] {
          EXPECT_EQ(get_unit_ids(group_domains(root, tags)), std::vector(selected_units.begin(), selected_units.end()));
        });
      } else {
        get_error_code([&] { move_subdomain(*picked[0], *picked[1]->parent, get_random_int(random, -1, 1)); });
      }
      SCOPED_TRACE(std::format("round {}, edit {}", round, edit));
      expect_consistent(root);
      EXPECT_EQ(get_unit_ids(root), expected);
      for (const int unit : expected) {
        const std::string tag = team.get_unit_record(unit, unit).domain_tag;
        ASSERT_NE(find_domain(root, tag), nullptr);
        EXPECT_EQ(std::ranges::count(get_unit_ids(*find_domain(root, tag)), unit), 1);
        EXPECT_TRUE(edit >= 6 || selected_units.contains(unit) || tag == old_tags[unit]);
      }
    }
  }
}

}  // namespace
}  // namespace fletch::test
