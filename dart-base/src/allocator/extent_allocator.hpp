#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "dart-base/src/allocator/range_set.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Allocates ranges of offsets. It stores no metadata in the memory that they refer to, and never accesses it.
class ExtentAllocator {
 public:
  explicit ExtentAllocator(std::size_t capacity) : capacity_(capacity) {}
  /// Only the offsets in `free_range` start out free.
  explicit ExtentAllocator(OffsetRange free_range) : capacity_(free_range.end), top_(free_range.begin) {}

  /// Best fit among the holes, else from the top. `size` is positive and `alignment` a power of two.
  std::optional<std::size_t> allocate(std::size_t size, std::size_t alignment) {
    FLETCH_ASSERT(size > 0 && std::has_single_bit(alignment));
    const bool can_bump_top = by_size_.empty() && (top_ & (alignment - 1)) == 0 && size <= capacity_ - top_;
    return to_optional_offset(can_bump_top ? std::exchange(top_, top_ + size) : allocate_best_fit(size, alignment));
  }
  /// Allocates at `min_offset` or shortly above it, so that units whose heaps differ can converge on one offset.
  std::optional<std::size_t> allocate_from(std::size_t min_offset, std::size_t size, std::size_t alignment);
  void release(std::size_t offset, std::size_t size) {
    FLETCH_ASSERT(size > 0 && size <= top_ && offset <= top_ - size);
    if (!by_size_.empty() || offset + size != top_) return release_and_coalesce(offset, size);
    top_ = offset;
  }

  /// All offsets from this one up are free.
  [[nodiscard]] std::size_t top() const { return top_; }

  /// The whole multiples of `step` that overlap `range` and have no allocated offset outside it.
  [[nodiscard]] OffsetRange extend_over_free_space(OffsetRange range, std::size_t step) const {
    const OffsetRange outer = range.round_outward(step);
    const OffsetRange inner = range.round_inward(step);
    return {is_free({outer.begin, range.begin}) ? outer.begin : inner.begin,
            is_free({range.end, outer.end}) ? outer.end : inner.end};
  }

 private:
  using Holes = std::map<std::size_t, std::size_t>;

  // These return kNoSpace on failure: returning std::optional causes a store-forwarding stall.
  static constexpr std::size_t kNoSpace = SIZE_MAX;
  static std::optional<std::size_t> to_optional_offset(std::size_t offset) {
    return offset != kNoSpace ? std::optional(offset) : std::nullopt;
  }
  [[nodiscard]] bool is_free(OffsetRange range) const;
  std::size_t allocate_best_fit(std::size_t size, std::size_t alignment);
  void release_and_coalesce(std::size_t offset, std::size_t size);
  std::size_t allocate_from_top(std::size_t min_offset, std::size_t size, std::size_t alignment);
  std::size_t allocate_from_hole(Holes::iterator hole, std::size_t offset, std::size_t size);
  void add_hole(std::size_t offset, std::size_t size);
  Holes::iterator remove_hole(Holes::iterator hole);

  std::size_t capacity_;
  std::size_t top_ = 0;
  Holes by_offset_;  // Offset to size. No hole is adjacent to another or to the top.
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
  // The last removed hole's nodes. The next `add_hole` uses them, so it cannot fail after `remove_hole`.
  Holes::node_type spare_offset_node_;
  decltype(by_size_)::node_type spare_size_node_;
};

}  // namespace fletch
