#pragma once

#include <dash/dart/if/dart.h>

#include <array>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "dart-mpi/src/rma/access.hpp"
#include "dart-mpi/src/runtime.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): the name belongs to the ABI.
struct dart_group_struct {
  fletch::UnitSet units;
};

namespace fletch {

/// The state that the C functions share. It has no destructor, since calls may arrive after static destructors have
/// run.
struct GlobalState {
  Runtime* runtime = nullptr;
  /// The team table for the fast paths. Null while the runtime is not initialized, or records a profile or trace.
  Team* const* fast_path_teams = nullptr;
};
[[gnu::visibility("hidden")]] extern GlobalState global_state;

/// Turns the exception being handled into a code and the thread's last error, and prints it.
[[gnu::cold]] dart_ret_t report_failure(const char* call) noexcept;

/// Ends the job if the exception being handled has left a collective on this member alone.
[[gnu::cold]] void abort_if_members_wait() noexcept;

/// Completes operations locally, unless the exception being handled is a bad argument, which starts none.
[[gnu::cold]] void release_caller_buffers(Runtime& runtime) noexcept;

inline Runtime& get_runtime() {
  if (global_state.runtime == nullptr) fail(DART_ERR_NOTINIT, "the runtime is not initialized");
  return *global_state.runtime;
}

/// Runs `body` and converts any exception into an error code. Call it directly only for local calls that take a few
/// nanoseconds.
template <typename Body>
inline dart_ret_t translate_exceptions(const char* name, Body body) noexcept {
  try {
    body();
    return DART_OK;
  } catch (...) {
    return report_failure(name);
  }
}

/// Publishes the call's name for diagnostics, and records the call for a profile or trace.
class CallScope {
 public:
  CallScope(Runtime& runtime, const char* name) : runtime_(runtime), name_(name) {
    call_state.name = name;
    if (runtime.recorder) [[unlikely]]
      begin_record();
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;
  ~CallScope() {
    if (start_ns_ != 0) [[unlikely]]
      end_record();
  }

 private:
  void begin_record();
  void end_record();

  Runtime& runtime_;
  const char* name_;
  std::uint64_t start_ns_ = 0;
};

/// Runs `body(runtime)` as the public call `name`.
template <typename Body>
inline dart_ret_t run_api_call(const char* name, Body body) noexcept {
  return translate_exceptions(name, [&] {
    Runtime& runtime = get_runtime();
    const CallScope scope(runtime, name);
    body(runtime);
  });
}

/// The same for a one-sided call. After a failure, none of its operations still uses the caller's buffers.
template <typename Body>
inline dart_ret_t run_one_sided_call(const char* name, Body body) noexcept {
  return run_api_call(name, [&](Runtime& runtime) {
    try {
      body(runtime);
    } catch (...) {
      release_caller_buffers(runtime);
      throw;
    }
  });
}

/// The same for a call that waits for another unit's program.
template <typename Body>
inline dart_ret_t run_blocking_call(const char* name, Body body) noexcept {
  return run_api_call(name, [&](Runtime& runtime) {
    require_outside_handler();
    body(runtime);
  });
}

/// The same for a collective call. If `body` fails without the other members, the job ends instead of hanging.
template <typename Body>
inline dart_ret_t run_collective_api_call(const char* name, Body body) noexcept {
  return run_blocking_call(name, [&](Runtime& runtime) {
    try {
      body(runtime);
    } catch (...) {
      abort_if_members_wait();
      throw;
    }
  });
}

/// Runs a collective: `prepare(team)` validates the arguments, and `body(runtime, team, prepared)` does the work. If
/// `prepare` throws on one member, all members fail. `id_name` is the name of `id` in the public header.
template <typename Prepare, typename Body>
inline dart_ret_t run_collective_call(const char* name, Collective collective, dart_team_t id, Prepare prepare,
                                      Body body, const char* id_name = "team") noexcept {
  return run_collective_api_call(name, [&](Runtime& runtime) {
    Team& team = runtime.teams.at(id, id_name);
    body(runtime, team, team.context().run_or_propagate_error(collective, [&] { return prepare(team); }));
  });
}

/// Creates a lock or a pool, whose constructor is collective. Its storage is allocated before that starts.
template <typename Object, typename... Arguments>
dart_ret_t create_team_object(const char* name, Collective collective, dart_team_t id, Object** handle,
                              const char* handle_name, Arguments... arguments) {
  static_assert(alignof(Object) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  using Storage = std::unique_ptr<void, void (*)(void*)>;
  if (handle != nullptr) *handle = nullptr;
  const auto prepare = [&](Team& team) {
    require_pointer(handle, handle_name);
    team.get_weak_ref();
    return Storage(operator new(sizeof(Object)), [](void* storage) { operator delete(storage); });
  };
  return run_collective_call(name, collective, id, prepare, [&](Runtime& runtime, Team& team, Storage storage) {
    new (storage.get()) Object(runtime, team, arguments...);
    *handle = static_cast<Object*>(storage.release());
  });
}

/// Destroys a lock or a pool. If its team or the runtime is already destroyed, only the handle is freed.
template <typename Object>
dart_ret_t destroy_team_object(const char* name, Object** handle) {
  if (handle == nullptr || *handle == nullptr) return DART_OK;
  const dart_ret_t code =
      (*handle)->is_team_alive() ? run_collective_api_call(name, [&](Runtime&) { (*handle)->close(); }) : DART_OK;
  if (code == DART_OK) delete std::exchange(*handle, nullptr);
  return code;
}

/// Returns `*pointer`, or throws if it is null. `name` is the parameter's name in the public header.
template <typename T>
T& dereference_checked(T* pointer, const char* name) {
  require_pointer(pointer, name);
  return *pointer;
}

/// Sets an optional output, or gives an output a defined value before the call can fail.
template <typename T, typename Value>
void set_if_not_null(T* pointer, Value value) {
  if (pointer != nullptr) *pointer = value;
}

}  // namespace fletch
