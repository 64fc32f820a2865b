#pragma once

#include <dash/dart/if/dartx.h>

#include <functional>
#include <string>
#include <vector>

namespace fletch::test {

/// Calls of one kind, made by all units on a new team of the whole job. `run` marks those that may fail with INJECT,
/// checks the results of those that succeed, and frees what it creates.
struct InjectionCase {
  std::string name;
  std::function<void(dart_team_t team)> run;
};

std::vector<InjectionCase> make_collective_cases();
std::vector<InjectionCase> make_object_cases();
std::vector<InjectionCase> make_one_sided_cases();

/// Collective, through MPI alone. Returns the number of units on which `condition` holds.
int count_units(bool condition);

/// Collective. Checks that a call has succeeded on all units or on none, and returns which.
bool check_uniform_result(dart_ret_t code);

/// Collective. Checks that an allreduce on `team`, which has `size` members, gives the correct result.
void check_team(dart_team_t team, int size);

}  // namespace fletch::test
