/*
 * DART, the C interface of the DASH runtime. dart_locality.h and dart_io.h are included separately.
 *
 * A "collective" call is made by every member of the team, in the same order; a "local" one involves no other unit.
 * An unknown team, segment or unit gives DART_ERR_INVAL.
 */
#ifndef DART_H
#define DART_H

#include <dash/dart/if/dart_communication.h>
#include <dash/dart/if/dart_config.h>
#include <dash/dart/if/dart_globmem.h>
#include <dash/dart/if/dart_initialization.h>
#include <dash/dart/if/dart_synchronization.h>
#include <dash/dart/if/dart_team_group.h>
#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

/** The version of the interface. dartx_version() gives Fletch's own. */
#define DART_VERSION_STR "3.2.0"
#define DART_BUILD_STR __DATE__ " " __TIME__

#endif
