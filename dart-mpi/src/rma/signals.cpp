#include <chrono>
#include <cmath>

#include "dart-mpi/src/mpi/workarounds.hpp"
#include "dart-mpi/src/rma/access.hpp"

namespace fletch {
namespace {

ResolvedAddress resolve_signal(AddressSpace& space, dart_gptr_t signal) {
  const ResolvedAddress resolved = resolve(space, signal, sizeof(std::uint64_t));
  if (resolved.remote.address() % sizeof(std::uint64_t) != 0) {
    fail(DART_ERR_INVAL, "signal (offset={}) is not aligned to 8 bytes", signal.addr_or_offs.offset);
  }
  return resolved;
}

/// Compares the units that the pointers name. A unit may have registered a local peer's memory.
void require_same_unit(const AddressSpace& space, dart_gptr_t target, dart_gptr_t signal) {
  const int target_unit = space.teams.at(target.teamid).order().to_global_id(target.unitid);
  const int signal_unit = space.teams.at(signal.teamid).order().to_global_id(signal.unitid);
  if (target_unit != signal_unit) {
    fail(DART_ERR_INVAL, "dest and signal must be on the same unit, but are on global units {} and {}", target_unit,
         signal_unit);
  }
}

bool evaluate_comparison(std::uint64_t seen, dartx_cmp_t comparison, std::uint64_t value) {
  switch (comparison) {
    case DARTX_CMP_EQ:
      return seen == value;
    case DARTX_CMP_NE:
      return seen != value;
    case DARTX_CMP_GT:
      return seen > value;
    case DARTX_CMP_GE:
      return seen >= value;
    case DARTX_CMP_LT:
      return seen < value;
    case DARTX_CMP_LE:
      return seen <= value;
  }
  fail(DART_ERR_INVAL, "cmp={} is not a dartx_cmp_t value", static_cast<int>(comparison));
}

}  // namespace

void put_signal(AddressSpace& space, dart_gptr_t target, const void* source, std::size_t bytes, dart_gptr_t signal,
                std::uint64_t value, dart_operation_t op) {
  if (op != DART_OP_REPLACE && op != DART_OP_SUM)
    fail(DART_ERR_INVAL, "op={} is neither DART_OP_REPLACE nor DART_OP_SUM", op);
  const ResolvedAddress data = resolve(space, target, bytes);
  const ResolvedAddress signal_address = resolve_signal(space, signal);
  const int unit = signal_address.remote.unit;
  if (data.remote.unit != unit) require_same_unit(space, target, signal);
  if (bytes != 0) require_pointer(source, "src");
  record_traffic(bytes, !space.job.node_map().is_local_peer(unit));

  if (data.mapped != nullptr) {
    put_mapped(data.mapped, source, bytes);
  } else if (get_mpi_workarounds().orders_all_accumulates && bytes <= Batch::kMaxOperationBytes &&
             signal_address.atomics_state == nullptr && data.remote.unit == unit &&
             data.remote.get_window() == signal_address.remote.get_window() &&
             bytes <= data.remote.get_remaining_bytes()) {
    space.window.accumulate(data.remote, source, bytes, DART_TYPE_BYTE, DART_OP_REPLACE);
  } else if (bytes != 0) {
    space.window.put(data.remote, source, bytes);
    space.window.flush(data.remote.unit, Completion::kRemote);
  }
  if (AtomicsState* state = signal_address.atomics_state) {
    const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(signal_address.mapped));
    const bool is_updated = space.memory.atomics().update_one(*state, signal_address.mapped, sizeof(value), [&] {
      // A store lets the cache misses of the data and of the signal overlap.
      if (op == DART_OP_REPLACE) return word.store(value, std::memory_order_release);
      word.fetch_add(value, std::memory_order_release);
    });
    if (is_updated) return space.job.progress_engine().poll_progress();
  }
  complete_mapped_puts();
  space.window.accumulate(signal_address.remote, &value, sizeof(value), DART_TYPE_ULONG, op);
  complete_operations(space, unit, Completion::kLocal);
}

bool wait_for_signal(AddressSpace& space, dart_gptr_t signal, dartx_cmp_t comparison, std::uint64_t value,
                     double timeout_seconds, std::uint64_t& seen) {
  using Clock = std::chrono::steady_clock;
  if (std::isnan(timeout_seconds)) fail(DART_ERR_INVAL, "timeout_seconds is NaN");
  const ResolvedAddress signal_address = resolve_signal(space, signal);
  const Clock::time_point start = timeout_seconds > 0 ? Clock::now() : Clock::time_point();
  ProgressEngine& progress_engine = space.job.progress_engine();
  progress_engine.poll_progress();
  bool is_satisfied = false;
  const auto is_done = [&] {
    if (signal_address.mapped != nullptr) {
      seen = std::atomic_ref(*reinterpret_cast<std::uint64_t*>(signal_address.mapped)).load(std::memory_order_acquire);
    } else {
      space.window.fetch(signal_address.remote, nullptr, &seen, DART_TYPE_ULONG, DART_OP_NO_OP);
      space.window.flush(signal_address.remote.unit, Completion::kLocal);
    }
    is_satisfied = evaluate_comparison(seen, comparison, value);
    return is_satisfied || timeout_seconds == 0 ||
           (timeout_seconds > 0 && std::chrono::duration<double>(Clock::now() - start).count() >= timeout_seconds);
  };
  progress_engine.wait_until(is_done, [] { return WaitReason{WaitKind::kSignal}; });
  return is_satisfied;
}

}  // namespace fletch
