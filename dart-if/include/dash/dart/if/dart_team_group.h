/* Groups, which are local sets of units, and teams, which communicate. */
#ifndef DART_TEAM_GROUP_H
#define DART_TEAM_GROUP_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Groups. All calls are local. The caller destroys each group that a call writes to an output. */

/** An ascending set of global ids. */
typedef struct dart_group_struct* dart_group_t;

#define DART_GROUP_NULL ((dart_group_t)NULL)

/** An empty group. */
dart_ret_t dart_group_create(dart_group_t* group) DART_NOTHROW;

/** Accepts and writes DART_GROUP_NULL. */
dart_ret_t dart_group_destroy(dart_group_t* group) DART_NOTHROW;

dart_ret_t dart_group_clone(dart_group_t group, dart_group_t* out) DART_NOTHROW;

dart_ret_t dart_group_union(dart_group_t a, dart_group_t b, dart_group_t* out) DART_NOTHROW;

dart_ret_t dart_group_intersect(dart_group_t a, dart_group_t b, dart_group_t* out) DART_NOTHROW;

/** Adding a member again changes nothing. */
dart_ret_t dart_group_addmember(dart_group_t group, dart_global_unit_t unit) DART_NOTHROW;

/** Removing an absent unit changes nothing. */
dart_ret_t dart_group_delmember(dart_group_t group, dart_global_unit_t unit) DART_NOTHROW;

dart_ret_t dart_group_ismember(dart_group_t group, dart_global_unit_t unit, int32_t* is_member) DART_NOTHROW;

dart_ret_t dart_group_size(dart_group_t group, size_t* size) DART_NOTHROW;

/** `members` has room for the group's size. */
dart_ret_t dart_group_getmembers(dart_group_t group, dart_global_unit_t* members) DART_NOTHROW;

/** Writes `n` groups, consecutive chunks of ceil(size / n) units. `nout` counts those that are not empty. */
dart_ret_t dart_group_split(dart_group_t group, size_t n, size_t* nout, dart_group_t* gout) DART_NOTHROW;

/** Writes `n` groups that follow the domains at `scope` below `domain`. `nout` counts those that are not empty. */
dart_ret_t dart_group_locality_split(dart_group_t group, dart_domain_locality_t* domain, dart_locality_scope_t scope,
                                     size_t n, size_t* nout, dart_group_t* gout) DART_NOTHROW;

/* Teams. Calls are local unless noted. */

#define DART_TEAM_ALL ((dart_team_t)0)
#define DART_TEAM_NULL ((dart_team_t)(-1))

/** A new group of the team's members, which the caller destroys. */
dart_ret_t dart_team_get_group(dart_team_t team, dart_group_t* group) DART_NOTHROW;

/**
 * Collective over `parent`. Units pass equal or disjoint groups. One that is not in its group, or passes
 * DART_GROUP_NULL, gets DART_TEAM_NULL.
 */
dart_ret_t dart_team_create(dart_team_t parent, dart_group_t group, dart_team_t* newteam) DART_NOTHROW;

/** Collective. Releases the team's memory and locks. Accepts and writes DART_TEAM_NULL; rejects DART_TEAM_ALL. */
dart_ret_t dart_team_destroy(dart_team_t* team) DART_NOTHROW;

/** Collective. A new team with the same members in the same order. */
dart_ret_t dart_team_clone(dart_team_t team, dart_team_t* newteam) DART_NOTHROW;

dart_ret_t dart_team_myid(dart_team_t team, dart_team_unit_t* myid) DART_NOTHROW;

dart_ret_t dart_team_size(dart_team_t team, size_t* size) DART_NOTHROW;

/** Outside init, writes -1 and gives DART_ERR_OTHER. */
dart_ret_t dart_myid(dart_global_unit_t* myid) DART_NOTHROW;

/** Outside init, writes 0 and gives DART_ERR_OTHER. */
dart_ret_t dart_size(size_t* size) DART_NOTHROW;

/** A rank past the team's size writes -1 and gives DART_ERR_INVAL. */
dart_ret_t dart_team_unit_l2g(dart_team_t team, dart_team_unit_t rank, dart_global_unit_t* unit) DART_NOTHROW;

/** A unit outside the team writes -1 and gives DART_OK. */
dart_ret_t dart_team_unit_g2l(dart_team_t team, dart_global_unit_t unit, dart_team_unit_t* rank) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
