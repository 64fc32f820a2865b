#include "dart-base/src/allocator/extent_allocator.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

/// Bounds the search, so that the cost of a call does not grow with the number of holes.
constexpr int kMaxHolesSearched = 32;

}  // namespace

bool ExtentAllocator::is_free(OffsetRange range) const {
  if (range.empty() || range.begin >= top_) return true;
  const auto next = by_offset_.upper_bound(range.begin);
  return next != by_offset_.begin() && std::prev(next)->first + std::prev(next)->second >= range.end;
}

std::size_t ExtentAllocator::allocate_best_fit(std::size_t size, std::size_t alignment) {
  auto hole = by_size_.lower_bound({size, 0});
  for (int tries = 1; hole != by_size_.end(); ++tries) {
    const auto [hole_size, start] = *hole;
    const std::size_t offset = round_up(start, alignment);
    if (offset + size <= start + hole_size) return allocate_from_hole(by_offset_.find(start), offset, size);
    hole = tries < kMaxHolesSearched ? std::next(hole) : by_size_.lower_bound({size + alignment - 1, 0});
  }
  return allocate_from_top(0, size, alignment);
}

std::optional<std::size_t> ExtentAllocator::allocate_from(std::size_t min_offset, std::size_t size,
                                                          std::size_t alignment) {
  FLETCH_ASSERT(size > 0 && std::has_single_bit(alignment));
  auto hole = by_offset_.upper_bound(min_offset);
  if (hole != by_offset_.begin()) --hole;
  for (int tries = 0; hole != by_offset_.end() && tries < kMaxHolesSearched; ++hole, ++tries) {
    const std::size_t offset = round_up(std::max(hole->first, min_offset), alignment);
    if (offset + size <= hole->first + hole->second) return allocate_from_hole(hole, offset, size);
  }
  return to_optional_offset(allocate_from_top(min_offset, size, alignment));
}

void ExtentAllocator::release_and_coalesce(std::size_t offset, std::size_t size) {
  std::size_t end = offset + size;
  auto next = by_offset_.lower_bound(offset);
  FLETCH_ASSERT(next == by_offset_.end() || next->first >= end);  // An overlap with a hole is a double free.
  if (next != by_offset_.end() && next->first == end) {
    end += next->second;
    next = remove_hole(next);
  }
  if (next != by_offset_.begin()) {
    const auto previous = std::prev(next);
    FLETCH_ASSERT(previous->first + previous->second <= offset);
    if (previous->first + previous->second == offset) {
      offset = previous->first;
      remove_hole(previous);
    }
  }
  if (end == top_) {
    top_ = offset;
  } else {
    add_hole(offset, end - offset);
  }
}

std::size_t ExtentAllocator::allocate_from_top(std::size_t min_offset, std::size_t size, std::size_t alignment) {
  const std::size_t offset = round_up(std::max(top_, min_offset), alignment);
  if (offset > capacity_ || size > capacity_ - offset) return kNoSpace;
  add_hole(top_, offset - top_);
  top_ = offset + size;
  return offset;
}

std::size_t ExtentAllocator::allocate_from_hole(Holes::iterator hole, std::size_t offset, std::size_t size) {
  const auto [start, hole_size] = *hole;
  FLETCH_ASSERT(start <= offset && offset + size <= start + hole_size);
  const std::size_t tail_size = start + hole_size - offset - size;
  // If the hole splits in two, allocate before changing anything.
  if (offset != start) add_hole(offset + size, tail_size);
  remove_hole(hole);
  offset != start ? add_hole(start, offset - start) : add_hole(offset + size, tail_size);
  return offset;
}

void ExtentAllocator::add_hole(std::size_t offset, std::size_t size) {
  if (size == 0) return;
  if (!spare_offset_node_) {
    Holes offsets{{0, 0}};
    decltype(by_size_) sizes{{0, 0}};
    spare_offset_node_ = offsets.extract(offsets.begin());
    spare_size_node_ = sizes.extract(sizes.begin());
  }
  spare_offset_node_.key() = offset;
  spare_offset_node_.mapped() = size;
  spare_size_node_.value() = {size, offset};
  by_offset_.insert(std::move(spare_offset_node_));
  by_size_.insert(std::move(spare_size_node_));
  FLETCH_ASSERT(by_size_.size() == by_offset_.size());
}

ExtentAllocator::Holes::iterator ExtentAllocator::remove_hole(Holes::iterator hole) {
  FLETCH_ASSERT(by_size_.contains({hole->second, hole->first}));
  spare_size_node_ = by_size_.extract({hole->second, hole->first});
  const auto next = std::next(hole);
  spare_offset_node_ = by_offset_.extract(hole);
  return next;
}

}  // namespace fletch
