#pragma once

#include <climits>
#include <cstdint>
#include <optional>

#include "dart-base/src/group/run_list.hpp"

namespace fletch {

/// Detects regular splits by color and key in constant space, so that large teams need not gather every pair. Each
/// member records which formulas fit its own color and key, and `merge` keeps those that fit all.
///
/// Colors may be constant, `rank / n` or `rank % n`. Keys may be constant, the rank, or the other grid coordinate.
class SplitPattern {
 public:
  SplitPattern(int rank, int color, int key);

  /// Commutative and associative.
  void merge(const SplitPattern& other);

  /// After merging all `size` members: the ranks in the team of `rank`, in key order. The result is nullopt, on all
  /// members alike, if the split is irregular.
  [[nodiscard]] std::optional<Run> find_team_ranks(int rank, int size) const;

 private:
  /// The interval of values that a formula's parameter n can still have.
  struct Candidates {
    std::int32_t min = INT_MIN;
    std::int32_t max = INT_MAX;

    static Candidates none() { return {INT_MAX, INT_MIN}; }
    /// The n >= 1 with `n * factor == product`.
    static Candidates solve(std::int64_t factor, std::int64_t product);
    void intersect(const Candidates& other);
    [[nodiscard]] bool has_value() const { return min <= max; }
  };

  [[nodiscard]] bool are_keys_in_rank_order() const;

  Candidates color_;        // color == n
  Candidates block_;        // color == rank / n
  std::int32_t period_;     // color == rank % n needs n to divide this,
  std::int32_t max_color_;  // and to exceed this.
  Candidates key_;          // key == n
  Candidates key_shift_;    // key == rank + n
  Candidates row_width_;    // rank == color * n + key
  Candidates column_step_;  // rank == key * n + color
};

}  // namespace fletch
