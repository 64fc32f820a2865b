/* Fletch's extensions to DART. They follow the standard calls' error rules. */
#ifndef DARTX_H
#define DARTX_H

#include <dash/dart/if/dart.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors. Local, and usable outside init. The texts belong to the library. */

/** Fletch's version, such as "1.2.3". */
const char* dartx_version(void) DART_NOTHROW;

/** A short description of a return code. */
const char* dartx_strerror(dart_ret_t code) DART_NOTHROW;

/** The message of the calling thread's last failed call, or "". Valid until that thread's next failure. */
const char* dartx_last_error(void) DART_NOTHROW;

/* Teams. Collective over `parent` unless noted. A unit left out gets DART_TEAM_NULL. The caller destroys each team. */

#define DARTX_COLOR_NONE (-1)

/** One team for each `color` >= 0, ordered by `key` and then by rank in `parent`. */
dart_ret_t dartx_team_split(dart_team_t parent, int color, int key, dart_team_t* team) DART_NOTHROW;

/** The team of parent ranks `start`, `start + stride`, ... (`size` of them), in that order. All pass the same. */
dart_ret_t dartx_team_split_strided(dart_team_t parent, size_t start, size_t stride, size_t size,
                                    dart_team_t* team) DART_NOTHROW;

#define DARTX_GRID_MAX_DIMS 8

/**
 * Lays `parent` out as a row-major grid of `extents`, whose product is its size. `teams[d]` becomes the caller's line
 * along dimension `d`: the units whose other coordinates equal its own.
 */
dart_ret_t dartx_team_split_grid(dart_team_t parent, size_t ndims, const size_t extents[],
                                 dart_team_t teams[]) DART_NOTHROW;

/** One team for each domain at `scope`. Unless `leaders` is NULL on all units, it joins the first unit of each. */
dart_ret_t dartx_team_split_locality(dart_team_t parent, dart_locality_scope_t scope, dart_team_t* team,
                                     dart_team_t* leaders) DART_NOTHROW;

/**
 * Collective over the members of `group` alone. `tag`, from 0 to 32767, distinguishes calls that threads of one unit
 * make at the same time.
 */
dart_ret_t dartx_team_create_from_group(dart_group_t group, int tag, dart_team_t* team) DART_NOTHROW;

/** Local. Unlike team ids, this number is never reused within a process. It is 0 for an unknown team. */
uint64_t dartx_team_serial(dart_team_t team) DART_NOTHROW;

/* Signals. A signal is an aligned uint64_t in global memory, changed only by signals and atomics. */

typedef enum { DARTX_CMP_EQ, DARTX_CMP_NE, DARTX_CMP_GT, DARTX_CMP_GE, DARTX_CMP_LT, DARTX_CMP_LE } dartx_cmp_t;

#define DARTX_WAIT_FOREVER (-1.0)

/**
 * Puts `nelem` contiguous elements, then applies `op` (DART_OP_REPLACE or DART_OP_SUM) with `value` to `signal`, which
 * lies on the same unit. The data is visible before the signal. `src` is reusable on return, and both arrive without a
 * flush.
 */
dart_ret_t dartx_put_signal(dart_gptr_t dest, const void* src, size_t nelem, dart_datatype_t type, dart_gptr_t signal,
                            uint64_t value, dart_operation_t op) DART_NOTHROW;

/**
 * Waits until `signal cmp value` holds, as unsigned numbers. Returns DART_PENDING after `timeout_seconds`; 0 polls
 * once, and a negative timeout is infinite. `seen`, unless NULL, gets the last value read. A read of a signal on
 * another node, or in another unit's registered private memory, blocks until that unit responds, even past the timeout.
 */
dart_ret_t dartx_wait_until(dart_gptr_t signal, dartx_cmp_t cmp, uint64_t value, double timeout_seconds,
                            uint64_t* seen) DART_NOTHROW;

/* Atomics. */

/** dart_fetch_and_op with a handle: `result` holds the old value after a wait, a successful test or a flush. */
dart_ret_t dartx_fetch_and_op_handle(dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                                     dart_operation_t op, dart_handle_t* handle) DART_NOTHROW;

