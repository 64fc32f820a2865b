#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// The range that one team member contributes to a segment.
struct Extent {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  bool operator==(const Extent&) const = default;
};

/// Each member's extent, by team rank, in at most 16 bytes per member. Equal extents of consecutive ranks are
/// run-length encoded.
class ExtentTable {
 public:
  ExtentTable() = default;
  explicit ExtentTable(Extent common) : common_(common) {}
  explicit ExtentTable(std::span<const Extent> extents);

  [[nodiscard]] bool is_symmetric() const { return extents_.empty(); }

  [[nodiscard]] Extent at(int rank) const {
    if (is_symmetric()) return common_;
    FLETCH_ASSERT(rank >= 0 && rank < (run_ends_.empty() ? std::ssize(extents_) : run_ends_.back()));
    if (run_ends_.empty()) return extents_[rank];
    return extents_[std::ranges::upper_bound(run_ends_, rank) - run_ends_.begin()];
  }

 private:
  Extent common_;
  std::vector<Extent> extents_;  // One for each run, or for each rank.
  std::vector<int> run_ends_;    // Empty unless runs save space.
};

}  // namespace fletch
