#pragma once

#include <cstddef>
#include <span>

#include "dart-mpi/src/team/team_table.hpp"

namespace fletch {

// Team constructors. Each returns DART_TEAM_NULL on a unit that is not a member of a new team.

/// `group` is null for a caller that is not a member. Callers may give different groups if they are disjoint.
dart_team_t create_from_subgroup(TeamTable& teams, Team& parent, const UnitSet* group);
dart_team_t clone_team(TeamTable& teams, Team& parent);
dart_team_t split_by_color(TeamTable& teams, Team& parent, int color, int key);
dart_team_t split_strided(TeamTable& teams, Team& parent, std::size_t start, std::size_t stride, std::size_t size);
void split_grid(TeamTable& teams, Team& parent, std::span<const std::size_t> extents, dart_team_t* line_teams);

// These have no parent team through which the caller could propagate an error, so they check `created` for null
// themselves. A non-member leaves `*created` unchanged.
void create_from_group(TeamTable& teams, const UnitSet& members, int tag, dart_team_t* created);
void create_from_comm(TeamTable& teams, MPI_Comm comm, dart_team_t* created);

}  // namespace fletch
