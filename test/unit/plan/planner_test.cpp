#include "tools/plan/planner.hpp"

#include <algorithm>
#include <format>
#include <set>

#include "test/unit/fabric_formats/checks.hpp"
#include "test/unit/plan/reference_planner.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"

namespace fletch::fabric::test {
namespace {

std::vector<int> sample_available_hosts(const Fabric& fabric, RandomGenerator& generator) {
  std::vector<int> hosts = list_all_hosts(fabric);
  std::erase_if(hosts, [&](int /*host*/) { return generator.draw_int(0, 7) == 0; });
  return hosts;
}

/// Plans every possible number of hosts, and checks that each plan is valid and states its true costs.
void for_each_plan(const Fabric& fabric, const ReferencePlanner& reference, const std::vector<int>& available,
                   const std::function<void(const Plan&)>& check) {
  const SwitchTree tree(fabric);
  const Planner planner(fabric, tree, available);
  for (int requested_count = 1; requested_count <= planner.capacity() && !testing::Test::HasFailure();
       ++requested_count) {
    SCOPED_TRACE(std::format("{} of {} in\n{}", requested_count, compress_host_list(get_host_names(fabric, available)),
                             format_outline(fabric)));
    const Plan plan = planner.make_plan(requested_count);
    const std::set<int> distinct(plan.hosts.begin(), plan.hosts.end());
    ASSERT_EQ(std::ssize(distinct), requested_count);
    ASSERT_EQ(std::ssize(plan.hosts), requested_count);
    ASSERT_TRUE(std::includes(available.begin(), available.end(), distinct.begin(), distinct.end()));
    ASSERT_TRUE(reference.compute_costs(plan.hosts) == plan.costs);
    check(plan);
  }
}

int compute_leaf_penalty(const Fabric& fabric, const std::vector<int>& available, const std::vector<int>& chosen) {
  std::set<int> leaves;
  for (const int host : chosen) leaves.insert(fabric.hosts[host].uplinks.front().to);
  std::vector<int> available_counts(fabric.switches.size());
  for (const int host : available) ++available_counts[fabric.hosts[host].uplinks.front().to];
  int sum = 0;
  for (const int leaf : leaves) sum += available_counts[leaf] * available_counts[leaf];
  return sum;
}

std::string plan_host_list(const std::string& text, int requested_count) {
  const Fabric fabric = parse_fabric(text);
  const SwitchTree tree(fabric);
  return compress_host_list(
      get_host_names(fabric, Planner(fabric, tree, list_all_hosts(fabric)).make_plan(requested_count).hosts));
}

}  // namespace

TEST(Planner, IsOptimalOnRandomForests) {
  RandomGenerator generator(3);
  for (int round = 0; round < 400; ++round) {
    const Fabric fabric = make_random_fabric(
        generator, {generator.draw_int(1, 9), generator.draw_int(1, 12), round % 2 == 0 ? 1 : 7, 0, 0, round % 5 != 0});
    const ReferencePlanner reference(fabric);
    const std::vector<int> available = sample_available_hosts(fabric, generator);
    const auto choices = reference.find_optimal_selections(available);
    std::ptrdiff_t plans = 0;
    for_each_plan(fabric, reference, available, [&](const Plan& plan) {
      ++plans;
      ASSERT_TRUE(plan.optimal);
      ASSERT_TRUE(reference.compute_costs(choices[plan.hosts.size()].at(0)) == plan.costs);
      for (const std::vector<int>& equal : choices[plan.hosts.size()]) {
        ASSERT_LE(compute_leaf_penalty(fabric, available, plan.hosts), compute_leaf_penalty(fabric, available, equal));
      }
    });
    ASSERT_EQ(plans, std::ranges::count_if(choices, [](const auto& best) { return !best.empty(); }));
  }
}

TEST(Planner, IsNeverWorseThanTheFullestSwitchRule) {
  RandomGenerator generator(4);
  for (int round = 0; round < 100; ++round) {
    const Fabric fabric = make_random_fabric(
        generator, {generator.draw_int(2, 14), generator.draw_int(2, 30), round % 2 == 0 ? 1 : 7,
                    generator.draw_int(0, 8), round % 3 == 0 ? generator.draw_int(1, 40) : 0, round % 5 != 0});
    const ReferencePlanner reference(fabric);
    const std::vector<int> available = sample_available_hosts(fabric, generator);
    for_each_plan(fabric, reference, available, [&](const Plan& plan) {
      const std::vector<int> baseline =
          reference.select_by_fullest_switch(available, static_cast<int>(plan.hosts.size()));
      ASSERT_TRUE(baseline.empty() || plan.costs <= reference.compute_costs(baseline).value());
    });
  }
}

TEST(Planner, IsNearlyAlwaysOptimalOnSmallGraphs) {
  RandomGenerator generator(5);
  int plans = 0;
  int optimal = 0;
  for (int round = 0; round < 200; ++round) {
    const Fabric fabric = make_random_fabric(generator, {generator.draw_int(4, 10), 11, round % 2 == 0 ? 1 : 7,
                                                         generator.draw_int(2, 8), generator.draw_int(0, 3)});
    const ReferencePlanner reference(fabric);
    const auto choices = reference.find_optimal_selections(list_all_hosts(fabric));
    for_each_plan(fabric, reference, list_all_hosts(fabric), [&](const Plan& plan) {
      ++plans;
      optimal += reference.compute_costs(choices[plan.hosts.size()].at(0)) == plan.costs ? 1 : 0;
    });
  }
  RecordProperty("optimal", std::format("{} of {}", optimal, plans));
  EXPECT_GE(optimal, plans * 98 / 100);
}

TEST(Planner, KeepsLargeSwitchesUnused) {
  const std::string leaves =
      "SwitchName=a Nodes=a[1-8]\nSwitchName=b Nodes=b[1-8]\nSwitchName=c Nodes=c[1-4]\nSwitchName=d Nodes=d[1-3]\n";
  for (const char* roots :
       {"SwitchName=t Switches=a,b,c,d", "SwitchName=t Switches=a,b,c,d\nSwitchName=u Switches=a,b,c,d"}) {
    EXPECT_EQ(plan_host_list(leaves + roots, 1), "d1");
    EXPECT_EQ(plan_host_list(leaves + roots, 4), "c[1-4]");
    EXPECT_EQ(plan_host_list(leaves + roots, 10), "a[1-8],d[1-2]");
  }
  EXPECT_EQ(
      plan_host_list(leaves + "SwitchName=p Switches=a,c\nSwitchName=q Switches=b,d\nSwitchName=t Switches=p,q", 8),
      "b[1-8]");
}

TEST(Planner, ListsHostsOfOneSwitchContiguously) {
  EXPECT_EQ(plan_host_list(read_fixture("tree.conf"), 4), "n[1,3,2,4]");
}

TEST(Planner, HostsDoNotForward) {
  const std::string rails = "SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[3-4]";
  EXPECT_EQ(plan_host_list(rails, 3), "n[1-3]");
  EXPECT_EQ(capture_error([&] { plan_host_list(rails, 4); }), "cannot plan 4 hosts: 3 are available and connected");
  EXPECT_EQ(capture_error([&] { plan_host_list(rails, 0); }), "cannot plan 0 hosts: 3 are available and connected");
}

}  // namespace fletch::fabric::test
