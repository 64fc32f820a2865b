/* The locality tree: where a team's units run. Calls are local unless noted. */
#ifndef DART_LOCALITY_H
#define DART_LOCALITY_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Collective. Makes the team's tree available. dart_init does so for DART_TEAM_ALL. */
dart_ret_t dart_team_locality_init(dart_team_t team) DART_NOTHROW;

/** Frees the team's tree and unit records. */
dart_ret_t dart_team_locality_finalize(dart_team_t team) DART_NOTHROW;

/** Returns a member's record, which the runtime owns. It is writable and its address is stable. */
dart_ret_t dart_unit_locality(dart_team_t team, dart_team_unit_t unit, dart_unit_locality_t** locality) DART_NOTHROW;

/** Returns a domain of the team's own tree, which the runtime owns. The root's tag is ".". */
dart_ret_t dart_domain_team_locality(dart_team_t team, const char* tag, dart_domain_locality_t** domain) DART_NOTHROW;

/** An empty domain, which the caller destroys. */
dart_ret_t dart_domain_create(dart_domain_locality_t** domain) DART_NOTHROW;

/** A deep copy, which the caller destroys. */
dart_ret_t dart_domain_clone(const dart_domain_locality_t* domain, dart_domain_locality_t** copy) DART_NOTHROW;

/** Frees a result of create or clone, with everything below it. */
dart_ret_t dart_domain_destroy(dart_domain_locality_t* domain) DART_NOTHROW;

/** Makes `lhs` a deep copy of `rhs`. */
dart_ret_t dart_domain_assign(dart_domain_locality_t* lhs, const dart_domain_locality_t* rhs) DART_NOTHROW;

/** Points `found` into the tree, at `tag` in the subtree of `domain`. No match gives DART_ERR_NOTFOUND and NULL. */
dart_ret_t dart_domain_find(const dart_domain_locality_t* domain, const char* tag,
                            dart_domain_locality_t** found) DART_NOTHROW;

/** Keeps only the named subtrees and their ancestors. Tags stay as they are. */
dart_ret_t dart_domain_select(dart_domain_locality_t* domain, int ntags, const char** tags) DART_NOTHROW;

/** Drops the named subtrees. Tags stay as they are. */
dart_ret_t dart_domain_exclude(dart_domain_locality_t* domain, int ntags, const char** tags) DART_NOTHROW;

/** Inserts `child` at position `rel_id`, or last if that is negative. `parent` then owns it. */
dart_ret_t dart_domain_add_subdomain(dart_domain_locality_t* parent, dart_domain_locality_t* child,
                                     int rel_id) DART_NOTHROW;

/** Moves `child` to position `rel_id` of `new_parent`, or last if that is negative. */
dart_ret_t dart_domain_move_subdomain(dart_domain_locality_t* child, dart_domain_locality_t* new_parent,
                                      int rel_id) DART_NOTHROW;

/** Fills `parts` with `num_parts` copies of `domain`, each pruned to one chunk of the domains at `scope`. */
dart_ret_t dart_domain_split_scope(const dart_domain_locality_t* domain, dart_locality_scope_t scope, int num_parts,
                                   dart_domain_locality_t* parts) DART_NOTHROW;

/**
 * The topmost domains at `scope`, in tree order. The caller passes the array, but not the domains, to free(). No match
 * gives DART_ERR_NOTFOUND, 0 and NULL.
 */
dart_ret_t dart_domain_scope_domains(const dart_domain_locality_t* domain, dart_locality_scope_t scope, int* count,
                                     dart_domain_locality_t*** domains) DART_NOTHROW;

/** The tags of those domains. The caller passes each string and the array to free(). */
dart_ret_t dart_domain_scope_tags(const dart_domain_locality_t* domain, dart_locality_scope_t scope, int* count,
                                  char*** tags) DART_NOTHROW;

/**
 * Moves the named domains into a new group below their lowest common ancestor, and retags them. `group_tag_out` has
 * room for DART_LOCALITY_DOMAIN_TAG_MAX_SIZE bytes.
 */
dart_ret_t dart_domain_group(dart_domain_locality_t* domain, int ntags, const char** tags,
                             char* group_tag_out) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
