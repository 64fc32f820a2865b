#include <dash/dart/if/dartx.h>

#include <memory>
#include <utility>

#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/rpc/rpc_channel.hpp"

using namespace fletch;

// NOLINTNEXTLINE(readability-identifier-naming): the name belongs to the ABI.
struct dartx_rpc_struct : RpcHandle {};

extern "C" {

dart_ret_t dartx_rpc_create(dart_team_t team, dartx_rpc_handler_t handler, void* context, dartx_rpc_t* rpc) {
  set_if_not_null(rpc, nullptr);
  return run_collective_call(
      __func__, Collective::kRpcCreate, team, [](Team&) { return std::make_unique<dartx_rpc_struct>(); },
      [&](Runtime& runtime, Team& resolved_team, std::unique_ptr<dartx_rpc_struct> handle) {
        runtime.rpc.create(resolved_team, handler, context, rpc != nullptr ? handle.get() : nullptr);
        *rpc = handle.release();
      });
}

dart_ret_t dartx_rpc_destroy(dartx_rpc_t* rpc) {
  if (rpc == nullptr || *rpc == nullptr) return DART_OK;
  RpcHandle& handle = **rpc;
  const dart_ret_t code =
      handle.channel->is_open()
          ? run_collective_api_call(__func__, [&](Runtime& runtime) { runtime.rpc.destroy(handle); })
          : DART_OK;
  if (code == DART_OK || !handle.channel) delete std::exchange(*rpc, nullptr);
  return code;
}

dart_ret_t dartx_rpc_barrier(dart_team_t team) {
  return run_collective_api_call(__func__, [&](Runtime& runtime) { runtime.rpc.run_barrier(runtime.teams.at(team)); });
}

dart_ret_t dartx_rpc_send(dartx_rpc_t rpc, dart_team_unit_t rank, int kind, const void* item, size_t size) {
  return run_api_call(__func__, [&](Runtime& runtime) {
    runtime.rpc.send(dereference_checked(rpc, "rpc"), rank.id, kind, item, size);
  });
}

dart_ret_t dartx_rpc_progress() {
  return run_api_call(__func__, [](Runtime& runtime) { runtime.rpc.make_progress(); });
}

dart_ret_t dartx_rpc_wait(dartx_rpc_t rpc, dart_team_unit_t rank, const int* flag) {
  return run_api_call(__func__, [&](Runtime& runtime) {
    runtime.rpc.wait_for_flag(dereference_checked(rpc, "rpc"), rank.id, dereference_checked(flag, "flag"));
  });
}

dart_ret_t dartx_rpc_fail(dartx_rpc_t rpc, const char* message) {
  return translate_exceptions(__func__, [&] {
    require_pointer(message, "message");
    get_usable_channel(dereference_checked(rpc, "rpc")).record_failure(message);
  });
}

dart_ret_t dartx_rpc_get_appender(dartx_rpc_t rpc, dartx_rpc_appender_t* appender) {
  return translate_exceptions(__func__, [&] {
    const RpcHandle& handle = dereference_checked(rpc, "rpc");
    dereference_checked(appender, "appender") = get_usable_channel(handle).make_appender(handle.index);
  });
}
}
