#pragma once

#include <span>
#include <string>
#include <vector>

#include "tools/inspect/report.hpp"

namespace fletch::inspect {

/// Prefix tree of the stacks of many ranks.
class StackTree {
 public:
  struct Node {
    int frame = -1;
    UnitSet ranks = {};
    std::vector<size_t> children = {};  ///< Sorted by lowest rank.
  };

  enum class Detail {
    kProgram,  ///< From `main` to the first call into MPI or DART.
    kFull
  };

  /// `ranks` must be ascending, and equal frames must have equal indices, as after `merge_reports`.
  StackTree(std::span<const Rank> ranks, const std::vector<Frame>& frames, Detail detail);

  /// The root has no frame.
  [[nodiscard]] const Node& root() const { return nodes_.front(); }
  [[nodiscard]] const Node& node(size_t index) const { return nodes_[index]; }
  [[nodiscard]] const Frame& frame(const Node& node) const { return frames_[static_cast<size_t>(node.frame)]; }

  /// One line per frame, with a rank label and further indentation at each branch.
  [[nodiscard]] std::string to_text() const;

 private:
  void write_branch(const Node& first, const std::string& indent, std::string& text) const;

  const std::vector<Frame>& frames_;
  std::vector<Node> nodes_;
};

}  // namespace fletch::inspect
