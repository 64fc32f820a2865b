#include "dart-mpi/src/api/boundary.hpp"

#include <dash/dart/if/dartx.h>

#include <array>
#include <cstdio>
#include <string_view>

#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

/// A plain array, so that it is usable after the thread's destructors have run.
thread_local std::array<char, 400> last_error{};

int get_own_unit() {
  if (global_state.runtime != nullptr) return global_state.runtime->job.me();
  int rank = -1;
  if (is_mpi_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

}  // namespace

constinit GlobalState global_state;

dart_ret_t report_failure(const char* call) noexcept {
  call_state.has_propagated_error = false;
  if (const int unit = get_own_unit(); unit >= 0) {
    std::snprintf(last_error.data(), last_error.size(), "%s on unit %d: %s", call, unit, get_current_error_message());
  } else {
    std::snprintf(last_error.data(), last_error.size(), "%s: %s", call, get_current_error_message());
  }
  const dart_ret_t code = get_current_error_code();
  // DART_ERR_NOTFOUND is a normal result of a search, so it is not printed.
  if (code != DART_ERR_NOTFOUND) std::fprintf(stderr, "fletch: %s\n", last_error.data());
  return code;
}

void abort_if_members_wait() noexcept {
  if (call_state.has_propagated_error) return;
  try {
    throw;
  } catch (const MpiCallError& error) {
    // MPI refuses to create a communicator on all members at once, and an invalid one has no members.
    const std::string_view message = error.what();
    if (!message.starts_with("MPI_Comm_create") && !message.starts_with("MPI_Comm_idup") &&
        !message.starts_with("MPI_Comm_test_inter"))
      abort_on_current_exception();
  } catch (const Error&) {
    return;  // Derived from data that all members have.
  } catch (...) {
    abort_on_current_exception();
  }
}

void release_caller_buffers(Runtime& runtime) noexcept {
  if (get_current_error_code() != DART_ERR_INVAL) run_or_abort([&] { runtime.window.flush_all(Completion::kLocal); });
}

void CallScope::begin_record() {
  record_traffic(0, false);
  start_ns_ = get_monotonic_ns();
}

void CallScope::end_record() {
  runtime_.recorder->record(name_, start_ns_, get_monotonic_ns(), call_state.bytes, call_state.off_node);
}

}  // namespace fletch

extern "C" const char* dartx_last_error() { return fletch::last_error.data(); }
