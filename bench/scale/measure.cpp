// Team creation + destruction on real units, compared with MPI, with message and byte counts.

#include <dash/dart/if/dartx.h>

#include "bench/scale/patterns.hpp"
#include "bench/scale/traffic.hpp"
#include "bench/support/communicators.hpp"
#include "bench/support/dart_main.hpp"
#include "bench/support/dart_objects.hpp"

namespace fletch::bench {

Traffic& get_unit_traffic() {
  static Traffic traffic;
  return traffic;
}

namespace {

template <typename Action>
Traffic measure_traffic(Action action) {
  get_unit_traffic() = {};
  action();
  return get_unit_traffic();
}

void report_traffic(Trial& trial, const Traffic& traffic) {
  trial.set_counter("messages", allreduce_max(static_cast<double>(traffic.messages)));
  trial.set_counter("bytes", allreduce_max(static_cast<double>(traffic.bytes)));
}

void make_teams(Pattern pattern, dart_group_t group, const StridedRange& range, const std::size_t* grid,
                dart_team_t* teams) {
  switch (pattern) {
    case Pattern::kClone:
      return check_status(dart_team_clone(DART_TEAM_ALL, teams));
    case Pattern::kHalving:
      return check_status(dart_team_create(DART_TEAM_ALL, group, teams));
    case Pattern::kByNode:
      return check_status(dartx_team_split_locality(DART_TEAM_ALL, DART_LOCALITY_SCOPE_NODE, teams, nullptr));
    case Pattern::kGrid:
      return check_status(dartx_team_split_grid(DART_TEAM_ALL, 2, grid, teams));
    case Pattern::kByColor:
      return check_status(dartx_team_split(DART_TEAM_ALL, range.first, 0, teams));
  }
}

/// One MPI call for each of the caller's teams.
template <typename Make>
Variant make_communicator_variant(const std::vector<StridedRange>& ranges, Make make) {
  Variant all = make(ranges.front());
  if (ranges.size() > 1) {
    all.run = [first = all.run, second = make(ranges.back()).run](std::size_t count) {
      first(count);
      second(count);
    };
  }
  all.count = is_oversubscribed() ? 1 : 0;
  // When oversubscribed, a single call can take seconds, so it is timed once.
  constexpr int kMaxUnitsForRounds = 16;
  if (is_oversubscribed() && get_unit_count() > kMaxUnitsForRounds) {
    all.timed = [run = all.run, seconds = std::make_shared<double>(0)](std::size_t) {
      if (*seconds == 0) {
        const double start = get_seconds();
        run(1);
        *seconds = get_seconds() - start;
      }
      return *seconds;
    };
  }
  return all;
}

void compare_pattern(Trial& trial, Pattern pattern) {
  require(get_unit_count() % get_node_count() == 0, "the unit count must be a multiple of the node count");
  const int me = get_rank();
  const std::vector<StridedRange> ranges =
      get_expected_teams(pattern, me, get_unit_count(), get_unit_count() / get_node_count());
  const UnitRange group(ranges[0].first, ranges[0].first + ranges[0].count - 1);
  const auto grid = get_grid_extents(get_unit_count());
  auto create_and_destroy = [&](std::size_t) {
    std::array<dart_team_t, 2> teams{};
    make_teams(pattern, group, ranges[0], grid.data(), teams.data());
    for (std::size_t index = ranges.size(); index-- > 0;) {
      std::size_t size = 0;
      dart_team_unit_t rank;
      check_status(dart_team_size(teams[index], &size));
      check_status(dart_team_myid(teams[index], &rank));
      require(static_cast<int>(size) == ranges[index].count && rank.id == ranges[index].get_rank_of(me),
              "a new team's size or rank differs from the split pattern");
      check_status(dart_team_destroy(&teams[index]));
    }
  };
  auto create = [](const StridedRange& range) {
    return make_comm_create_variant(0, range.first, range.first + (range.count - 1) * range.stride, range.stride);
  };
  auto split = [](const StridedRange& range) { return make_comm_split_variant(0, range.first, 0); };
  trial.compare({.run = repeat(create_and_destroy), .count = is_oversubscribed() ? 20U : 0U},
                {make_communicator_variant(ranges, create), make_communicator_variant(ranges, split)});
  report_traffic(trial, measure_traffic([&] { create_and_destroy(0); }));
}

void measure_restart(Trial& trial) {
  auto create_and_destroy = [](std::size_t) {
    check_status(dart_exit());
    check_status(dart_init(nullptr, nullptr));
  };
  trial.compare({.run = repeat(create_and_destroy), .count = 1});
  report_traffic(trial, measure_traffic([&] { create_and_destroy(0); }));
}

void add_scale_cases() {
  for (const Pattern pattern : kPatterns) {
    register_case(get_pattern_name(pattern), [pattern](Trial& trial) { compare_pattern(trial, pattern); });
  }
  register_case("restart", measure_restart);
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) { return fletch::bench::run_on_dart(argc, argv, fletch::bench::add_scale_cases); }
