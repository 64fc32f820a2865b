#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>

#include "dart-base/src/datatype/datatype.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Walks the blocks of a type in order.
class BlockCursor {
 public:
  explicit BlockCursor(const Datatype& type)
      : type_(type), current_(type.is_contiguous() ? Block{0, SIZE_MAX} : type.blocks.front()) {}

  [[nodiscard]] const Block& block() const { return current_; }

  void consume(std::size_t bytes) {
    FLETCH_ASSERT(bytes <= current_.size);
    current_.offset += bytes;
    current_.size -= bytes;
    if (current_.size != 0) return;
    if (++index_ == type_.blocks.size()) {
      index_ = 0;
      pattern_start_ += type_.period;
    }
    current_ = {pattern_start_ + type_.blocks[index_].offset, type_.blocks[index_].size};
  }

 private:
  const Datatype& type_;
  Block current_;
  std::size_t index_ = 0;
  std::size_t pattern_start_ = 0;
};

/// Blocks of one size, with a constant stride in both source and target.
struct UniformBlocks {
  std::size_t count;
  std::size_t size;
  std::size_t source_stride;
  std::size_t target_stride;
};

/// The source and target types of a transfer, validated against each other.
class Layout {
 public:
  Layout(std::size_t count, dart_datatype_t source_type, dart_datatype_t target_type);

  [[nodiscard]] const std::shared_ptr<const Datatype>& source() const { return source_; }
  [[nodiscard]] const std::shared_ptr<const Datatype>& target() const { return target_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t source_extent() const { return source_extent_; }
  [[nodiscard]] std::size_t target_extent() const { return target_extent_; }
  /// Whether target blocks overlap, so that the result depends on the order of the pieces.
  [[nodiscard]] bool has_overlapping_target() const { return target_->overlaps; }

  /// Calls `visit(source_offset, target_offset, bytes)` for each piece that is contiguous on both sides, in order.
  template <typename Visit>
  void for_each_piece(Visit visit) const {
    BlockCursor source(*source_);
    BlockCursor target(*target_);
    for (std::size_t remaining_bytes = bytes_; remaining_bytes != 0;) {
      const std::size_t size = std::min({remaining_bytes, source.block().size, target.block().size});
      visit(source.block().offset, target.block().offset, size);
      source.consume(size);
      target.consume(size);
      remaining_bytes -= size;
    }
  }

  /// Empty for any other layout, and for one that is contiguous on both sides.
  [[nodiscard]] std::optional<UniformBlocks> get_uniform_blocks() const;

  void copy(void* target, const void* source) const;

 private:
  std::shared_ptr<const Datatype> source_;
  std::shared_ptr<const Datatype> target_;
  std::size_t bytes_;
  std::size_t source_extent_;
  std::size_t target_extent_;
};

}  // namespace fletch