/**
 * Adds `*scale` (NULL for 1) times `nblocks` blocks of `blocklen` elements, atomically for each element. Strides are in
 * bytes, from block start to block start; the blocks at `dest` must not overlap. `values` is reusable on return, and
 * the sums complete at a flush.
 */
dart_ret_t dartx_accumulate_strided(dart_gptr_t dest, size_t dest_stride, const void* values, size_t values_stride,
                                    size_t nblocks, size_t blocklen, dart_datatype_t type,
                                    const void* scale) DART_NOTHROW;

/* Collectives. Counts and displacements are in elements, with one entry for each member. */

dart_ret_t dartx_alltoallv(const void* send, const size_t nsend[], const size_t send_displs[], dart_datatype_t type,
                           void* recv, const size_t nrecv[], const size_t recv_displs[], dart_team_t team) DART_NOTHROW;

/** `recv`, `nrecv` and `displs` are significant on the root only. */
dart_ret_t dartx_gatherv(const void* send, size_t nsend, dart_datatype_t type, void* recv, const size_t nrecv[],
                         const size_t displs[], dart_team_unit_t root, dart_team_t team) DART_NOTHROW;

/** `send`, `nsend` and `displs` are significant on the root only. */
dart_ret_t dartx_scatterv(const void* send, const size_t nsend[], const size_t displs[], dart_datatype_t type,
                          void* recv, size_t nrecv, dart_team_unit_t root, dart_team_t team) DART_NOTHROW;

/** Rank r receives the reduction over ranks 0 to r. */
dart_ret_t dartx_scan(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                      dart_team_t team) DART_NOTHROW;

/** Rank r receives the reduction over ranks 0 to r - 1. Rank 0's `recv` stays as it is. */
dart_ret_t dartx_exscan(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                        dart_team_t team) DART_NOTHROW;

/*
 * Non-blocking collectives. Members start them in the same order; blocking ones may come in between. The buffers
 * belong to the runtime until a wait or test completes the handle, which is also where mismatches are reported.
 * They progress while the unit waits or tests in the runtime.
 */

dart_ret_t dartx_ibarrier(dart_team_t team, dart_handle_t* handle) DART_NOTHROW;

dart_ret_t dartx_ibcast(void* buf, size_t nelem, dart_datatype_t type, dart_team_unit_t root, dart_team_t team,
                        dart_handle_t* handle) DART_NOTHROW;

dart_ret_t dartx_iallreduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                            dart_team_t team, dart_handle_t* handle) DART_NOTHROW;

/* Memory. */

/**
 * Local. The address at which the caller can load and store what `gptr` names, or NULL if it lies on another node or in
 * another unit's registered private memory. `bytes_left`, unless NULL, gets the distance to the end of that unit's
 * part.
 */
dart_ret_t dartx_gptr_direct(dart_gptr_t gptr, void** addr, size_t* bytes_left) DART_NOTHROW;

/** NUMA placements. A number from 0 up names a node. */
#define DARTX_NUMA_LOCAL (-1)
#define DARTX_NUMA_INTERLEAVED (-2)

#define DARTX_MAX_ALIGNMENT ((size_t)1 << 21)

/**
 * dart_team_memalloc_aligned, with the caller's part at a multiple of `alignment` (a power of two, or 0 for the
 * default) and on the NUMA nodes that `numa` names. dart_team_memfree frees it.
 */
dart_ret_t dartx_team_memalloc(dart_team_t team, size_t nelem, dart_datatype_t type, size_t alignment, int numa,
                               dart_gptr_t* gptr) DART_NOTHROW;

/*
 * Remote calls: aggregated items that a handler processes on their target. One sender's items for one target on one
 * team run in order. A team's remote calls belong to the thread that created its first handler.
 *
 * Handlers run on that thread, never inside one another, and only inside dartx_rpc_create, _destroy, _barrier, _send,
 * _progress and _wait, or inside dart_barrier, dart_team_destroy and dart_exit where the team has a handler. A handler
 * may send and use one-sided calls. Calls that wait for another unit's program fail in it with DART_ERR_INVAL.
 */

typedef struct dartx_rpc_struct* dartx_rpc_t;

