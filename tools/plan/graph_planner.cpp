#include "tools/plan/graph_planner.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "dart-base/src/util/assert.hpp"
#include "tools/plan/group_costs.hpp"

namespace fletch::fabric {
namespace {

class GraphSearch {
 public:
  GraphSearch(const Fabric& fabric, const HostPool& pool, int requested_count)
      : fabric_(fabric),
        pool_(pool),
        requested_count_(requested_count),
        group_count_(static_cast<int>(pool.groups.size())),
        costs_(fabric, pool) {
    constexpr std::int64_t kMinWork = 8'000'000;
    constexpr std::int64_t kMaxWork = 150'000'000;
    constexpr std::int64_t kWorkPerHost = 1500;
    budget_ = std::clamp(kWorkPerHost * std::ssize(fabric.hosts), kMinWork, kMaxWork);
  }

  Candidate run(const Selection& start) {
    std::vector<int> seeds(fabric_.switches.size());
    std::ranges::iota(seeds, 0);
    const auto first_fit = std::ranges::find_if(
        seeds, [&](int switch_index) { return pool_.available_counts[switch_index] >= requested_count_; });
    const int fitting = first_fit == seeds.end() ? -1 : *first_fit;
    std::ranges::stable_sort(seeds,
                             [&](int a, int b) { return pool_.available_counts[a] > pool_.available_counts[b]; });

    update_best(start);
    update_best(costs_.select_nearest(fitting >= 0 ? fitting : seeds.front(), requested_count_));
    budget_ += costs_.work();
    update_best(improve_selection(best_.selection));
    update_best(improve_selection(start));
    std::vector<bool> grown(group_count_);
    for (auto seed = seeds.begin(); seed != seeds.end() && has_budget(); ++seed) {
      update_best(improve_selection(costs_.select_nearest(*seed, requested_count_)));
      for (const int group : pool_.groups_by_switch[*seed]) {
        if (!grown[group] && has_budget()) update_best(improve_selection(grow_selection(group)));
        grown[group] = true;
      }
    }
    return best_;
  }

 private:
  /// For each group, its costs to the selected hosts: the sum, the maximum (and its group) and the second highest.
  struct CostsToSelection {
    explicit CostsToSelection(int groups)
        : sum(groups), max_cost(groups), max_cost_group(groups, -1), second_max_cost(groups) {}

    std::vector<std::int64_t> sum;
    std::vector<int> max_cost;
    std::vector<int> max_cost_group;
    std::vector<int> second_max_cost;
  };

  [[nodiscard]] bool has_budget() const { return costs_.work() < budget_; }

  void accumulate_costs(CostsToSelection& to_selection, SelectedGroup selected) {
    const std::span<const int> row = costs_.get_row(selected.group);
    for (int group = 0; group < group_count_; ++group) {
      to_selection.sum[group] += std::int64_t{row[group]} * selected.count;
      to_selection.second_max_cost[group] =
          std::max(to_selection.second_max_cost[group], std::min(to_selection.max_cost[group], row[group]));
      if (row[group] > to_selection.max_cost[group]) {
        to_selection.max_cost[group] = row[group];
        to_selection.max_cost_group[group] = selected.group;
      }
    }
  }

  /// Greedy construction from group `seed`: repeatedly adds the group that raises the maximum pair cost least, with
  /// ties going to the lowest added cost per host. Empty if the budget or the reachable hosts run out.
  Selection grow_selection(int seed) {
    Selection selection;
    CostsToSelection to_selection(group_count_);
    std::vector<bool> taken(group_count_);
    int max_cost = 0;
    for (int next = seed, remaining_count = requested_count_; has_budget();) {
      selection.push_back({next, std::min(remaining_count, pool_.groups[next].size())});
      remaining_count -= selection.back().count;
      if (remaining_count == 0) return selection;
      taken[next] = true;
      accumulate_costs(to_selection, selection.back());
      std::pair<int, std::int64_t> best{kUnreachable, 0};
      for (int group = 0; group < group_count_; ++group) {
        const std::int64_t peer_count = std::min(remaining_count, pool_.groups[group].size()) - 1;
        const std::pair sort_key(std::max(max_cost, to_selection.max_cost[group]),
                                 2 * to_selection.sum[group] -
                                     peer_count * (to_selection.max_cost[group] - costs_.get_intra_group_cost(group)));
        if (!taken[group] && sort_key < best) std::tie(best, next) = std::pair(sort_key, group);
      }
      if (best.first == kUnreachable) break;
      max_cost = best.first;
    }
    return {};
  }

