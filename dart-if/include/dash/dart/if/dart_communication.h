/* Collectives, atomics, one-sided transfers and messages. */
#ifndef DART_COMMUNICATION_H
#define DART_COMMUNICATION_H

#include <dash/dart/if/dart_globmem.h>
#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Collectives, complete on return. Counts are per unit, roots are ranks in `team`, and types are contiguous. */

/**
 * Makes earlier stores and completed transfers visible to all members, and delivers the results of the caller's gets
 * and fetching atomics. It does not complete puts or accumulates.
 */
dart_ret_t dart_barrier(dart_team_t team) DART_NOTHROW;

dart_ret_t dart_bcast(void* buf, size_t nelem, dart_datatype_t type, dart_team_unit_t root,
                      dart_team_t team) DART_NOTHROW;

/** `send` is significant on the root only. */
dart_ret_t dart_scatter(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_unit_t root,
                        dart_team_t team) DART_NOTHROW;

/** `recv` is significant on the root only. */
dart_ret_t dart_gather(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_unit_t root,
                       dart_team_t team) DART_NOTHROW;

/** In place if `send` is NULL or `recv`. */
dart_ret_t dart_allgather(const void* send, void* recv, size_t nelem, dart_datatype_t type,
                          dart_team_t team) DART_NOTHROW;

/** In place if `send` is NULL or `recv`. `nrecv` and `displs` give elements, with one entry for each member. */
dart_ret_t dart_allgatherv(const void* send, size_t nsend, dart_datatype_t type, void* recv, const size_t* nrecv,
                           const size_t* displs, dart_team_t team) DART_NOTHROW;

/** In place if `send` is NULL or `recv`. */
dart_ret_t dart_alltoall(const void* send, void* recv, size_t nelem, dart_datatype_t type,
                         dart_team_t team) DART_NOTHROW;

dart_ret_t dart_allreduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                          dart_team_t team) DART_NOTHROW;

/** `recv` is significant on the root only. */
dart_ret_t dart_reduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                       dart_team_unit_t root, dart_team_t team) DART_NOTHROW;

/* Atomics: one-sided, atomic for each element, and complete at a flush. They take basic types and predefined ops. */

/** Do not modify `values` until a local flush, unless it has at most 1 KiB: Fletch copies that immediately. */
dart_ret_t dart_accumulate(dart_gptr_t gptr, const void* values, size_t nelem, dart_datatype_t type,
                           dart_operation_t op) DART_NOTHROW;

/** `values` is reusable on return. */
dart_ret_t dart_accumulate_blocking_local(dart_gptr_t gptr, const void* values, size_t nelem, dart_datatype_t type,
                                          dart_operation_t op) DART_NOTHROW;

/** `value` is reusable on return. `result` holds the old value after a local flush. */
dart_ret_t dart_fetch_and_op(dart_gptr_t gptr, const void* value, void* result, dart_datatype_t type,
                             dart_operation_t op) DART_NOTHROW;

/** Integers only. `value` and `compare` are reusable on return. `result` holds the old value after a local flush. */
dart_ret_t dart_compare_and_swap(dart_gptr_t gptr, const void* value, const void* compare, void* result,
                                 dart_datatype_t type) DART_NOTHROW;

/*
 * Transfers: one-sided. `nelem` counts the base elements moved. `src_type` lays out the side read and `dst_type` the
 * side written; both have the same base type.
 */

/** A pending operation. One that finished at once may be DART_HANDLE_NULL. */
typedef struct dart_handle_struct* dart_handle_t;

#define DART_HANDLE_NULL ((dart_handle_t)NULL)

/** `dest` is filled after a local flush. */
dart_ret_t dart_get(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                    dart_datatype_t dst_type) DART_NOTHROW;

/** `src` is reusable after a local flush, and the data has arrived after a flush. */
dart_ret_t dart_put(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                    dart_datatype_t dst_type) DART_NOTHROW;

/** Complete on return. */
dart_ret_t dart_get_blocking(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                             dart_datatype_t dst_type) DART_NOTHROW;

/** Complete on return, at the target too. */
dart_ret_t dart_put_blocking(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                             dart_datatype_t dst_type) DART_NOTHROW;

/** Completes at a wait, a successful test or a flush. The caller owns the handle. */
dart_ret_t dart_get_handle(void* dest, dart_gptr_t gptr, size_t nelem, dart_datatype_t src_type,
                           dart_datatype_t dst_type, dart_handle_t* handle) DART_NOTHROW;

/** Completes at a wait, a successful test or a flush. The caller owns the handle. */
dart_ret_t dart_put_handle(dart_gptr_t gptr, const void* src, size_t nelem, dart_datatype_t src_type,
                           dart_datatype_t dst_type, dart_handle_t* handle) DART_NOTHROW;

/* Flushes complete the caller's operations. The _local forms only release its buffers and deliver fetched values. */

/** Covers the pointer's unit and segment. */
dart_ret_t dart_flush(dart_gptr_t gptr) DART_NOTHROW;
dart_ret_t dart_flush_local(dart_gptr_t gptr) DART_NOTHROW;

/** Covers the pointer's segment on every unit. */
dart_ret_t dart_flush_all(dart_gptr_t gptr) DART_NOTHROW;
dart_ret_t dart_flush_local_all(dart_gptr_t gptr) DART_NOTHROW;

/*
 * Handles. Completion frees a handle and writes DART_HANDLE_NULL, which counts as complete. The _local forms do not
 * wait for the target.
 */

dart_ret_t dart_wait(dart_handle_t* handle) DART_NOTHROW;
dart_ret_t dart_wait_local(dart_handle_t* handle) DART_NOTHROW;
dart_ret_t dart_waitall(dart_handle_t handles[], size_t n) DART_NOTHROW;
dart_ret_t dart_waitall_local(dart_handle_t handles[], size_t n) DART_NOTHROW;

/** Sets `done` to 1 if the operation is complete, and otherwise to 0. */
dart_ret_t dart_test(dart_handle_t* handle, int32_t* done);
dart_ret_t dart_test_local(dart_handle_t* handle, int32_t* done) DART_NOTHROW;

/** Unless all are complete, leaves every handle in place. */
dart_ret_t dart_testall(dart_handle_t handles[], size_t n, int32_t* done);
dart_ret_t dart_testall_local(dart_handle_t handles[], size_t n, int32_t* done) DART_NOTHROW;

/** Frees the handle without waiting. A flush still completes the operation. */
dart_ret_t dart_handle_free(dart_handle_t* handle) DART_NOTHROW;

/* Messages: two-sided, matched by unit and tag. The buffers are reusable on return. */

/** May wait for the matching receive. */
dart_ret_t dart_send(const void* buf, size_t nelem, dart_datatype_t type, int tag,
                     dart_global_unit_t dest) DART_NOTHROW;

dart_ret_t dart_recv(void* buf, size_t nelem, dart_datatype_t type, int tag, dart_global_unit_t src) DART_NOTHROW;

/** Sends and receives at the same time, so that a ring of such calls cannot deadlock. */
dart_ret_t dart_sendrecv(const void* send, size_t nsend, dart_datatype_t send_type, int send_tag,
                         dart_global_unit_t dest, void* recv, size_t nrecv, dart_datatype_t recv_type, int recv_tag,
                         dart_global_unit_t src) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
