#include <algorithm>
#include <exception>

#include <utility>
#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/api/handle.hpp"

using namespace fletch;

namespace {

[[gnu::noinline]] dart_ret_t flush_slow_path(const char* name, dart_gptr_t pointer, bool all_units,
                                             Completion completion) {
  return run_api_call(name, [&](Runtime& runtime) {
    if (all_units) {
      require_segment(runtime, pointer);
      runtime.window.flush_all(completion);
    }
    complete_operations(runtime, all_units ? kNoPendingUnit : resolve(runtime, pointer, 0).remote.unit, completion);
    runtime.background_error.rethrow_if_set();
  });
}

/// Fast path: while no progress is needed and the window is idle, no operation is in MPI, so a fence suffices.
template <Completion kCompletion>
[[gnu::always_inline]] inline dart_ret_t flush(const char* name, dart_gptr_t pointer, bool all_units) {
  if (Team* const* teams = global_state.fast_path_teams) [[likely]] {
    const Segment* segment = find_segment(teams, pointer);
    if (segment != nullptr && (all_units || pointer.unitid - segment->first_mapped < segment->mapped_count) &&
        !global_state.runtime->job.progress_engine().needs_progress() && global_state.runtime->window.is_idle())
        [[likely]] {
      if (kCompletion == Completion::kRemote) complete_mapped_puts();
      return DART_OK;
    }
  }
  return flush_slow_path(name, pointer, all_units, kCompletion);
}

std::span<dart_handle_t> make_handle_span(dart_handle_t* handles, size_t count) {
  return {handles, handles != nullptr ? count : 0};
}

/// Completes and clears every handle, even if a collective among them reports an error.
void wait_for_all(Runtime& runtime, std::span<dart_handle_t> handles, Completion completion) {
  std::exception_ptr first_error;
  for (dart_handle_t& entry : handles) {
    if (entry == DART_HANDLE_NULL) continue;
    if (Handle(entry).is_collective()) require_outside_handler();
    const Handle handle(std::exchange(entry, DART_HANDLE_NULL));
    try {
      if (handle.is_collective()) {
        runtime.pending.wait(handle.get_serial());
      } else {
        runtime.window.wait(handle.make_completion_token(), completion);
      }
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  complete_operations(runtime, kNoPendingUnit, completion);
  if (first_error) std::rethrow_exception(first_error);
  runtime.background_error.rethrow_if_set();
}

dart_ret_t run_wait_call(const char* name, std::span<dart_handle_t> handles, Completion completion) {
  return run_api_call(name, [&](Runtime& runtime) { wait_for_all(runtime, handles, completion); });
}

dart_ret_t run_test_call(const char* name, std::span<dart_handle_t> handles, int32_t* done, Completion completion) {
  set_if_not_null(done, 0);
  return run_api_call(name, [&](Runtime& runtime) {
    require_pointer(done, "done");
    const auto is_pending = [&](dart_handle_t entry) {
      const Handle handle(entry);
      if (entry == DART_HANDLE_NULL) return false;
      return !(handle.is_collective() ? runtime.pending.test(handle.get_serial())
                                      : runtime.window.test(handle.make_completion_token(), completion));
    };
    if (std::ranges::count_if(handles, is_pending) != 0) return runtime.job.progress_engine().poll_progress();
    *done = 1;
    for (dart_handle_t& entry : handles) {
      // Waiting for a finished transfer could block behind another thread's flush.
      if (entry != DART_HANDLE_NULL && !Handle(entry).is_collective()) entry = DART_HANDLE_NULL;
    }
    wait_for_all(runtime, handles, completion);
  });
}

}  // namespace

extern "C" {

dart_ret_t dart_flush(dart_gptr_t gptr) { return flush<Completion::kRemote>(__func__, gptr, false); }
dart_ret_t dart_flush_all(dart_gptr_t gptr) { return flush<Completion::kRemote>(__func__, gptr, true); }
dart_ret_t dart_flush_local(dart_gptr_t gptr) { return flush<Completion::kLocal>(__func__, gptr, false); }
dart_ret_t dart_flush_local_all(dart_gptr_t gptr) { return flush<Completion::kLocal>(__func__, gptr, true); }

dart_ret_t dart_wait(dart_handle_t* handle) {
  return run_wait_call(__func__, make_handle_span(handle, 1), Completion::kRemote);
}
dart_ret_t dart_wait_local(dart_handle_t* handle) {
  return run_wait_call(__func__, make_handle_span(handle, 1), Completion::kLocal);
}
dart_ret_t dart_waitall(dart_handle_t handles[], size_t n) {
  return run_wait_call(__func__, make_handle_span(handles, n), Completion::kRemote);
}
dart_ret_t dart_waitall_local(dart_handle_t handles[], size_t n) {
  return run_wait_call(__func__, make_handle_span(handles, n), Completion::kLocal);
}

dart_ret_t dart_test(dart_handle_t* handle, int32_t* done) {
  return run_test_call(__func__, make_handle_span(handle, 1), done, Completion::kRemote);
}
dart_ret_t dart_test_local(dart_handle_t* handle, int32_t* done) {
  return run_test_call(__func__, make_handle_span(handle, 1), done, Completion::kLocal);
}
dart_ret_t dart_testall(dart_handle_t handles[], size_t n, int32_t* done) {
  return run_test_call(__func__, make_handle_span(handles, n), done, Completion::kRemote);
}
dart_ret_t dart_testall_local(dart_handle_t handles[], size_t n, int32_t* done) {
  return run_test_call(__func__, make_handle_span(handles, n), done, Completion::kLocal);
}

dart_ret_t dart_handle_free(dart_handle_t* handle) {
  if (handle == nullptr || *handle == DART_HANDLE_NULL) return DART_OK;
  const Handle decoded(std::exchange(*handle, DART_HANDLE_NULL));
  if (decoded.is_collective() && global_state.runtime != nullptr)
    global_state.runtime->pending.abandon(decoded.get_serial());
  return DART_OK;
}
}
