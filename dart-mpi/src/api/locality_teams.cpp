#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <utility>
#include "dart-base/src/locality/locality_split.hpp"
#include "dart-mpi/src/api/boundary.hpp"

using namespace fletch;

extern "C" {

// dart_init has gathered the hardware layout, and trees are built on first use, so this only validates `team`.
dart_ret_t dart_team_locality_init(dart_team_t team) {
  return translate_exceptions(__func__, [&] { static_cast<void>(get_runtime().teams.at(team)); });
}

dart_ret_t dart_team_locality_finalize(dart_team_t team) {
  return translate_exceptions(__func__, [&] { get_runtime().locality.release_tree(get_runtime().teams.at(team)); });
}

dart_ret_t dart_unit_locality(dart_team_t team, dart_team_unit_t unit, dart_unit_locality_t** locality) {
  set_if_not_null(locality, nullptr);
  return run_api_call(__func__, [&](Runtime& runtime) {
    dereference_checked(locality, "locality") = &runtime.locality.get_unit_record(runtime.teams.at(team), unit.id);
  });
}

dart_ret_t dart_domain_team_locality(dart_team_t team, const char* tag, dart_domain_locality_t** domain) {
  set_if_not_null(domain, nullptr);
  const dart_ret_t code = run_api_call(__func__, [&](Runtime& runtime) {
    require_pointer(tag, "tag");
    dereference_checked(domain, "domain") = find_domain(runtime.locality.get_root(runtime.teams.at(team)), tag);
  });
  return code == DART_OK && *domain == nullptr ? DART_ERR_NOTFOUND : code;
}

dart_ret_t dart_group_locality_split(dart_group_t group, dart_domain_locality_t* domain, dart_locality_scope_t scope,
                                     size_t n, size_t* nout, dart_group_t* gout) {
  set_if_not_null(nout, 0);
  return run_api_call(__func__, [&](Runtime&) {
    require_pointer(nout, "nout");
    require_pointer(gout, "gout");
    if (n > INT32_MAX) fail(DART_ERR_INVAL, "n={} exceeds the maximum of {}", n, INT32_MAX);
    std::vector<UnitSet> parts =
        split_by_locality(dereference_checked(group, "group").units, dereference_checked(domain, "domain"), scope, n);
    std::vector<std::unique_ptr<dart_group_struct>> groups(n);
    for (auto& empty : groups) empty = std::make_unique<dart_group_struct>();
    for (size_t index = 0; index < parts.size(); ++index) groups[index]->units = std::move(parts[index]);
    for (auto& part_group : groups) *gout++ = part_group.release();
    *nout = parts.size();
  });
}

dart_ret_t dartx_team_split_locality(dart_team_t parent, dart_locality_scope_t scope, dart_team_t* team,
                                     dart_team_t* leaders) {
  set_if_not_null(team, DART_TEAM_NULL);
  set_if_not_null(leaders, DART_TEAM_NULL);
  const auto prepare = [&](Team& parent_team) {
    require_pointer(team, "team");
    check_scope(scope);
    if (scope == DART_LOCALITY_SCOPE_GROUP)
      fail(DART_ERR_INVAL, "scope=DART_LOCALITY_SCOPE_GROUP is not supported: group domains are local to one unit");
    JobLocality& locality = get_runtime().locality;
    std::array<RankMap, 2> orders = {locality.get_own_domain(parent_team, scope), RankMap()};
    if (leaders != nullptr && orders[0].to_global_id(0) == parent_team.job().me())
      orders[1] = locality.get_domain_leaders(parent_team, scope);
    return orders;
  };
  const auto create = [&](Runtime& runtime, Team& parent_team, std::array<RankMap, 2> orders) {
    const size_t count = leaders != nullptr ? 2 : 1;
    std::array<dart_team_t, 2> created{};
    const CollectiveDescriptor descriptor(Collective::kTeamSplitLocality, mix_hash(scope, count));
    runtime.teams.create(parent_team, descriptor, std::span(orders).first(count), created);
    *team = created[0];
    set_if_not_null(leaders, created[1]);
  };
  return run_collective_call(__func__, Collective::kTeamSplitLocality, parent, prepare, create, "parent");
}
}
