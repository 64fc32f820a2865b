#pragma once

#include <dash/dart/if/dart_types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

constexpr std::array<std::uint8_t, DART_TYPE_LAST> kBasicSizes = {0,
                                                                  1,
                                                                  sizeof(short),
                                                                  sizeof(int),
                                                                  sizeof(unsigned),
                                                                  sizeof(long),
                                                                  sizeof(long),
                                                                  sizeof(long long),
                                                                  sizeof(long long),
                                                                  sizeof(float),
                                                                  sizeof(double),
                                                                  sizeof(long double)};

constexpr bool is_basic(dart_datatype_t type) { return static_cast<std::uintptr_t>(type) - 1 < DART_TYPE_LAST - 1; }
constexpr bool is_integer(dart_datatype_t type) { return is_basic(type) && type < DART_TYPE_FLOAT; }

/// "DART_TYPE_INT" and so on; any other number is "a custom type".
const char* get_type_name(dart_datatype_t type);

/// A range of memory, in bytes from the start of a buffer.
struct Block {
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A type's memory layout: a pattern of blocks that repeats every `period` bytes. With no blocks, it is contiguous.
struct Datatype {
  dart_datatype_t basic = DART_TYPE_UNDEFINED;  // Undefined for an opaque element.
  std::size_t element_size = 0;
  std::vector<Block> blocks;
  std::size_t pattern_bytes = 0;  // The sum of the blocks' sizes.
  std::size_t pattern_start = 0;
  std::size_t pattern_end = 0;
  std::size_t period = 0;
  bool overlaps = false;
  bool has_uniform_block_size = true;

  static Datatype make_custom(std::size_t bytes);
  static Datatype make_strided(const Datatype& base, std::size_t stride, std::size_t block_length);
  static Datatype make_indexed(const Datatype& base, std::span<const std::size_t> lengths,
                               std::span<const std::size_t> offsets);

  [[nodiscard]] bool is_contiguous() const { return blocks.empty(); }
  /// `bytes` is a multiple of `pattern_bytes`.
  [[nodiscard]] std::size_t count_blocks(std::size_t bytes) const {
    return is_contiguous() ? 1 : bytes / pattern_bytes * blocks.size();
  }
  /// The lowest offset of the data after the first `bytes`, a multiple of `pattern_bytes`.
  [[nodiscard]] std::size_t get_offset_after(std::size_t bytes) const {
    return is_contiguous() ? bytes : pattern_start + bytes / pattern_bytes * period;
  }
  /// The buffer size needed to transfer `bytes` of elements. Throws unless `bytes` is a multiple of `pattern_bytes`.
  [[nodiscard]] std::size_t get_extent(std::size_t bytes) const;
};

// The process-wide table of types. A shared_ptr keeps a type alive after `remove_type`.
std::shared_ptr<const Datatype> find_type(dart_datatype_t handle);
dart_datatype_t add_type(Datatype type);
void remove_type(dart_datatype_t handle);

std::size_t get_custom_element_size(dart_datatype_t handle);

/// The size of a basic or custom type. Throws for any other type.
inline std::size_t get_element_size(dart_datatype_t handle) {
  return is_basic(handle) ? kBasicSizes[handle] : get_custom_element_size(handle);
}

inline std::size_t get_byte_count(std::size_t count, dart_datatype_t handle) {
  return checked_product(count, get_element_size(handle));
}

}  // namespace fletch
