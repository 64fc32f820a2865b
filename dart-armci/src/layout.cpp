#include "dart-armci/src/layout.hpp"

#include <bit>
#include <cstring>
#include <span>
#include <type_traits>

#include "dart-armci/src/error.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch::armci {
namespace {

/// Exceeds any real memory size, and is small enough that adding one more level cannot overflow.
constexpr size_t kMaxExtent = size_t{1} << 56;

size_t get_checked_stride(const int* stride, int level, const char* name) {
  require_pointer(stride, name);
  if (stride[level] < 0) fail("{}[{}]={} is negative", name, level, stride[level]);
  return static_cast<size_t>(stride[level]);
}

/// Calls `copy(bytes)`. Small sizes are passed as compile-time constants, so that memmove is inlined.
template <typename Copy>
void dispatch_block_size(size_t bytes, Copy copy) {
  switch (bytes) {
    case 4:
      return copy(std::integral_constant<size_t, 4>{});
    case 8:
      return copy(std::integral_constant<size_t, 8>{});
    case 16:
      return copy(std::integral_constant<size_t, 16>{});
    default:
      return copy(bytes);
  }
}

}  // namespace

void copy_plane(const Plane& plane, const std::byte* src, std::byte* dst) {
  dispatch_block_size(plane.block_bytes, [rows = plane.rows, src, dst](auto bytes) {
    for (size_t row = 0; row < rows.count; ++row) {
      std::memmove(dst + row * rows.dst_stride, src + row * rows.src_stride, bytes);
    }
  });
}

void copy_segments(size_t segment_bytes, size_t count, void* const* src, void* const* dst) {
  dispatch_block_size(segment_bytes, [=](auto bytes) {
    for (size_t i = 0; i < count; ++i) std::memmove(dst[i], src[i], bytes);
  });
}

Layout::Layout(int bytes)
    : block_bytes_(require_non_negative(bytes, "bytes")), src_extent_(block_bytes_), dst_extent_(block_bytes_) {}

Layout::Layout(const int* src_stride, const int* dst_stride, const int* count, int levels) {
  initialize_block(count, levels);
  for (int i = 0; i < levels && !empty(); ++i) {
    // Applications pass arbitrary strides for a level whose count is 1.
    if (count[i + 1] == 1) continue;
    add_level({static_cast<size_t>(count[i + 1]), get_checked_stride(src_stride, i, "src_stride"),
               get_checked_stride(dst_stride, i, "dst_stride")});
  }
  require_disjoint_destination();
}

Layout::Layout(Packed side, const int* stride, const int* count, int levels) {
  initialize_block(count, levels);
  for (int i = 0; i < levels && !empty(); ++i) {
    if (count[i + 1] == 1) continue;
    const auto rows = static_cast<size_t>(count[i + 1]);
    add_level(side == Packed::kSource ? StrideLevel{rows, src_extent_, get_checked_stride(stride, i, "stride")}
                                      : StrideLevel{rows, get_checked_stride(stride, i, "stride"), dst_extent_});
  }
  require_disjoint_destination();
}

void Layout::initialize_block(const int* count, int levels) {
  if (levels < 0 || levels > DART_ARMCI_MAX_STRIDE_LEVELS) {
    fail("levels={} is out of range [0, {}]", levels, DART_ARMCI_MAX_STRIDE_LEVELS);
  }
  block_bytes_ = static_cast<size_t>(*require_pointer(count, "count"));
  for (int i = 0; i <= levels; ++i) {
    if (count[i] < 0) fail("count[{}]={} is negative", i, count[i]);
    if (count[i] == 0) block_bytes_ = 0;
  }
  src_extent_ = dst_extent_ = block_bytes_;
}

void Layout::add_level(const StrideLevel& level) {
  const auto grow_extent = [&level](size_t& extent, size_t stride) {
    size_t added = 0;
    if (__builtin_mul_overflow(level.count - 1, stride, &added) || added > kMaxExtent - extent) {
      fail("count={} blocks at stride={} exceed the address space", level.count, stride);
    }
    extent += added;
  };
  grow_extent(src_extent_, level.src_stride);
  grow_extent(dst_extent_, level.dst_stride);

  if (depth_ == 0 && level.src_stride == block_bytes_ && level.dst_stride == block_bytes_) {
    block_bytes_ *= level.count;
    return;
  }
  if (depth_ > 0) {
    StrideLevel& inner = levels_[depth_ - 1];
    if (level.dst_stride != 0 && level.src_stride == inner.count * inner.src_stride &&
        level.dst_stride == inner.count * inner.dst_stride) {
      inner.count *= level.count;
      return;
    }
  }
  FLETCH_ASSERT(depth_ < levels_.size());
  levels_[depth_++] = level;
}

void Layout::require_disjoint_destination() const {
  // Levels may be in any order, as in a transpose. Each stride must cover the extent of the levels with smaller ones.
  const std::span levels(levels_.data(), depth_);
  for (const StrideLevel& level : levels) {
    size_t inner_extent = block_bytes_;
    for (const StrideLevel& other : levels) {
      if (&other != &level && other.dst_stride <= level.dst_stride)
        inner_extent += (other.count - 1) * other.dst_stride;
    }
    if (level.dst_stride < inner_extent) {
      fail("destination blocks overlap: dst_stride={} is less than the inner extent of {} bytes", level.dst_stride,
           inner_extent);
    }
  }
}

void Layout::require_dst_alignment(size_t alignment) const {
  FLETCH_ASSERT(std::has_single_bit(alignment));
  for (const StrideLevel& level : std::span(levels_.data(), depth_)) {
    if ((level.dst_stride & (alignment - 1)) != 0) {
      fail("dst_stride={} is not a multiple of the element alignment {}", level.dst_stride, alignment);
    }
  }
}

}  // namespace fletch::armci
