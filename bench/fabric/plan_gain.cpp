// fabric-plan-gain FILE...: the planner's costs against those of the fullest-switch rule, on an idle fabric and on one
// with a random third of its hosts busy. Fails if a plan is ever worse.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <print>
#include <random>

#include "test/unit/plan/reference_planner.hpp"
#include "tools/fabric_formats/load.hpp"
#include "tools/plan/planner.hpp"

namespace fletch::fabric {
namespace {

/// Tries every size up to 100, and then steps of 5% up to 2,000. Returns how many plans were worse.
int report_gain(const Fabric& fabric, const test::ReferencePlanner& reference, const std::vector<int>& available,
                const char* load_name) {
  const SwitchTree tree(fabric);
  const Planner planner(fabric, tree, available);
  int sizes = 0;
  int better = 0;
  int lower_max_cost = 0;
  int worse = 0;
  double total_gain = 0;
  double best_gain = 0;
  for (int requested_count = 2; requested_count <= std::min(planner.capacity(), 2000);
       requested_count += requested_count < 100 ? 1 : requested_count / 20) {
    const std::vector<int> baseline_hosts = reference.select_by_fullest_switch(available, requested_count);
    if (baseline_hosts.empty()) continue;
    const PairCosts baseline = reference.compute_costs(baseline_hosts).value();
    const PairCosts planned = reference.compute_costs(planner.make_plan(requested_count).hosts).value();
    const double gain = 100 * (1 - static_cast<double>(planned.sum) / static_cast<double>(baseline.sum));
    ++sizes;
    better += planned < baseline ? 1 : 0;
    lower_max_cost += planned.max_cost < baseline.max_cost ? 1 : 0;
    worse += planned > baseline ? 1 : 0;
    total_gain += gain;
    best_gain = std::max(best_gain, gain);
  }
  std::println(
      "  {}: {:3} sizes, {:3} better, {:3} by the largest cost, {} worse; sum lower by {:.1f}%, at most {:.1f}%",
      load_name, sizes, better, lower_max_cost, worse, total_gain / std::max(sizes, 1), best_gain);
  return worse;
}

int report_gains(const char* path) {
  const Fabric fabric = load_fabric(path);
  const test::ReferencePlanner reference(fabric);
  std::println("{}", path);
  std::vector<int> available = test::list_all_hosts(fabric);
  const int worse = report_gain(fabric, reference, available, "idle");
  std::mt19937 engine(1);
  std::erase_if(available, [&](int /*host*/) { return engine() % 3 == 0; });
  return worse + report_gain(fabric, reference, available, "busy");
}

}  // namespace
}  // namespace fletch::fabric

int main(int argc, char** argv) {
  try {
    int worse = 0;
    for (int file = 1; file < argc; ++file) worse += fletch::fabric::report_gains(argv[file]);
    return worse == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}
