#pragma once

#include <dash/dart/if/dartx.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "dart-base/src/util/copy.hpp"
#include "dart-mpi/src/rma/resolve.hpp"

namespace fletch {

// One-sided operations. Those that return an int return the global id of the target if the operation is still pending
// in MPI, and kNoPendingUnit otherwise.

constexpr int kNoPendingUnit = -1;

/// A put has release semantics and a get acquire semantics, so that a flag written after data publishes it.
inline void begin_mapped_put() {
  std::atomic_thread_fence(std::memory_order_release);
  call_state.has_unfenced_put = true;
}

inline void end_mapped_get() { std::atomic_thread_fence(std::memory_order_acquire); }

inline void put_mapped(std::byte* target, const void* source, std::size_t bytes) {
  begin_mapped_put();
  copy_bytes(target, source, bytes);
}

inline void get_mapped(void* target, const std::byte* source, std::size_t bytes) {
  copy_bytes(target, source, bytes);
  end_mapped_get();
}

// These two return false if the operation must use MPI instead. See NodeAtomics.

[[nodiscard]] inline bool try_accumulate_mapped(AddressSpace& space, AtomicsState& state, const Kernel& kernel,
                                                std::byte* target, const void* values, std::size_t count,
                                                std::size_t size) {
  if (count != 1) begin_mapped_put();  // A bulk update ends in plain stores, so it is ordered and completed like a put.
  return space.memory.atomics().accumulate(state, kernel, target, static_cast<const std::byte*>(values), count, size);
}

[[nodiscard, gnu::always_inline]] inline bool try_fetch_mapped(AddressSpace& space, AtomicsState& state,
                                                               std::byte* target, const void* value, void* result,
                                                               dart_datatype_t type, dart_operation_t op) {
  NodeAtomics& atomics = space.memory.atomics();
  if (op == DART_OP_NO_OP) return atomics.read(state, target, kBasicSizes[type], result);
  return atomics.fetch(state, kKernels[type][op], target, kBasicSizes[type], value, result);
}

/// Makes this thread's puts to mapped memory visible before anything that it does next.
inline void complete_mapped_puts() {
  if (!call_state.has_unfenced_put) return;
  call_state.has_unfenced_put = false;
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

int put(AddressSpace& space, dart_gptr_t target, const void* source, std::size_t count, dart_datatype_t source_type,
        dart_datatype_t target_type);
int get(AddressSpace& space, void* target, dart_gptr_t source, std::size_t count, dart_datatype_t source_type,
        dart_datatype_t target_type);

int accumulate(AddressSpace& space, dart_gptr_t target, const void* values, std::size_t count, dart_datatype_t type,
               dart_operation_t op);
int fetch_and_op(AddressSpace& space, dart_gptr_t target, const void* value, void* result, dart_datatype_t type,
                 dart_operation_t op);
int compare_and_swap(AddressSpace& space, dart_gptr_t target, const void* value, const void* compare, void* result,
                     dart_datatype_t type);

/// Completes the operations on `unit`, which may be kNoPendingUnit, and polls for progress.
inline void complete_operations(AddressSpace& space, int unit, Completion completion) {
  if (completion == Completion::kRemote) complete_mapped_puts();
  if (unit != kNoPendingUnit) space.window.flush(unit, completion);
  space.job.progress_engine().poll_progress();
}

void put_signal(AddressSpace& space, dart_gptr_t target, const void* source, std::size_t bytes, dart_gptr_t signal,
                std::uint64_t value, dart_operation_t op);
/// Returns whether the comparison became true before the timeout. A negative `timeout_seconds` means no timeout.
bool wait_for_signal(AddressSpace& space, dart_gptr_t signal, dartx_cmp_t comparison, std::uint64_t value,
                     double timeout_seconds, std::uint64_t& seen);

}  // namespace fletch
