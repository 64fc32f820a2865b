#pragma once

#include <cstddef>

#include "dart-mpi/src/rma/access.hpp"

namespace fletch {

/// `count` blocks of `length` elements. The strides are in bytes.
struct StridedBlocks {
  std::size_t count;
  std::size_t length;
  std::size_t target_stride;
  std::size_t values_stride;
};

/// Adds `values`, multiplied by `*scale` unless `scale` is null, to `target`. `values` may be reused on return.
void accumulate_strided(AddressSpace& space, dart_gptr_t target, const void* values, const StridedBlocks& blocks,
                        dart_datatype_t type, const void* scale);

}  // namespace fletch
