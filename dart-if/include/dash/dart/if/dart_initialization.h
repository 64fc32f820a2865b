/* Initialization and finalization of the runtime. */
#ifndef DART_INITIALIZATION_H
#define DART_INITIALIZATION_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Collective over the job. Starts MPI unless the program already has; only in that case may init and exit repeat.
 * A second init without an exit gives DART_ERR_OTHER.
 */
dart_ret_t dart_init(int* argc, char*** argv) DART_NOTHROW;

/** dart_init for threaded programs. Reports DART_THREAD_MULTIPLE exactly when MPI provides it. */
dart_ret_t dart_init_thread(int* argc, char*** argv, dart_thread_support_level_t* provided) DART_NOTHROW;

/** Collective over the job. Releases all teams, memory and locks, and ends MPI if dart_init started it. */
dart_ret_t dart_exit(void) DART_NOTHROW;

/** Local, and usable at any time. */
bool dart_initialized(void) DART_NOTHROW;

/** Aborts the whole job with `errorcode`. One unit suffices. */
void dart_abort(int errorcode) __attribute__((noreturn));

#ifdef __cplusplus
}
#endif

#endif
