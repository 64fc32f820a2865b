#include <dash/dart/if/dartx.h>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/api/handle.hpp"

using namespace fletch;

namespace {

// Each call first tries the fast path: a valid access of a basic type to mapped memory. Anything else, including
// errors, takes the slow path.

enum class Access { kData, kAtomic };

struct FastPathTarget {
  std::byte* mapped = nullptr;
  const Segment* segment = nullptr;
};

template <Access kAccess>
[[gnu::always_inline]] inline FastPathTarget try_fast_path(dart_gptr_t pointer, const void* buffer, size_t count,
                                                           dart_datatype_t type) {
  Team* const* teams = global_state.fast_path_teams;
  if (teams == nullptr || !is_basic(type) || count > UINT32_MAX || buffer == nullptr) return {};
  const Segment* segment = find_segment(teams, pointer);
  if (segment == nullptr || (kAccess == Access::kAtomic && segment->atomics_state == nullptr)) return {};
  return {resolve_mapped(*segment, pointer, count * kBasicSizes[type]), segment};
}

bool needs_progress() { return global_state.runtime->job.progress_engine().needs_progress(); }

/// How a call completes the operation that it starts.
enum class CompletionMode { kNonBlocking, kLocal, kRemote, kHandle };

template <typename Start>
dart_ret_t run_slow_path(const char* name, CompletionMode mode, dart_handle_t* handle, Start start) {
  set_if_not_null(handle, DART_HANDLE_NULL);
  return run_one_sided_call(name, [&](Runtime& runtime) {
    if (mode == CompletionMode::kHandle) require_pointer(handle, "handle");
    const int unit = start(runtime);
    if (mode == CompletionMode::kHandle && unit != kNoPendingUnit)
      *handle = Handle::from_completion_token(runtime.window.make_completion_token(unit));
    if (mode == CompletionMode::kRemote) complete_operations(runtime, unit, Completion::kRemote);
    if (mode == CompletionMode::kLocal) complete_operations(runtime, unit, Completion::kLocal);
  });
}

// The slow paths have the same parameters as their callers, so that the call compiles to a tail jump.

template <CompletionMode kMode>
[[gnu::noinline]] dart_ret_t get_slow_path(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                                           dart_datatype_t dst_type, dart_handle_t* handle = nullptr) {
  const char* name = kMode == CompletionMode::kNonBlocking ? "dart_get"
                     : kMode == CompletionMode::kRemote    ? "dart_get_blocking"
                                                           : "dart_get_handle";
  return run_slow_path(name, kMode, handle, [&](Runtime& runtime) {
    const int unit = get(runtime, dest, gptr, nelem, src_type, dst_type);
    if (kMode != CompletionMode::kRemote && unit != kNoPendingUnit) runtime.pending_reads.record_read();
    return unit;
  });
}

template <CompletionMode kMode>
[[gnu::noinline]] dart_ret_t put_slow_path(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                                           dart_datatype_t dst_type, dart_handle_t* handle = nullptr) {
  const char* name = kMode == CompletionMode::kNonBlocking ? "dart_put"
                     : kMode == CompletionMode::kRemote    ? "dart_put_blocking"
                                                           : "dart_put_handle";
  return run_slow_path(name, kMode, handle,
                       [&](Runtime& runtime) { return put(runtime, gptr, src, nelem, src_type, dst_type); });
}

template <CompletionMode kMode>
[[gnu::noinline]] dart_ret_t accumulate_slow_path(dart_gptr_t gptr, const void* values, size_t nelem,
                                                  dart_datatype_t type, dart_operation_t op) {
  const char* name = kMode == CompletionMode::kNonBlocking ? "dart_accumulate" : "dart_accumulate_blocking_local";
  return run_slow_path(name, kMode, nullptr,
                       [&](Runtime& runtime) { return accumulate(runtime, gptr, values, nelem, type, op); });
}

int start_fetch(Runtime& runtime, dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                dart_operation_t op) {
  const int unit = fetch_and_op(runtime, gptr, value, result, type, op);
  if (unit != kNoPendingUnit) runtime.pending_reads.record_read();
  return unit;
}

[[gnu::noinline]] dart_ret_t fetch_slow_path(dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                                             dart_operation_t op) {
  return run_one_sided_call("dart_fetch_and_op",
                            [&](Runtime& runtime) { start_fetch(runtime, gptr, value, result, type, op); });
}

[[gnu::noinline]] dart_ret_t compare_and_swap_slow_path(dart_gptr_t gptr, const void* value, const void* compare,
                                                        void* result, dart_datatype_t type) {
  return run_one_sided_call("dart_compare_and_swap", [&](Runtime& runtime) {
    if (compare_and_swap(runtime, gptr, value, compare, result, type) != kNoPendingUnit)
      runtime.pending_reads.record_read();
  });
}

template <CompletionMode kMode>
[[gnu::always_inline]] inline dart_ret_t dispatch_get(void* dest, dart_gptr_t gptr, size_t nelem,
                                                      dart_datatype_t src_type, dart_datatype_t dst_type,
                                                      dart_handle_t* handle = nullptr) {
  const std::byte* mapped =
      src_type == dst_type ? try_fast_path<Access::kData>(gptr, dest, nelem, src_type).mapped : nullptr;
  if (mapped == nullptr || (kMode == CompletionMode::kRemote && needs_progress()) ||
      (kMode == CompletionMode::kHandle && handle == nullptr)) [[unlikely]] {
    return get_slow_path<kMode>(dest, gptr, nelem, src_type, dst_type, handle);
  }
  set_if_not_null(handle, DART_HANDLE_NULL);
  get_mapped(dest, mapped, nelem * kBasicSizes[src_type]);
  return DART_OK;
}

template <CompletionMode kMode>
[[gnu::always_inline]] inline dart_ret_t dispatch_put(dart_gptr_t gptr, const void* src, size_t nelem,
                                                      dart_datatype_t src_type, dart_datatype_t dst_type,
                                                      dart_handle_t* handle = nullptr) {
  std::byte* mapped = src_type == dst_type ? try_fast_path<Access::kData>(gptr, src, nelem, src_type).mapped : nullptr;
  if (mapped == nullptr || (kMode == CompletionMode::kRemote && needs_progress()) ||
      (kMode == CompletionMode::kHandle && handle == nullptr)) [[unlikely]] {
    return put_slow_path<kMode>(gptr, src, nelem, src_type, dst_type, handle);
  }
  set_if_not_null(handle, DART_HANDLE_NULL);
  put_mapped(mapped, src, nelem * kBasicSizes[src_type]);
  if (kMode == CompletionMode::kRemote) complete_mapped_puts();
  return DART_OK;
}

template <CompletionMode kMode>
[[gnu::always_inline]] inline dart_ret_t dispatch_accumulate(dart_gptr_t gptr, const void* values, size_t nelem,
                                                             dart_datatype_t type, dart_operation_t op) {
  const Kernel* kernel = find_atomic(op, type);
  const auto [mapped, segment] = try_fast_path<Access::kAtomic>(gptr, values, nelem, type);
  if (kernel == nullptr || mapped == nullptr || (kMode != CompletionMode::kNonBlocking && needs_progress()) ||
      !try_accumulate_mapped(*global_state.runtime, *segment->atomics_state, *kernel, mapped, values, nelem,
                             kBasicSizes[type])) [[unlikely]] {
    return accumulate_slow_path<kMode>(gptr, values, nelem, type, op);
  }
  return DART_OK;
}

}  // namespace

