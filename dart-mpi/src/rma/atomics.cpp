#include "dart-base/src/datatype/operation.hpp"
#include "dart-mpi/src/rma/access.hpp"

namespace fletch {
namespace {

[[gnu::always_inline]] inline ResolvedAddress resolve_for_atomics(AddressSpace& space, dart_gptr_t target,
                                                                  std::size_t bytes) {
  const ResolvedAddress resolved = resolve(space, target, bytes);
  record_traffic(bytes, !space.job.node_map().is_local_peer(resolved.remote.unit));
  return resolved;
}

}  // namespace

int accumulate(AddressSpace& space, dart_gptr_t target, const void* values, std::size_t count, dart_datatype_t type,
               dart_operation_t op) {
  const Kernel& kernel = require_atomic(op, type);
  const std::size_t bytes = get_byte_count(count, type);
  const ResolvedAddress resolved = resolve_for_atomics(space, target, bytes);
  if (count == 0 || op == DART_OP_NO_OP) return kNoPendingUnit;
  require_pointer(values, "values");
  if (resolved.atomics_state != nullptr && try_accumulate_mapped(space, *resolved.atomics_state, kernel,
                                                                 resolved.mapped, values, count, kBasicSizes[type])) {
    return kNoPendingUnit;
  }
  space.window.accumulate(resolved.remote, values, bytes, type, op);
  return resolved.remote.unit;
}

int fetch_and_op(AddressSpace& space, dart_gptr_t target, const void* value, void* result, dart_datatype_t type,
                 dart_operation_t op) {
  require_atomic(op, type);
  const ResolvedAddress resolved = resolve_for_atomics(space, target, kBasicSizes[type]);
  if (op != DART_OP_NO_OP) require_pointer(value, "value");
  require_pointer(result, "result");
  if (resolved.atomics_state != nullptr &&
      try_fetch_mapped(space, *resolved.atomics_state, resolved.mapped, value, result, type, op)) {
    return kNoPendingUnit;
  }
  space.window.fetch(resolved.remote, value, result, type, op);
  return resolved.remote.unit;
}

int compare_and_swap(AddressSpace& space, dart_gptr_t target, const void* value, const void* compare, void* result,
                     dart_datatype_t type) {
  if (!is_integer(type)) fail(DART_ERR_INVAL, "type={} is not a basic integer type", type);
  const ResolvedAddress resolved = resolve_for_atomics(space, target, kBasicSizes[type]);
  require_pointer(value, "value");
  require_pointer(compare, "compare");
  require_pointer(result, "result");
  if (resolved.atomics_state != nullptr &&
      space.memory.atomics().compare_and_swap(*resolved.atomics_state, resolved.mapped, kBasicSizes[type], value,
                                              compare, result)) {
    return kNoPendingUnit;
  }
  space.window.compare_and_swap(resolved.remote, value, compare, result, type);
  return resolved.remote.unit;
}

}  // namespace fletch
