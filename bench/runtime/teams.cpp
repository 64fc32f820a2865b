#include <dash/dart/if/dart_locality.h>

#include <array>

#include "bench/runtime/cases.hpp"
#include "bench/support/communicators.hpp"

namespace fletch::bench {
namespace {

void destroy_team(dart_team_t team) { check_status(dart_team_destroy(&team)); }

/// Creation and destruction of a team of all units.
Variant make_team_create_variant(dart_group_t all_units, double target = 0) {
  return {.name = "dart_team_create + destroy",
          .run = repeat([all_units](std::size_t) {
            const Subteam team(all_units);
            require(team != DART_TEAM_NULL, "dart_team_create returned DART_TEAM_NULL to a member");
          }),
          .target = target};
}

double get_mpi_target_ratio() { return is_single_node() ? 0.25 : 0.5; }

void compare_create(Trial& trial) {
  const UnitRange all_units;
  trial.compare(make_team_create_variant(all_units), {make_comm_create_variant(get_mpi_target_ratio())});
}

void compare_split(Trial& trial, int colors, bool reversed) {
  const int color = get_rank() % colors;
  const int key = reversed ? -get_rank() : get_rank();
  const int expected_rank = (reversed ? get_unit_count() - 1 - get_rank() : get_rank()) / colors;
  auto split_once = [&](std::size_t) {
    dart_team_t team = DART_TEAM_NULL;
    check_status(dartx_team_split(DART_TEAM_ALL, color, key, &team));
    dart_team_unit_t rank;
    check_status(dart_team_myid(team, &rank));
    require(rank.id == expected_rank, "dartx_team_split: the new rank does not match the order of the keys");
    destroy_team(team);
  };
  trial.compare({.run = repeat(split_once)}, {make_comm_split_variant(get_mpi_target_ratio(), color, key)});
}

/// A split that should cost no more than dart_team_create.
template <typename Split>
void add_regular_split(const std::string& name, Split split_once) {
  register_case(name, [split_once](Trial& trial) {
    const UnitRange all_units;
    trial.compare({.run = repeat(split_once)}, {make_team_create_variant(all_units, 1)});
  });
}

void add_regular_splits() {
  const std::size_t units = get_unit_count();
  add_regular_split("team/split_strided", [units](std::size_t) {
    dart_team_t team = DART_TEAM_NULL;
    check_status(dartx_team_split_strided(DART_TEAM_ALL, 0, 2, (units + 1) / 2, &team));
    destroy_team(team);
  });
  const std::size_t rows = units % 2 == 0 ? 2 : 1;
  add_regular_split("team/split_grid", [extents = std::array{rows, units / rows}](std::size_t) {
    std::array<dart_team_t, 2> teams{};
    check_status(dartx_team_split_grid(DART_TEAM_ALL, extents.size(), extents.data(), teams.data()));
    destroy_team(teams[1]);
    destroy_team(teams[0]);
  });
  add_regular_split("team/split_locality", [](std::size_t) {
    dart_team_t node = DART_TEAM_NULL;
    dart_team_t leaders = DART_TEAM_NULL;
    check_status(dartx_team_split_locality(DART_TEAM_ALL, DART_LOCALITY_SCOPE_NODE, &node, &leaders));
    destroy_team(leaders);
    destroy_team(node);
  });
}

/// One level of a recursive algorithm: create a team, allocate, communicate, and destroy it.
void compare_life_cycle(Trial& trial) {
  const UnitRange all_units;
  const int next_rank = (get_rank() + 1) % get_unit_count();
  const std::uint64_t units = get_unit_count();
  std::uint64_t value = 0;
  auto run_life_cycle = [&](std::size_t) {
    const Subteam team(all_units);
    check_status(dart_team_locality_init(team));
    dart_gptr_t memory;
    check_status(dart_team_memalloc_aligned(team, kPageBytes, DART_TYPE_BYTE, &memory));
    ++value;
    dart_gptr_setunit(&memory, next_rank);
    check_status(dart_put_blocking(memory, &value, 1, kWordType, kWordType));
    std::uint64_t sum = 0;
    check_status(dart_allreduce(&value, &sum, 1, kWordType, DART_OP_SUM, team));
    require(sum == value * units, "allreduce on the new team: the sum differs from value * unit count");
    check_status(dart_team_memfree(memory));
    check_status(dart_team_locality_finalize(team));
  };
  trial.compare({.run = repeat(run_life_cycle)}, make_exchange_variants(15));
}

void compare_allocate(Trial& trial) {
  auto allocate_once = [](std::size_t) {
    dart_gptr_t memory;
    check_status(dart_team_memalloc_aligned(DART_TEAM_ALL, kPageBytes, DART_TYPE_BYTE, &memory));
    check_status(dart_team_memfree(memory));
  };
  trial.compare({.run = repeat(allocate_once)}, make_exchange_variants(5));
}

}  // namespace

void add_team_cases() {
  register_case("team/create", compare_create);
  register_case("team/split_two_colors", [](Trial& trial) { compare_split(trial, 2, false); });
  register_case("team/split_reversed", [](Trial& trial) { compare_split(trial, 1, true); });
  add_regular_splits();
  if (is_single_node()) {
    register_case("team/life_cycle", compare_life_cycle);
    register_case("memory/allocate_4KiB", compare_allocate);
  }
}

}  // namespace fletch::bench
