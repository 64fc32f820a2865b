#pragma once

#include <numeric>

namespace fletch {

/// The smallest value in [low, high] for which `predicate` is true. It must be monotone, and true at `high`.
template <typename Predicate>
int find_first_true(int low, int high, Predicate predicate) {
  while (low < high) {
    const int middle = std::midpoint(low, high);
    if (predicate(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace fletch
