/* Locks, for mutual exclusion among the units of a team and their threads. */
#ifndef DART_SYNCHRONIZATION_H
#define DART_SYNCHRONIZATION_H

#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dart_lock_struct* dart_lock_t;

#define DART_LOCK_NULL ((dart_lock_t)NULL)

/** Collective. The caller destroys the lock. */
dart_ret_t dart_team_lock_init(dart_team_t team, dart_lock_t* lock) DART_NOTHROW;

/** Collective. Accepts and writes DART_LOCK_NULL, and succeeds after the lock's team or the runtime has ended. */
dart_ret_t dart_team_lock_destroy(dart_lock_t* lock) DART_NOTHROW;

/** Waits for the lock. Returns DART_ERR_INVAL if the caller already holds it. */
dart_ret_t dart_lock_acquire(dart_lock_t lock) DART_NOTHROW;

/** Does not wait. Sets `acquired` to 1 or 0. */
dart_ret_t dart_lock_try_acquire(dart_lock_t lock, int32_t* acquired) DART_NOTHROW;

/** The next holder sees transfers completed under the lock; pending ones are not flushed. Fails if not locked. */
dart_ret_t dart_lock_release(dart_lock_t lock) DART_NOTHROW;

/** Local, and usable outside init. False for DART_LOCK_NULL. */
bool dart_lock_initialized(struct dart_lock_struct const* lock) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
