// Compares dartx_team_split_locality with dart_team_create of the same teams. Run it under an MPI launcher.
#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx.h>

#include "bench/support/dart_main.hpp"

namespace fletch::bench {
namespace {

constexpr dart_locality_scope_t kScope = DART_LOCALITY_SCOPE_NODE;

void split_by_node(dart_team_t parent, bool with_leaders) {
  dart_team_t team = DART_TEAM_NULL;
  dart_team_t leaders = DART_TEAM_NULL;
  check_status(dartx_team_split_locality(parent, kScope, &team, with_leaders ? &leaders : nullptr));
  require(team != DART_TEAM_NULL, "a team");
  check_status(dart_team_destroy(&team));
  check_status(dart_team_destroy(&leaders));
}

void create_and_destroy_team(dart_team_t parent, dart_group_t group) {
  dart_team_t team = DART_TEAM_NULL;
  check_status(dart_team_create(parent, group, &team));
  require((team != DART_TEAM_NULL) == (group != DART_GROUP_NULL), "a team for each member");
  check_status(dart_team_destroy(&team));
}

/// The groups from which dart_team_create makes the same teams, built outside the timed region.
struct NodeGroups {
  NodeGroups() {
    dart_team_t team = DART_TEAM_NULL;
    dart_team_t leader_team = DART_TEAM_NULL;
    check_status(dartx_team_split_locality(DART_TEAM_ALL, kScope, &team, &leader_team));
    check_status(dart_team_get_group(team, &node));
    if (leader_team != DART_TEAM_NULL) check_status(dart_team_get_group(leader_team, &leaders));
    check_status(dart_team_destroy(&team));
    check_status(dart_team_destroy(&leader_team));
  }
  NodeGroups(const NodeGroups&) = delete;
  NodeGroups& operator=(const NodeGroups&) = delete;
  ~NodeGroups() {
    dart_group_destroy(&node);
    dart_group_destroy(&leaders);
  }

  dart_group_t node = DART_GROUP_NULL;
  dart_group_t leaders = DART_GROUP_NULL;
};

template <typename Body>
Batch repeat_with_new_parent(Body body) {
  return repeat([body](std::size_t) {
    dart_team_t parent = DART_TEAM_NULL;
    check_status(dart_team_clone(DART_TEAM_ALL, &parent));
    body(parent);
    check_status(dart_team_destroy(&parent));
  });
}

void add_team_cases() {
  for (const bool with_leaders : {false, true}) {
    register_case(with_leaders ? "split by node/with leaders" : "split by node/alone", [=](Trial& trial) {
      const NodeGroups groups;
      const auto create = [&](std::size_t) {
        create_and_destroy_team(DART_TEAM_ALL, groups.node);
        if (with_leaders) create_and_destroy_team(DART_TEAM_ALL, groups.leaders);
      };
      trial.compare({.run = repeat([&](std::size_t) { split_by_node(DART_TEAM_ALL, with_leaders); })},
                    {{.name = "dart_team_create", .run = repeat(create), .target = 1}});
    });
  }
  register_case("split by node/with a new parent", [](Trial& trial) {
    const NodeGroups groups;
    const Batch create =
        repeat_with_new_parent([&](dart_team_t parent) { create_and_destroy_team(parent, groups.node); });
    trial.compare({.run = repeat_with_new_parent([](dart_team_t parent) { split_by_node(parent, false); })},
                  {{.name = "dart_team_create", .run = create, .target = 1}});
  });
  register_case("locality init and finalize", [](Trial& trial) {
    trial.compare({.run = repeat([](std::size_t) {
                     check_status(dart_team_locality_init(DART_TEAM_ALL));
                     check_status(dart_team_locality_finalize(DART_TEAM_ALL));
                   })});
  });
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) { return fletch::bench::run_on_dart(argc, argv, fletch::bench::add_team_cases); }
