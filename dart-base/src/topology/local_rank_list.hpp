#pragma once

#include <vector>

namespace fletch {

/// A team's members on one node. The list allocates nothing while `rank` and `local_rank` have constant strides.
class LocalRankList {
 public:
  struct Entry {
    int rank = 0;        // In the team.
    int local_rank = 0;  // On the node.

    bool operator==(const Entry&) const = default;
  };

  void push_back(Entry entry) {
    if (size_ == 0) first_ = entry;
    if (size_ == 1) step_ = {entry.rank - first_.rank, entry.local_rank - first_.local_rank};
    if (!has_constant_stride() || entry != get_strided_entry(size_)) {
      for (int index = static_cast<int>(entries_.size()); index < size_; ++index) {
        entries_.push_back(get_strided_entry(index));
      }
      entries_.push_back(entry);
    }
    ++size_;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Entry operator[](int index) const {
    return has_constant_stride() ? get_strided_entry(index) : entries_[index];
  }
  [[nodiscard]] bool has_constant_stride() const { return entries_.empty(); }
  /// The difference between consecutive entries, if `has_constant_stride()`.
  [[nodiscard]] Entry step() const { return step_; }

 private:
  [[nodiscard]] Entry get_strided_entry(int index) const {
    return {first_.rank + index * step_.rank, first_.local_rank + index * step_.local_rank};
  }

  int size_ = 0;
  Entry first_;
  Entry step_;
  std::vector<Entry> entries_;
};

}  // namespace fletch