/** An item has a kind in [0, DARTX_RPC_KINDS), whose meaning is up to the handler. */
#define DARTX_RPC_KINDS 4

/**
 * Gets one or more whole items of one `kind` from rank `source`, concatenated and unaligned, in `size` bytes that are
 * valid until it returns. It must not throw.
 */
typedef void (*dartx_rpc_handler_t)(void* context, int source, int kind, const void* items, size_t size);

/** Collective. Each member gives its own `handler`, which first runs after this call has returned. */
dart_ret_t dartx_rpc_create(dart_team_t team, dartx_rpc_handler_t handler, void* context,
                            dartx_rpc_t* rpc) DART_NOTHROW;

/**
 * Collective. Acts as dartx_rpc_barrier, then frees `*rpc` and sets it to NULL, also if it reports a handler's failure.
 * Local if the team is already destroyed.
 */
dart_ret_t dartx_rpc_destroy(dartx_rpc_t* rpc) DART_NOTHROW;

/**
 * Collective. Returns once all items on `team` have run, those sent by handlers too. No item sent after it runs inside
 * it. Fails with DART_ERR_OTHER on all members if any has called dartx_rpc_fail since the last one.
 */
dart_ret_t dartx_rpc_barrier(dart_team_t team) DART_NOTHROW;

/** Copies an item of `size` > 0 bytes for `rank`. Outside a handler, it waits while the buffers for `rank` are full. */
dart_ret_t dartx_rpc_send(dartx_rpc_t rpc, dart_team_unit_t rank, int kind, const void* item, size_t size) DART_NOTHROW;

/** Runs handlers on what has arrived, and starts sending all buffered items. Does nothing in a handler. */
dart_ret_t dartx_rpc_progress(void) DART_NOTHROW;

/** Makes progress until a handler has set `*flag` to non-zero. `rank`, or -1, is whom a hang warning names. */
dart_ret_t dartx_rpc_wait(dartx_rpc_t rpc, dart_team_unit_t rank, const int* flag) DART_NOTHROW;

/** Local. Makes the team's next dartx_rpc_barrier fail with `message`. */
dart_ret_t dartx_rpc_fail(dartx_rpc_t rpc, const char* message) DART_NOTHROW;

/* The inline path of dartx_rpc_send. The fields are for dartx_rpc_try_append alone. */

typedef struct {
  char* cursor;
  char* limit;
  uintptr_t key; /* Identifies the thread, the handler and the kind of the items before `cursor`. */
} dartx_rpc_cursor_t;

typedef struct {
  dartx_rpc_cursor_t* cursors;
  size_t cursor_count;
  uintptr_t first_stream;
} dartx_rpc_appender_t;

/** Local. The result is valid until `rpc` is destroyed. */
dart_ret_t dartx_rpc_get_appender(dartx_rpc_t rpc, dartx_rpc_appender_t* appender) DART_NOTHROW;

/** Differs between threads. Without the built-in, it matches no key, and all items take dartx_rpc_send. */
DART_INLINE uintptr_t dartx_rpc_get_thread_key(void) {
#if defined(__has_builtin)
#if __has_builtin(__builtin_thread_pointer)
  return (uintptr_t)__builtin_thread_pointer() << 16;
#endif
#endif
  return 1;
}

/**
 * Reserves an item of `size` > 0 bytes, which the caller writes to `*item` before its next call of the runtime. If this
 * returns false, as it does for a bad `rank`, pass the item to dartx_rpc_send. `kind` must be valid.
 */
DART_INLINE bool dartx_rpc_try_append(const dartx_rpc_appender_t* appender, int rank, int kind, size_t size,
                                      char** item) {
  dartx_rpc_cursor_t* entry;
  if ((size_t)rank >= appender->cursor_count) return false;
  entry = &appender->cursors[rank];
  if (entry->key != dartx_rpc_get_thread_key() + appender->first_stream + (uintptr_t)kind ||
      (size_t)(entry->limit - entry->cursor) < size) {
    return false;
  }
  *item = entry->cursor;
  entry->cursor += size;
  return true;
}

#ifdef __cplusplus
}
#endif

#endif
