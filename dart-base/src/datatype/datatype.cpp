#include "dart-base/src/datatype/datatype.hpp"

#include <algorithm>

#include "dart-base/src/allocator/handle_table.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

struct TypeTable {
  TypeTable() {
    for (dart_datatype_t type = 1; type < DART_TYPE_LAST; ++type) {
      basics[type].basic = type;
      basics[type].element_size = kBasicSizes[type];
    }
  }

  std::array<Datatype, DART_TYPE_LAST> basics;
  HandleTable<const Datatype> derived{std::uint64_t{1} << 24};  // Far from the small integers passed by mistake.
};

/// Never destroyed: static destructors may still remove types.
TypeTable& get_type_table() {
  static auto* const table = new TypeTable;
  return *table;
}

Datatype derive_from(const Datatype& base) {
  if (!base.is_contiguous()) {
    fail(DART_ERR_INVAL, "argument 'basetype' is strided or indexed; it must be basic or custom");
  }
  return base;
}

bool has_overlap(const std::vector<Block>& blocks) {
  const auto overlaps_next = [](Block left, Block right) { return left.offset + left.size > right.offset; };
  if (std::ranges::adjacent_find(blocks, overlaps_next) == blocks.end()) return false;  // Sorted and disjoint.
  std::vector<Block> sorted = blocks;
  std::ranges::sort(sorted, {}, &Block::offset);
  return std::ranges::adjacent_find(sorted, overlaps_next) != sorted.end();
}

}  // namespace

const char* get_type_name(dart_datatype_t type) {
  static constexpr std::array<const char*, DART_TYPE_LAST> kNames = {
      "a custom type",       "DART_TYPE_BYTE",  "DART_TYPE_SHORT",  "DART_TYPE_INT",
      "DART_TYPE_UINT",      "DART_TYPE_LONG",  "DART_TYPE_ULONG",  "DART_TYPE_LONGLONG",
      "DART_TYPE_ULONGLONG", "DART_TYPE_FLOAT", "DART_TYPE_DOUBLE", "DART_TYPE_LONG_DOUBLE"};
  return kNames[is_basic(type) ? type : 0];
}

Datatype Datatype::make_custom(std::size_t bytes) {
  if (bytes == 0 || bytes > kMaxBytes) {
    fail(DART_ERR_INVAL, "num_bytes={} is outside [1, {}]", bytes, kMaxBytes);
  }
  Datatype type;
  type.element_size = bytes;
  return type;
}

Datatype Datatype::make_strided(const Datatype& base, std::size_t stride, std::size_t block_length) {
  Datatype type = derive_from(base);
  if (block_length == 0) fail(DART_ERR_INVAL, "blocklen=0: it must be positive");
  type.pattern_bytes = type.pattern_end = checked_product(block_length, base.element_size);
  type.blocks = {{0, type.pattern_bytes}};
  type.period = checked_product(stride, base.element_size);
  type.overlaps = stride < block_length;
  return type;
}

Datatype Datatype::make_indexed(const Datatype& base, std::span<const std::size_t> lengths,
                                std::span<const std::size_t> offsets) {
  Datatype type = derive_from(base);
  FLETCH_ASSERT(lengths.size() == offsets.size());
  type.blocks.reserve(lengths.size());
  std::size_t min_offset = kMaxBytes;
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    if (lengths[index] == 0) continue;
    const Block block{checked_product(offsets[index], base.element_size),
                      checked_product(lengths[index], base.element_size)};
    min_offset = std::min(min_offset, block.offset);
    type.pattern_end = std::max(type.pattern_end, checked_sum(block.offset, block.size));
    type.pattern_bytes = checked_sum(type.pattern_bytes, block.size);
    type.blocks.push_back(block);
    type.has_uniform_block_size &= block.size == type.blocks.front().size;
  }
  if (type.blocks.empty()) {
    type.blocks.emplace_back();  // An empty pattern, which can transfer only 0 elements.
    return type;
  }
  type.pattern_start = min_offset;
  type.period = type.pattern_end - min_offset;
  type.overlaps = has_overlap(type.blocks);
  return type;
}

std::size_t Datatype::get_extent(std::size_t bytes) const {
  if (is_contiguous() || bytes == 0) return bytes;
  if (pattern_bytes == 0 || bytes % pattern_bytes != 0) {
    fail(DART_ERR_INVAL, "element count {} is not a multiple of the {} elements in the type's pattern",
         bytes / element_size, pattern_bytes / element_size);
  }
  return checked_sum(checked_product(bytes / pattern_bytes - 1, period), pattern_end);
}

std::shared_ptr<const Datatype> find_type(dart_datatype_t handle) {
  if (is_basic(handle)) return {std::shared_ptr<void>(), &get_type_table().basics[handle]};
  auto type = get_type_table().derived.find(handle);
  if (!type) fail(DART_ERR_INVAL, "unknown type handle {}", handle);
  return type;
}

dart_datatype_t add_type(Datatype type) {
  return static_cast<dart_datatype_t>(get_type_table().derived.add(std::make_shared<Datatype>(std::move(type))));
}

void remove_type(dart_datatype_t handle) {
  if (is_basic(handle)) fail(DART_ERR_INVAL, "cannot destroy the basic type {}", get_type_name(handle));
  if (!get_type_table().derived.remove(handle)) fail(DART_ERR_INVAL, "unknown type handle {}", handle);
}

std::size_t get_custom_element_size(dart_datatype_t handle) {
  const auto type = find_type(handle);
  if (!type->is_contiguous()) fail(DART_ERR_INVAL, "type {} is strided or indexed; it must be basic or custom", handle);
  return type->element_size;
}

}  // namespace fletch
