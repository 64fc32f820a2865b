#include <dash/dart/if/dartx_mpi.h>

#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/api/companion.hpp"
#include "dart-mpi/src/collective/communicator_cache.hpp"
#include "dart-mpi/src/team/splits.hpp"

using namespace fletch;

namespace {

template <typename Make>
dart_ret_t make_team(const char* name, Collective collective, dart_team_t parent, const char* parent_name,
                     dart_team_t* out, const char* out_name, Make make) {
  set_if_not_null(out, DART_TEAM_NULL);
  return run_collective_call(
      name, collective, parent, [&](Team&) { return &dereference_checked(out, out_name); },
      [&](Runtime& runtime, Team& team, dart_team_t* result) { *result = make(runtime.teams, team); }, parent_name);
}

/// dart_myid and dart_size return DART_ERR_OTHER, not DART_ERR_NOTINIT, if the runtime is not initialized.
const Job& get_job_for_query() {
  if (global_state.runtime == nullptr) fail(DART_ERR_OTHER, "the runtime is not initialized");
  return global_state.runtime->job;
}

}  // namespace

extern "C" {

dart_ret_t dart_team_create(dart_team_t parent, dart_group_t group, dart_team_t* newteam) {
  return make_team(__func__, Collective::kTeamCreate, parent, "parent", newteam, "newteam",
                   [&](TeamTable& teams, Team& parent_team) {
                     return create_from_subgroup(teams, parent_team,
                                                 group != DART_GROUP_NULL ? &group->units : nullptr);
                   });
}

dart_ret_t dart_team_clone(dart_team_t team, dart_team_t* newteam) {
  return make_team(__func__, Collective::kTeamClone, team, "team", newteam, "newteam", clone_team);
}

dart_ret_t dartx_team_split(dart_team_t parent, int color, int key, dart_team_t* team) {
  return make_team(__func__, Collective::kTeamSplit, parent, "parent", team, "team",
                   [&](TeamTable& teams, Team& parent_team) { return split_by_color(teams, parent_team, color, key); });
}

dart_ret_t dartx_team_split_strided(dart_team_t parent, size_t start, size_t stride, size_t size, dart_team_t* team) {
  return make_team(
      __func__, Collective::kTeamSplitStrided, parent, "parent", team, "team",
      [&](TeamTable& teams, Team& parent_team) { return split_strided(teams, parent_team, start, stride, size); });
}

dart_ret_t dartx_team_split_grid(dart_team_t parent, size_t ndims, const size_t extents[], dart_team_t teams[]) {
  const auto prepare = [&](Team&) {
    require_pointer(teams, "teams");
    return std::span(&dereference_checked(extents, "extents"), ndims);
  };
  return run_collective_call(
      __func__, Collective::kTeamSplitGrid, parent, prepare,
      [&](Runtime& runtime, Team& parent_team, auto grid) { split_grid(runtime.teams, parent_team, grid, teams); },
      "parent");
}

dart_ret_t dartx_team_create_from_group(dart_group_t group, int tag, dart_team_t* team) {
  set_if_not_null(team, DART_TEAM_NULL);
  return run_collective_api_call(__func__, [&](Runtime& runtime) {
    create_from_group(runtime.teams, dereference_checked(group, "group").units, tag, team);
  });
}

dart_ret_t dartx_team_from_comm(MPI_Comm comm, dart_team_t* team) {
  set_if_not_null(team, DART_TEAM_NULL);
  return run_collective_api_call(__func__, [&](Runtime& runtime) { create_from_comm(runtime.teams, comm, team); });
}

dart_ret_t dartx_team_to_comm(dart_team_t team, MPI_Comm* comm) {
  set_if_not_null(comm, MPI_COMM_NULL);
  return run_collective_call(
      __func__, Collective::kTeamToComm, team, [&](Team&) { return &dereference_checked(comm, "comm"); },
      [](Runtime&, Team& resolved_team, MPI_Comm* result) {
        *result = create_comm(resolved_team.context(), Collective::kTeamToComm).disown();
        MPI_Comm_set_errhandler(*result, MPI_ERRORS_ARE_FATAL);  // MPI's default.
      });
}

dart_ret_t dartx_private_run_with_comm(const char* call, dart_team_t team, const char* argument_error,
                                       const char* (*callback)(MPI_Comm, void*), void* data) {
  return run_collective_api_call(call, [&](Runtime& runtime) {
    Team& resolved_team = runtime.teams.at(team);
    resolved_team.context().run_or_propagate_error(Collective::kTeamToComm, [&] {
      if (argument_error != nullptr) fail(DART_ERR_INVAL, "{}", argument_error);
    });
    if (const char* callback_error =
            callback(create_comm(resolved_team.context(), Collective::kTeamToComm).get(), data))
      fail(DART_ERR_OTHER, "{}", callback_error);
  });
}

dart_ret_t dart_team_destroy(dart_team_t* team) {
  if (team != nullptr && *team == DART_TEAM_NULL) return DART_OK;
  return run_collective_api_call(__func__, [&](Runtime& runtime) {
    Team& resolved_team = runtime.teams.at(dereference_checked(team, "team"), "*team");
    if (*team != DART_TEAM_ALL) runtime.rpc.close_channel(resolved_team);
    runtime.teams.destroy(resolved_team);
    *team = DART_TEAM_NULL;
  });
}

dart_ret_t dart_team_myid(dart_team_t team, dart_team_unit_t* myid) {
  set_if_not_null(myid, DART_UNDEFINED_UNIT_ID);
  return translate_exceptions(__func__,
                              [&] { dereference_checked(myid, "myid") = get_runtime().teams.at(team).my_rank(); });
}

dart_ret_t dart_team_size(dart_team_t team, size_t* size) {
  set_if_not_null(size, 0);
  return translate_exceptions(__func__,
                              [&] { dereference_checked(size, "size") = get_runtime().teams.at(team).size(); });
}

uint64_t dartx_team_serial(dart_team_t team) {
  return global_state.runtime != nullptr ? global_state.runtime->teams.get_serial(team) : 0;
}

dart_ret_t dart_myid(dart_global_unit_t* myid) {
  set_if_not_null(myid, DART_UNDEFINED_UNIT_ID);
  return translate_exceptions(__func__, [&] { dereference_checked(myid, "myid") = get_job_for_query().me(); });
}

dart_ret_t dart_size(size_t* size) {
  set_if_not_null(size, 0);
  return translate_exceptions(__func__, [&] { dereference_checked(size, "size") = get_job_for_query().size(); });
}

dart_ret_t dart_team_unit_l2g(dart_team_t team, dart_team_unit_t rank, dart_global_unit_t* unit) {
  set_if_not_null(unit, DART_UNDEFINED_UNIT_ID);
  return translate_exceptions(__func__, [&] {
    const Team& resolved_team = get_runtime().teams.at(team);
    resolved_team.require_rank(rank.id, "rank");
    dereference_checked(unit, "unit") = resolved_team.order().to_global_id(rank.id);
  });
}

dart_ret_t dart_team_unit_g2l(dart_team_t team, dart_global_unit_t unit, dart_team_unit_t* rank) {
  set_if_not_null(rank, DART_UNDEFINED_UNIT_ID);
  return translate_exceptions(__func__, [&] {
    const Team& resolved_team = get_runtime().teams.at(team);
    get_runtime().job.require_unit(unit.id);
    dereference_checked(rank, "rank") = resolved_team.order().rank_of(unit.id);
  });
}
}
