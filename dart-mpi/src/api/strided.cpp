#include <dash/dart/if/dartx.h>

#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/rma/strided_accumulate.hpp"

using namespace fletch;

extern "C" dart_ret_t dartx_accumulate_strided(dart_gptr_t dest, size_t dest_stride, const void* values,
                                               size_t values_stride, size_t nblocks, size_t blocklen,
                                               dart_datatype_t type, const void* scale) {
  return run_one_sided_call(__func__, [&](Runtime& runtime) {
    accumulate_strided(runtime, dest, values, {nblocks, blocklen, dest_stride, values_stride}, type, scale);
  });
}
