/* Parallel HDF5 on a team. Only builds with HDF5 define the function. */
#ifndef DART_IO_H
#define DART_IO_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>
#include <hdf5.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Collective over `team`. Makes the file access property list `plist_id` use MPI-IO among the team's units. */
dart_ret_t dart__io__hdf5__prep_mpio(hid_t plist_id, dart_team_t team) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
