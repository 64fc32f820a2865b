#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

constexpr double kTargetSeconds = 5e-9;

/// `query(team, group, unit)` returns whether the result is correct. The team and the group hold all units.
template <typename Query>
void add_query(const std::string& name, Query query) {
  register_case("query/" + name, [query](Trial& trial) {
    const UnitRange group;
    const Subteam team(group);
    const int units = get_unit_count();
    auto run_queries = [&](std::size_t count) {
      const dart_team_t team_id = team;
      int unit = 0;
      for (std::size_t i = 0; i < count; ++i) {
        require(query(team_id, group, unit), "the query failed or returned an unexpected value");
        unit = unit + 1 == units ? 0 : unit + 1;
      }
    };
    trial.compare({.run = run_queries, .target = kTargetSeconds});
  });
}

}  // namespace

void add_query_cases() {
  add_query("team_myid", [me = get_rank()](dart_team_t team, dart_group_t, int) {
    dart_team_unit_t id;
    return dart_team_myid(team, &id) == DART_OK && id.id == me;
  });
  add_query("team_size", [units = std::size_t(get_unit_count())](dart_team_t team, dart_group_t, int) {
    std::size_t size = 0;
    return dart_team_size(team, &size) == DART_OK && size == units;
  });
  add_query("unit_l2g", [](dart_team_t team, dart_group_t, int unit) {
    dart_global_unit_t id;
    return dart_team_unit_l2g(team, unit, &id) == DART_OK && id.id == unit;
  });
  add_query("unit_g2l", [](dart_team_t team, dart_group_t, int unit) {
    dart_team_unit_t id;
    return dart_team_unit_g2l(team, unit, &id) == DART_OK && id.id == unit;
  });
  add_query("group_ismember", [](dart_team_t, dart_group_t group, int unit) {
    std::int32_t member = 0;
    return dart_group_ismember(group, unit, &member) == DART_OK && member != 0;
  });
}

}  // namespace fletch::bench
