#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <random>
#include <vector>

namespace fletch::armci {

/// The arguments of a strided call, with a reference implementation of their meaning.
struct Shape {
  std::vector<int> count;
  std::vector<int> src_stride;
  std::vector<int> dst_stride;

  [[nodiscard]] int levels() const { return static_cast<int>(count.size()) - 1; }

  [[nodiscard]] size_t get_extent(const std::vector<int>& stride) const {
    size_t bytes = count[0];
    for (int level = 0; level < levels(); ++level) bytes += static_cast<size_t>(count[level + 1] - 1) * stride[level];
    return bytes;
  }

  /// Calls `visit(src_index, dst_index)` for each element of `size` bytes.
  template <typename Visit>
  void for_each_element(size_t size, Visit visit) const {
    const int blocks = std::accumulate(count.begin() + 1, count.end(), 1, std::multiplies<>());
    for (int block = 0; block < blocks; ++block) {
      size_t src = 0;
      size_t dst = 0;
      for (int level = 0, rest = block; level < levels(); rest /= count[++level]) {
        src += static_cast<size_t>(rest % count[level + 1]) * src_stride[level];
        dst += static_cast<size_t>(rest % count[level + 1]) * dst_stride[level];
      }
      for (size_t i = 0; i < count[0] / size; ++i) visit(src / size + i, dst / size + i);
    }
  }
};

/// No random shape spans more elements.
constexpr size_t kMaxShapeElements = 2048;

/// Up to three levels, with and without gaps, sometimes transposed, and sometimes reading a block repeatedly.
inline Shape make_random_shape(std::mt19937& random, int element_bytes) {
  const auto random_below = [&](int limit) { return static_cast<int>(random() % limit); };
  const int levels = random_below(4);
  Shape shape{{element_bytes * (1 + random_below(20))}, std::vector<int>(levels), std::vector<int>(levels)};
  for (int level = 0; level < levels; ++level) shape.count.push_back(1 + random_below(4));

  for (std::vector<int>* stride : {&shape.src_stride, &shape.dst_stride}) {
    std::vector<int> order(levels);
    std::iota(order.begin(), order.end(), 0);
    if (random_below(4) == 0) std::shuffle(order.begin(), order.end(), random);
    int spanned = shape.count[0];
    for (const int level : order) {
      (*stride)[level] = spanned + element_bytes * random_below(2) * random_below(4);
      spanned = (*stride)[level] * shape.count[level + 1];
    }
  }
  if (levels > 0 && random_below(8) == 0) shape.src_stride[random_below(levels)] = 0;
  return shape;
}

}  // namespace fletch::armci
