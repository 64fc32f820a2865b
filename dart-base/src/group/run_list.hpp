#pragma once

#include <cstddef>
#include <vector>

namespace fletch {

/// `count` ids, `stride` apart. A run of fewer than two has stride 1, and an empty one starts at 0.
struct Run {
  int first = 0;
  int stride = 1;
  int count = 0;

  [[nodiscard]] int at(int rank) const { return first + rank * stride; }
  [[nodiscard]] int last() const { return at(count - 1); }

  [[nodiscard]] int rank_of(int unit) const {
    // Unsigned, so that ids before `first` wrap to ranks past the end.
    const unsigned distance = static_cast<unsigned>(unit) - static_cast<unsigned>(first);
    if (stride == 1) return distance < static_cast<unsigned>(count) ? static_cast<int>(distance) : -1;
    const unsigned rank = distance / static_cast<unsigned>(stride);
    const bool is_on_stride = distance % static_cast<unsigned>(stride) == 0;
    return is_on_stride && rank < static_cast<unsigned>(count) ? static_cast<int>(rank) : -1;
  }

  /// How many members are at most `unit`.
  [[nodiscard]] int count_up_to(int unit) const {
    if (count == 0 || unit < first) return 0;
    return unit >= last() ? count : (unit - first) / stride + 1;
  }

  [[nodiscard]] Run take_prefix(int length) const { return make_normalized(first, stride, length); }
  [[nodiscard]] Run drop_prefix(int length) const {
    return length < count ? make_normalized(at(length), stride, count - length) : Run{};
  }

  static Run make_normalized(int first, int stride, int count) {
    return count > 0 ? Run{first, count > 1 ? stride : 1, count} : Run{};
  }

  bool operator==(const Run&) const = default;
};

/// Ascending runs, each extended greedily from the left. That form is canonical, so equal sets have equal lists. Every
/// run but the last holds at least two ids in 12 bytes, and the last needs no allocation.
class RunList {
 public:
  RunList() = default;
  explicit RunList(Run run) : tail_(run) {}

  /// All ids of `run` must be greater than every member.
  void append(Run run);

  [[nodiscard]] int size() const { return tail_rank_ + tail_.count; }
  [[nodiscard]] std::size_t run_count() const { return closed_.size() + (tail_.count > 0 ? 1 : 0); }
  [[nodiscard]] const Run& tail() const { return tail_; }
  /// The run at `index`; an empty one past the end.
  [[nodiscard]] Run get_run(std::size_t index) const;
  [[nodiscard]] int get_first_rank(std::size_t index) const {
    return index < closed_.size() ? closed_[index].first_rank : tail_rank_;
  }
  [[nodiscard]] std::size_t find_run_index(int rank) const;
  [[nodiscard]] int rank_of(int unit) const;
  [[nodiscard]] std::size_t heap_bytes() const { return closed_.capacity() * sizeof(ClosedRun); }
  void shrink_to_fit() { closed_.shrink_to_fit(); }

  static RunList unite(const RunList& a, const RunList& b);
  static RunList intersect(const RunList& a, const RunList& b);
  static RunList subtract(const RunList& from, const std::vector<int>& ascending_units);

  bool operator==(const RunList&) const = default;

 private:
  struct ClosedRun {
    int first;
    int stride;
    int first_rank;
    bool operator==(const ClosedRun&) const = default;
  };

  std::vector<ClosedRun> closed_;
  Run tail_;
  int tail_rank_ = 0;
};

}  // namespace fletch
