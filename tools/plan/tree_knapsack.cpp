#include "tools/plan/tree_knapsack.hpp"

#include <algorithm>
#include <limits>

#include "dart-base/src/util/assert.hpp"

namespace fletch::fabric {

TreeKnapsack::Table& TreeKnapsack::add_table(int size, Objective fill) {
  Table& table = tables_.emplace_back();
  table.size = size;
  table.min_count = std::max(0, requested_count_ - (total_count_ - size));
  table.max_count = std::min(size, requested_count_);
  FLETCH_ASSERT(table.min_count <= table.max_count);
  table.objectives.assign(table.max_count - table.min_count + 1, fill);
  return table;
}

TreeKnapsack::Subtree TreeKnapsack::add_group(int group, int size, int uplink_cost) {
  Table& table = add_table(size, {});
  table.group = group;
  for (int count = table.min_count; count <= table.max_count; ++count) {
    table.at(count).pair_sum = std::int64_t{uplink_cost} * count * (requested_count_ - 1);
  }
  return static_cast<Subtree>(tables_.size()) - 1;
}

void TreeKnapsack::add_link(Subtree subtree, int cost) {
  Table& table = tables_[subtree];
  for (int count = table.min_count; count <= table.max_count; ++count) {
    table.at(count).pair_sum += std::int64_t{cost} * count * (requested_count_ - count);
  }
}

void TreeKnapsack::add_usage_penalty(Subtree subtree, Objective objective) {
  Table& table = tables_[subtree];
  for (int count = std::max(1, table.min_count); count <= table.max_count; ++count)
    table.at(count) = table.at(count) + objective;
}

TreeKnapsack::Subtree TreeKnapsack::merge_subtrees(std::vector<Subtree> subtrees) {
  FLETCH_ASSERT(!subtrees.empty());
  // Joining in rounds of pairs keeps the tables' total size near hosts * log(subtrees).
  while (subtrees.size() > 1) {
    for (std::size_t first = 0; first < subtrees.size(); first += 2) {
      const bool is_unpaired = first + 1 == subtrees.size();
      subtrees[first / 2] = is_unpaired ? subtrees[first] : merge_pair(subtrees[first], subtrees[first + 1]);
    }
    subtrees.resize((subtrees.size() + 1) / 2);
  }
  return subtrees.front();
}

TreeKnapsack::Subtree TreeKnapsack::merge_pair(Subtree left, Subtree right) {
  Table& merged = add_table(tables_[left].size + tables_[right].size, {std::numeric_limits<std::int64_t>::max()});
  merged.left = left;
  merged.right = right;
  convolve_at_convex_points(tables_[left], tables_[right], merged);
  convolve_at_convex_points(tables_[right], tables_[left], merged);
  return static_cast<Subtree>(tables_.size()) - 1;
}

/// Min-plus convolution, restricted to the endpoints and the strictly convex points of `first`. Where both tables are
/// concave, shifting hosts in one of the two directions does not raise the cost, so an optimal split lies at such a
/// point of one table. A table has about as many of them as it has leaf switches.
void TreeKnapsack::convolve_at_convex_points(const Table& first, const Table& other, Table& merged) {
  for (int count = first.min_count; count <= first.max_count; ++count) {
    const Objective objective = first.at(count);
    const bool is_interior = count > first.min_count && count < first.max_count;
    if (is_interior && objective + objective >= first.at(count - 1) + first.at(count + 1)) continue;
    const int max_count = std::min(other.max_count, merged.max_count - count);
    for (int rest = std::max(other.min_count, merged.min_count - count); rest <= max_count; ++rest) {
      Objective& best = merged.at(count + rest);
      if (objective.pair_sum + other.at(rest).pair_sum <= best.pair_sum)
        best = std::min(best, objective + other.at(rest));
    }
  }
}

Selection TreeKnapsack::get_selection(Subtree root) const {
  FLETCH_ASSERT(tables_[root].size == total_count_);
  Selection selection;
  for (std::vector<std::pair<Subtree, int>> stack{{root, requested_count_}}; !stack.empty();) {
    const Table& table = tables_[stack.back().first];
    const int count = stack.back().second;
    stack.pop_back();
    if (count == 0) continue;
    if (table.group >= 0) {
      selection.push_back({table.group, count});
      continue;
    }
    const Table& left = tables_[table.left];
    const Table& right = tables_[table.right];
    const auto compute_split_objective = [&](int from_left) {
      return left.at(from_left) + right.at(count - from_left);
    };
    int best = std::min(left.max_count, count - right.min_count);
    for (int from_left = best - 1; from_left >= std::max(left.min_count, count - right.max_count); --from_left) {
      if (compute_split_objective(from_left) < compute_split_objective(best)) best = from_left;
    }
    stack.emplace_back(table.right, count - best);
    stack.emplace_back(table.left, best);
  }
  return selection;
}

}  // namespace fletch::fabric
