#include <bit>

#include "test/unit/topology/schedule_simulation.hpp"

namespace fletch {
namespace {

void expect_ordered_total(int count, const std::function<std::vector<Step>(int)>& make_steps) {
  std::map<int, std::vector<Step>> schedules;
  std::map<int, std::vector<int>> values;
  std::vector<int> total;
  for (int me = 0; me < count; ++me) {
    schedules[me] = make_steps(me);
    values[me] = {me};
    total.push_back(me);
  }
  for (const auto& [me, result] : simulate_schedules(schedules, values)) EXPECT_EQ(result, total) << me;
}

TEST(Schedule, RecursiveDoublingReducesInOrderInLogarithmicSteps) {
  for (unsigned count = 1; count <= 70; ++count) {
    expect_ordered_total(count, [&](int me) {
      std::vector<Step> steps = make_recursive_doubling_schedule(count, me);
      EXPECT_LE(steps.size(), std::bit_width(count) + 1);
      return steps;
    });
  }
}

TEST(Schedule, OnlyGroupLeadersCommunicateAcrossGroups) {
  for_each_seed(100, [](Random& random) {
    std::vector<int> groups(random.draw_between(1, 40));
    const std::size_t group_count = random.draw_between(1, 9);
    std::generate(groups.begin(), groups.end(), [&] { return 3 * random.draw_below(group_count); });
    std::ranges::sort(groups);
    expect_ordered_total(groups.size(), [&](int me) {
      std::vector<Step> steps = make_hierarchical_schedule(groups, me);
      const bool is_leader = me == 0 || groups[me - 1] != groups[me];
      for (const Step& step : steps) EXPECT_TRUE(is_leader || groups.at(step.peer) == groups[me]);
      return steps;
    });
  });
}

}  // namespace
}  // namespace fletch