extern "C" {

dart_ret_t dart_get(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type, dart_datatype_t dst_type) {
  return dispatch_get<CompletionMode::kNonBlocking>(dest, gptr, nelem, src_type, dst_type);
}

dart_ret_t dart_get_blocking(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                             dart_datatype_t dst_type) {
  return dispatch_get<CompletionMode::kRemote>(dest, gptr, nelem, src_type, dst_type);
}

dart_ret_t dart_get_handle(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                           dart_datatype_t dst_type, dart_handle_t* handle) {
  return dispatch_get<CompletionMode::kHandle>(dest, gptr, nelem, src_type, dst_type, handle);
}

dart_ret_t dart_put(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                    dart_datatype_t dst_type) {
  return dispatch_put<CompletionMode::kNonBlocking>(gptr, src, nelem, src_type, dst_type);
}

dart_ret_t dart_put_blocking(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                             dart_datatype_t dst_type) {
  return dispatch_put<CompletionMode::kRemote>(gptr, src, nelem, src_type, dst_type);
}

dart_ret_t dart_put_handle(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                           dart_datatype_t dst_type, dart_handle_t* handle) {
  return dispatch_put<CompletionMode::kHandle>(gptr, src, nelem, src_type, dst_type, handle);
}

dart_ret_t dart_accumulate(dart_gptr_t gptr, const void* values, size_t nelem, dart_datatype_t type,
                           dart_operation_t op) {
  return dispatch_accumulate<CompletionMode::kNonBlocking>(gptr, values, nelem, type, op);
}

dart_ret_t dart_accumulate_blocking_local(dart_gptr_t gptr, const void* values, size_t nelem, dart_datatype_t type,
                                          dart_operation_t op) {
  return dispatch_accumulate<CompletionMode::kLocal>(gptr, values, nelem, type, op);
}

dart_ret_t dart_fetch_and_op(dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                             dart_operation_t op) {
  const Kernel* kernel = find_atomic(op, type);
  const auto [mapped, segment] = try_fast_path<Access::kAtomic>(gptr, result, 1, type);
  if (kernel == nullptr || mapped == nullptr || value == nullptr ||
      !try_fetch_mapped(*global_state.runtime, *segment->atomics_state, mapped, value, result, type, op)) [[unlikely]] {
    return fetch_slow_path(gptr, value, result, type, op);
  }
  return DART_OK;
}

dart_ret_t dartx_fetch_and_op_handle(dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                                     dart_operation_t op, dart_handle_t* handle) {
  return run_slow_path(__func__, CompletionMode::kHandle, handle,
                       [&](Runtime& runtime) { return start_fetch(runtime, gptr, value, result, type, op); });
}

dart_ret_t dart_compare_and_swap(dart_gptr_t gptr, const void* value, const void* compare, void* result,
                                 dart_datatype_t type) {
  const auto [mapped, segment] = try_fast_path<Access::kAtomic>(gptr, result, 1, type);
  if (mapped == nullptr || !is_integer(type) || value == nullptr || compare == nullptr ||
      !global_state.runtime->memory.atomics().compare_and_swap(*segment->atomics_state, mapped, kBasicSizes[type],
                                                               value, compare, result)) [[unlikely]] {
    return compare_and_swap_slow_path(gptr, value, compare, result, type);
  }
  return DART_OK;
}

dart_ret_t dartx_put_signal(dart_gptr_t dest, const void* src, size_t nelem, dart_datatype_t type, dart_gptr_t signal,
                            uint64_t value, dart_operation_t op) {
  return run_one_sided_call(__func__, [&](Runtime& runtime) {
    put_signal(runtime, dest, src, get_byte_count(nelem, type), signal, value, op);
  });
}

dart_ret_t dartx_wait_until(dart_gptr_t signal, dartx_cmp_t cmp, uint64_t value, double timeout_seconds,
                            uint64_t* seen) {
  bool is_satisfied = false;
  uint64_t last_value = 0;  // A read through MPI may write it until the call has ended.
  const dart_ret_t code = run_one_sided_call(__func__, [&](Runtime& runtime) {
    if (timeout_seconds < 0) require_outside_handler();
    is_satisfied = wait_for_signal(runtime, signal, cmp, value, timeout_seconds, last_value);
    set_if_not_null(seen, last_value);
  });
  return code == DART_OK && !is_satisfied ? DART_PENDING : code;
}
}