  /// Local search: moves hosts between groups while that lowers the cost sum without raising the maximum pair cost.
  Selection improve_selection(Selection selection) {
    while (!selection.empty() && has_budget() && make_best_move(selection)) {
    }
    return selection;
  }

  bool make_best_move(Selection& selection) {
    CostsToSelection to_selection(group_count_);
    std::vector<int> unselected_counts(group_count_);
    for (int group = 0; group < group_count_; ++group) unselected_counts[group] = pool_.groups[group].size();
    for (const SelectedGroup selected : selection) {
      if (!has_budget()) return false;
      accumulate_costs(to_selection, selected);
      unselected_counts[selected.group] -= selected.count;
    }
    const int current_max_cost = costs_.compute_pair_costs(selection).max_cost;

    std::int64_t best_change = 0;
    SelectedGroup* source = nullptr;
    SelectedGroup target{};
    for (SelectedGroup& from : selection) {
      const std::span<const int> row = costs_.get_row(from.group);
      const int source_intra_cost = costs_.get_intra_group_cost(from.group);
      for (int to = 0; to < group_count_; ++to) {
        // The sum is concave in the number moved, so moving as many as possible is best.
        const std::int64_t moved = std::min(from.count, unselected_counts[to]);
        if (moved == 0 || to == from.group) continue;
        const bool removes_max_cost_group = moved == from.count && to_selection.max_cost_group[to] == from.group;
        if ((removes_max_cost_group ? to_selection.second_max_cost[to] : to_selection.max_cost[to]) > current_max_cost)
          continue;
        if (moved > 1 && costs_.get_intra_group_cost(to) > current_max_cost) continue;
        const std::int64_t change =
            moved *
            (2 * (to_selection.sum[to] - to_selection.sum[from.group]) - costs_.get_intra_group_cost(to) +
             source_intra_cost +
             moved * (std::int64_t{source_intra_cost} + costs_.get_intra_group_cost(to) - 2 * std::int64_t{row[to]}));
        if (change >= best_change) continue;
        best_change = change;
        source = &from;
        target = {to, static_cast<int>(moved)};
      }
    }
    if (source == nullptr) return false;
    source->count -= target.count;
    target.count += pool_.groups[target.group].size() - unselected_counts[target.group];
    FLETCH_ASSERT(source->count >= 0 && target.count <= pool_.groups[target.group].size());
    std::erase_if(selection,
                  [&](SelectedGroup selected) { return selected.count == 0 || selected.group == target.group; });
    selection.push_back(target);
    return true;
  }

  /// Sums the squared available host count of each leaf switch in `selection`. Minimizing it keeps large switches
  /// unused.
  [[nodiscard]] std::int64_t compute_leaf_penalty(const Selection& selection) const {
    std::vector<int> leaves;
    for (const SelectedGroup selected : selection) {
      for (const Link uplink : pool_.groups[selected.group].uplinks) leaves.push_back(uplink.to);
    }
    std::ranges::sort(leaves);
    leaves.erase(std::unique(leaves.begin(), leaves.end()), leaves.end());
    std::int64_t penalty = 0;
    for (const int leaf : leaves) penalty += std::int64_t{pool_.available_counts[leaf]} * pool_.available_counts[leaf];
    return penalty;
  }

  void update_best(const Selection& selection) {
    if (selection.empty()) return;
    const PairCosts costs = costs_.compute_pair_costs(selection);
    const bool better =
        best_.selection.empty() || costs < best_.costs ||
        (costs == best_.costs && compute_leaf_penalty(selection) < compute_leaf_penalty(best_.selection));
    if (better) best_ = {selection, costs};
  }

  const Fabric& fabric_;
  const HostPool& pool_;
  int requested_count_;
  int group_count_;
  GroupCosts costs_;
  std::int64_t budget_;
  Candidate best_;
};

}  // namespace

Candidate plan_on_graph(const Fabric& fabric, const HostPool& pool, int requested_count, const Selection& start) {
  return GraphSearch(fabric, pool, requested_count).run(start);
}

}  // namespace fletch::fabric
