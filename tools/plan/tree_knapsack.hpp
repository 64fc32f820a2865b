#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "tools/plan/host_pool.hpp"

namespace fletch::fabric {

/// The cost of a selection, compared lexicographically; lower is better. The two penalties break ties by the available
/// hosts on (squared) and above each leaf switch that is used.
struct Objective {
  std::int64_t pair_sum = 0;
  std::int64_t leaf_penalty = 0;
  std::int64_t ancestor_penalty = 0;

  auto operator<=>(const Objective&) const = default;
  Objective operator+(const Objective& other) const {
    return {pair_sum + other.pair_sum, leaf_penalty + other.leaf_penalty, ancestor_penalty + other.ancestor_penalty};
  }
};

/// Tree knapsack that selects `requested_count` of `total_count` hosts at minimum cost. The caller builds the tree
/// bottom-up. Each subtree has a table of the minimum cost for every feasible number of hosts selected from it.
class TreeKnapsack {
 public:
  using Subtree = int;

  TreeKnapsack(int requested_count, int total_count) : requested_count_(requested_count), total_count_(total_count) {}

  Subtree add_group(int group, int size, int uplink_cost);

  /// Merges `subtrees`, which must not be empty, into one subtree.
  Subtree merge_subtrees(std::vector<Subtree> subtrees);

  /// Adds `cost` for each pair of selected hosts whose path crosses the link above `subtree`.
  void add_link(Subtree subtree, int cost);

  /// Adds `objective` once if any host is selected from `subtree`.
  void add_usage_penalty(Subtree subtree, Objective objective);

  /// For both functions, `root` must be the subtree that contains all hosts.
  [[nodiscard]] Objective get_objective(Subtree root) const { return tables_[root].at(requested_count_); }
  [[nodiscard]] Selection get_selection(Subtree root) const;

 private:
  struct Table {
    int size = 0;
    int min_count = 0;
    int max_count = 0;
    int group = -1;
    Subtree left = -1;
    Subtree right = -1;
    std::vector<Objective> objectives;

    Objective& at(int count) { return objectives[count - min_count]; }
    [[nodiscard]] const Objective& at(int count) const { return objectives[count - min_count]; }
  };

  Table& add_table(int size, Objective fill);
  Subtree merge_pair(Subtree left, Subtree right);
  static void convolve_at_convex_points(const Table& first, const Table& other, Table& merged);

  int requested_count_;
  int total_count_;
  std::vector<Table> tables_;
};

}  // namespace fletch::fabric
