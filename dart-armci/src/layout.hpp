#pragma once

#include <armci.h>

#include <array>
#include <cstddef>

namespace fletch::armci {

/// One stride level: `count` repetitions of the next inner level. Strides are in bytes.
struct StrideLevel {
  size_t count;
  size_t src_stride;
  size_t dst_stride;
};

/// Equal-sized blocks at a constant stride: the largest shape that one runtime call transfers.
struct Plane {
  size_t block_bytes;
  StrideLevel rows;
};

/// These copy within the caller's address space.
void copy_plane(const Plane& plane, const std::byte* src, std::byte* dst);
void copy_segments(size_t segment_bytes, size_t count, void* const* src, void* const* dst);

/// The shape of a strided transfer, validated, with adjacent levels merged where possible.
class Layout {
 public:
  /// One block.
  explicit Layout(int bytes);
  /// ARMCI's description of a strided transfer.
  Layout(const int* src_stride, const int* dst_stride, const int* count, int levels);

  /// The same blocks, with no gaps on one side.
  enum class Packed { kSource, kDestination };
  Layout(Packed side, const int* stride, const int* count, int levels);

  [[nodiscard]] bool empty() const { return block_bytes_ == 0; }
  [[nodiscard]] bool is_contiguous() const { return depth_ == 0; }
  [[nodiscard]] size_t block_bytes() const { return block_bytes_; }
  /// The distance in bytes from the start of the first block to the end of the last.
  [[nodiscard]] size_t src_extent() const { return src_extent_; }
  [[nodiscard]] size_t dst_extent() const { return dst_extent_; }

  /// Throws unless each destination stride is a multiple of `alignment`, a power of two.
  void require_dst_alignment(size_t alignment) const;

  /// Calls `visit(plane, src_offset, dst_offset)` until all blocks are covered.
  template <typename Visit>
  void for_each_plane(Visit&& visit) const {
    if (depth_ <= 1) {
      visit(Plane{block_bytes_, depth_ == 1 ? levels_[0] : StrideLevel{1, block_bytes_, block_bytes_}}, size_t{0},
            size_t{0});
    } else {
      visit_level(depth_ - 1, 0, 0, visit);
    }
  }

 private:
  void initialize_block(const int* count, int levels);
  void add_level(const StrideLevel& level);
  void require_disjoint_destination() const;

  template <typename Visit>
  void visit_level(size_t index, size_t src_offset, size_t dst_offset, Visit& visit) const {
    const StrideLevel& level = levels_[index];
    if (index == 0) return visit(Plane{block_bytes_, level}, src_offset, dst_offset);
    for (size_t i = 0; i < level.count; ++i) {
      visit_level(index - 1, src_offset + i * level.src_stride, dst_offset + i * level.dst_stride, visit);
    }
  }

  size_t block_bytes_ = 0;
  size_t src_extent_ = 0;
  size_t dst_extent_ = 0;
  size_t depth_ = 0;
  std::array<StrideLevel, DART_ARMCI_MAX_STRIDE_LEVELS> levels_;
};

}  // namespace fletch::armci
