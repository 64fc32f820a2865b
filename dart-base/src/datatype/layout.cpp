#include "dart-base/src/datatype/layout.hpp"

#include <span>
#include <type_traits>

#include "dart-base/src/util/copy.hpp"

namespace fletch {
namespace {

/// Calls `copy` with `size`, as a constant if it is a common one: that turns each copy into plain moves.
template <typename Copy>
void dispatch_block_size(std::size_t size, Copy copy) {
  switch (size) {
    case 1:
      return copy(std::integral_constant<std::size_t, 1>());
    case 4:
      return copy(std::integral_constant<std::size_t, 4>());
    case 8:
      return copy(std::integral_constant<std::size_t, 8>());
    case 16:
      return copy(std::integral_constant<std::size_t, 16>());
    default:
      return copy(size);
  }
}

void copy_uniform_blocks(std::byte* to, const std::byte* from, UniformBlocks uniform) {
  dispatch_block_size(uniform.size, [=](auto size) {
#pragma GCC unroll 4
    for (std::size_t block = 0; block < uniform.count; ++block) {
      copy_bytes(to + block * uniform.target_stride, from + block * uniform.source_stride, size);
    }
  });
}

/// Calls `copy(offset, packed_offset, size)` for the blocks of `type` that hold `bytes`.
template <typename Copy>
void for_each_packed_block(const Datatype& type, std::size_t bytes, Copy copy) {
  const auto walk = [copy, bytes, blocks = std::span(type.blocks), period = type.period](auto get_size) {
    for (std::size_t start = 0, packed = 0; packed != bytes; start += period) {
#pragma GCC unroll 4
      for (const Block& block : blocks) {
        const std::size_t size = get_size(block);
        copy(start + block.offset, packed, size);
        packed += size;
      }
    }
  };
  if (!type.has_uniform_block_size) return walk([](const Block& block) { return block.size; });
  dispatch_block_size(type.blocks.front().size, [&](auto size) { walk([size](const Block&) { return size; }); });
}

/// Whether `type` has blocks of `size` bytes with a constant stride, starting at offset 0.
bool has_uniform_blocks(const Datatype& type, std::size_t size) {
  return type.is_contiguous() || (type.blocks.size() == 1 && type.blocks[0].offset == 0 && type.blocks[0].size == size);
}

}  // namespace

Layout::Layout(std::size_t count, dart_datatype_t source_type, dart_datatype_t target_type)
    : source_(find_type(source_type)),
      target_(source_type == target_type ? source_ : find_type(target_type)),
      bytes_(checked_product(count, source_->element_size)) {
  if (source_->basic != target_->basic || source_->element_size != target_->element_size) {
    fail(DART_ERR_INVAL, "base type mismatch: the source has {} ({} bytes), the target has {} ({} bytes)",
         get_type_name(source_->basic), source_->element_size, get_type_name(target_->basic), target_->element_size);
  }
  source_extent_ = source_->get_extent(bytes_);
  target_extent_ = target_->get_extent(bytes_);
}

std::optional<UniformBlocks> Layout::get_uniform_blocks() const {
  const std::size_t size = std::max(source_->pattern_bytes, target_->pattern_bytes);
  if (size == 0 || !has_uniform_blocks(*source_, size) || !has_uniform_blocks(*target_, size)) return std::nullopt;
  return UniformBlocks{bytes_ / size, size, source_->is_contiguous() ? size : source_->period,
                       target_->is_contiguous() ? size : target_->period};
}

void Layout::copy(void* target, const void* source) const {
  auto* to = static_cast<std::byte*>(target);
  const auto* from = static_cast<const std::byte*>(source);
  const auto copy_piece = [to, from](std::size_t source_offset, std::size_t target_offset, std::size_t bytes) {
    copy_bytes(to + target_offset, from + source_offset, bytes);
  };
  if (const std::optional<UniformBlocks> uniform = get_uniform_blocks()) {
    copy_uniform_blocks(to, from, *uniform);
  } else if (source_->is_contiguous() == target_->is_contiguous()) {
    for_each_piece(copy_piece);
  } else if (target_->is_contiguous()) {
    for_each_packed_block(*source_, bytes_, copy_piece);
  } else {
    for_each_packed_block(*target_, bytes_, [copy_piece](std::size_t offset, std::size_t packed, std::size_t bytes) {
      copy_piece(packed, offset, bytes);
    });
  }
}

}  // namespace fletch
