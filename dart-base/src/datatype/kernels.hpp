#pragma once

#include <dash/dart/if/dart_types.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace fletch {

/// Whether the CPU can update this element with one instruction. `size` is a power of two.
inline bool is_atomic_word(const void* element, std::size_t size) {
  return size <= sizeof(std::uint64_t) && (reinterpret_cast<std::uintptr_t>(element) & (size - 1)) == 0;
}

/// Compare-and-swap on an integer of `size` bytes: atomic if it is a word.
void compare_and_swap_word(void* target, std::size_t size, const void* value, const void* compare, void* result);

/// The loops of one predefined operation on one basic type. Buffers need no alignment.
struct Kernel {
  /// `inout[i] = in[i] op inout[i]`, for a count of scalars.
  dart_operator_t combine = nullptr;
  /// Stores the old value at `target` in `result`, then applies `value` to it: atomically if it is a word.
  void (*fetch)(void* target, const void* value, void* result) = nullptr;
};

using KernelTable = std::array<std::array<Kernel, DART_OP_LAST>, DART_TYPE_LAST>;

/// By type and operation. Entries are null where the operation is not defined on the type.
extern const KernelTable kKernels;

/// By type: `inout[i] += factor * in[i]`, where the user data points to the factor.
extern const std::array<dart_operator_t, DART_TYPE_LAST> kScaledSums;

}  // namespace fletch
