#pragma once

#include <algorithm>
#include <cstdint>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// One participant's links in a k-nomial tree. Participants are numbered cyclically from the root (their offset), and
/// each subtree is a range of offsets. With `radix >= count`, the root is the parent of all others.
class KnomialTree {
 public:
  struct Subtree {
    int index;     // Of its first participant, which is the child.
    int distance;  // The child's offset minus its parent's.
    int size;
  };

  KnomialTree(int count, int root, int me, int radix)
      : count_(count), me_(me), offset_(me >= root ? me - root : me - root + count), radix_(radix) {
    FLETCH_ASSERT(root >= 0 && root < count && me >= 0 && me < count && radix >= 2);
    while (span_ < count && offset_ % (span_ * radix) == 0) span_ *= radix;
  }

  [[nodiscard]] bool is_root() const { return offset_ == 0; }
  /// The number of participants in the own subtree.
  [[nodiscard]] int size() const { return static_cast<int>(std::min<std::int64_t>(span_, count_ - offset_)); }
  /// These two require `!is_root()`.
  [[nodiscard]] int get_parent_distance() const { return static_cast<int>(offset_ % (span_ * radix_)); }
  [[nodiscard]] int get_parent() const { return get_index(count_ - get_parent_distance()); }

  /// Visits the children's subtrees by ascending offset.
  template <typename Visit>
  void for_each_child(Visit visit) const {
    for (std::int64_t span = 1; span < size(); span *= radix_) visit_level(span, visit);
  }

  /// Visits the largest subtrees first, since those have the longest paths.
  template <typename Visit>
  void for_each_child_largest_first(Visit visit) const {
    for (std::int64_t span = span_; span > 1;) visit_level(span /= radix_, visit);
  }

 private:
  [[nodiscard]] int get_index(std::int64_t distance) const {
    return static_cast<int>(me_ + distance < count_ ? me_ + distance : me_ + distance - count_);
  }

  template <typename Visit>
  void visit_level(std::int64_t span, Visit& visit) const {
    for (std::int64_t distance = span; distance < std::min<std::int64_t>(span * radix_, size()); distance += span) {
      visit(Subtree{get_index(distance), static_cast<int>(distance),
                    static_cast<int>(std::min(span, size() - distance))});
    }
  }

  int count_;
  int me_;
  int offset_;
  int radix_;
  std::int64_t span_ = 1;  // The size of the own subtree in a complete tree.
};

}  // namespace fletch
