#pragma once

#include <dash/dart/if/dart_types.h>

#include <cstddef>

#include "dart-base/src/datatype/datatype.hpp"
#include "dart-base/src/datatype/kernels.hpp"

namespace fletch {

/// An operation bound to an element type.
struct ReductionOp {
  dart_operator_t function = nullptr;
  void* user_data = nullptr;
  std::size_t element_size = 1;
  std::size_t granularity_bytes = 1;  // The smallest indivisible size: an element, or a MINMAX pair.
  bool commutes = true;

  /// `upper = lower op upper`, where `lower` comes from the lower ranks. A custom operation that throws terminates the
  /// job, as the error cannot be propagated to the other members in the middle of a collective.
  void operator()(const void* lower, void* upper, std::size_t bytes) const noexcept {
    if (bytes != 0) function(lower, upper, bytes == element_size ? 1 : bytes / element_size, user_data);
  }
};

/// Merges buffers in which each byte has one owner and is zero elsewhere.
inline ReductionOp make_xor_reduction() { return {kKernels[DART_TYPE_BYTE][DART_OP_BXOR].combine}; }

/// "DART_OP_SUM" and so on; any other number is "a custom operation".
const char* get_operation_name(dart_operation_t op);

ReductionOp find_minmax_or_custom_reduction(dart_operation_t op, dart_datatype_t type, std::size_t count);

/// Throws unless `op` is a valid reduction on `count` elements of `type`.
inline ReductionOp find_reduction(dart_operation_t op, dart_datatype_t type, std::size_t count) {
  if (op < DART_OP_REPLACE && op != DART_OP_MINMAX && is_basic(type) && kKernels[type][op].combine != nullptr) {
    return {kKernels[type][op].combine, nullptr, kBasicSizes[type], kBasicSizes[type]};
  }
  return find_minmax_or_custom_reduction(op, type, count);
}

/// The kernel for atomics, or null if there is none.
inline const Kernel* find_atomic(dart_operation_t op, dart_datatype_t type) {
  if (static_cast<std::uintptr_t>(type) >= DART_TYPE_LAST || op >= DART_OP_LAST) return nullptr;
  const Kernel& kernel = kKernels[type][op];
  return kernel.fetch != nullptr ? &kernel : nullptr;
}

[[noreturn, gnu::cold]] void fail_on_invalid_operation(dart_operation_t op, dart_datatype_t type, const char* context);

inline const Kernel& require_atomic(dart_operation_t op, dart_datatype_t type) {
  const Kernel* kernel = find_atomic(op, type);
  if (kernel == nullptr) fail_on_invalid_operation(op, type, "an atomic");
  return *kernel;
}

// The process-wide table of custom operations.
dart_operation_t add_operation(const ReductionOp& custom);
void remove_operation(dart_operation_t handle);

}  // namespace fletch
