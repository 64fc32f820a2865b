#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dart-base/src/group/unit_set.hpp"

namespace fletch {

/// Maps between team ranks and global ids. It stores a permutation only if the ids do not ascend with the ranks.
class RankMap {
 public:
  RankMap() = default;
  explicit RankMap(UnitSet members) : members_(std::move(members)) {}
  /// `units` are distinct global ids in rank order.
  explicit RankMap(std::span<const int> units);

  [[nodiscard]] const UnitSet& members() const { return members_; }
  [[nodiscard]] int size() const { return members_.size(); }
  [[nodiscard]] bool is_ascending() const { return !permutation_; }

  [[nodiscard]] int to_global_id(int rank) const {
    return permutation_ ? permutation_->units[rank] : members_.at(rank);
  }

  /// -1 for a unit that is not a member.
  [[nodiscard]] int rank_of(int unit) const {
    const int index = members_.rank_of(unit);
    return permutation_ && index >= 0 ? permutation_->ranks[index] : index;
  }

  /// The members of ranks `first`, `first + stride`, ..., in that order.
  [[nodiscard]] RankMap slice(int first, int stride, int count) const;

 private:
  struct Permutation {
    std::vector<int> units;  // By rank.
    std::vector<int> ranks;  // By position in members_.
  };

  UnitSet members_;
  std::shared_ptr<const Permutation> permutation_;
};

}  // namespace fletch
