#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "dart-base/src/topology/knomial_tree.hpp"
#include "dart-base/src/topology/team_topology.hpp"

namespace fletch {

/// The leaders of a multi-node team, for trees with any root. Its size grows with the job, so only leaders make one, at
/// their first rooted call.
class LeaderTable {
 public:
  LeaderTable(const RankMap& order, const NodeMap& node_map)
      : node_map_(node_map), units_(find_node_leaders(order, node_map)), indices_by_node_(units_.size()) {
    std::ranges::iota(indices_by_node_, 0);
    std::ranges::sort(indices_by_node_, {}, [&](int index) { return get_node(index); });
    const auto get_switch = [&](int index) { return node_map.switch_of(get_node(index)); };
    for (int index = 0; index < std::ssize(units_); ++index) {
      if (index == 0 || get_switch(index) != get_switch(index - 1)) group_starts_.push_back(index);
    }
    group_starts_.push_back(static_cast<int>(units_.size()));
  }

  [[nodiscard]] int get_unit(int index) const { return units_[index]; }
  // A group is the range of indices under one leaf switch.
  [[nodiscard]] int get_group_count() const { return static_cast<int>(group_starts_.size()) - 1; }
  [[nodiscard]] int get_group_start(int group) const { return group_starts_[group]; }
  [[nodiscard]] int find_group(int index) const {
    return static_cast<int>(std::ranges::upper_bound(group_starts_, index) - group_starts_.begin()) - 1;
  }
  /// The index of the leader on the node of `member`, a global id.
  [[nodiscard]] int find_index(int member) const {
    return *std::ranges::lower_bound(indices_by_node_, node_map_.node_of(member), {},
                                     [&](int index) { return get_node(index); });
  }

 private:
  [[nodiscard]] int get_node(int index) const { return node_map_.node_of(units_[index]); }

  const NodeMap& node_map_;
  std::vector<int> units_;
  std::vector<int> indices_by_node_;
  std::vector<int> group_starts_;
};

/// One leader's links, as global ids, in a k-nomial tree under each leaf switch and another among those trees' roots.
/// Data therefore enters or leaves each leaf switch's group once.
class LeaderTree {
 public:
  /// The root is the leader on the node of `root_unit`.
  LeaderTree(const LeaderTable& leaders, int root_unit, int me, int radix)
      : leaders_(leaders),
        root_(leaders.find_index(root_unit)),
        root_group_(leaders.find_group(root_)),
        index_(leaders.find_index(me)),
        group_(leaders.find_group(index_)),
        start_(leaders.get_group_start(group_)),
        among_groups_(leaders.get_group_count(), root_group_, group_, radix),
        within_group_(leaders.get_group_start(group_ + 1) - start_, get_head(group_) - start_, index_ - start_, radix) {
  }

  [[nodiscard]] bool is_root() const { return index_ == root_; }
  /// Requires `!is_root()`.
  [[nodiscard]] int get_parent() const {
    return leaders_.get_unit(within_group_.is_root() ? get_head(among_groups_.get_parent())
                                                     : start_ + within_group_.get_parent());
  }

  /// Visits the nearest children first.
  template <typename Visit>
  void for_each_child(Visit visit) const {
    within_group_.for_each_child([&](KnomialTree::Subtree child) { visit(leaders_.get_unit(start_ + child.index)); });
    if (!within_group_.is_root()) return;
    among_groups_.for_each_child([&](KnomialTree::Subtree child) { visit(leaders_.get_unit(get_head(child.index))); });
  }

  template <typename Visit>
  void for_each_child_largest_first(Visit visit) const {
    if (within_group_.is_root()) {
      among_groups_.for_each_child_largest_first(
          [&](KnomialTree::Subtree child) { visit(leaders_.get_unit(get_head(child.index))); });
    }
    within_group_.for_each_child_largest_first(
        [&](KnomialTree::Subtree child) { visit(leaders_.get_unit(start_ + child.index)); });
  }

 private:
  /// The index of the root of a group's tree.
  [[nodiscard]] int get_head(int group) const { return group == root_group_ ? root_ : leaders_.get_group_start(group); }

  const LeaderTable& leaders_;
  int root_;
  int root_group_;
  int index_;
  int group_;
  int start_;
  KnomialTree among_groups_;
  KnomialTree within_group_;
};

}  // namespace fletch
