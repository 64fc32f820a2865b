/*
 * ARMCI on Fletch. Types and constants have the layout and the values of ARMCI-MPI 0.3, so objects compiled for either
 * library link with the other.
 *
 * `proc` is always a rank in the world group. A remote address must lie in a block that ARMCI_Malloc gave the caller
 * for that process. Calls return 0; an invalid argument prints a message and aborts the job.
 */
#ifndef DART_ARMCI_ARMCI_H
#define DART_ARMCI_ARMCI_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef long armci_size_t;

/* Lifetime. Collective, inside MPI_Init and MPI_Finalize. Calls nest: the last ARMCI_Finalize frees what remains. */

int ARMCI_Init(void);
int ARMCI_Init_args(int* argc, char*** argv);
/** Fails unless MPI provides `thread_level`. */
int ARMCI_Init_thread(int thread_level);
/** Makes `comm` the world group. Processes outside it need not call ARMCI. */
int ARMCI_Init_thread_comm(int thread_level, MPI_Comm comm);
/** The same, but returns 1 if the caller takes part, as Global Arrays expects, and 0 for MPI_COMM_NULL. */
int ARMCI_Init_mpi_comm(MPI_Comm comm);
int ARMCI_Finalize(void);

/** Local, and usable at any time. */
int ARMCI_Initialized(void);
/** Does nothing: no resource outlives a process. */
void ARMCI_Cleanup(void);
/** Prints `message` and aborts the job with `code`, or with 1 if `code` is a multiple of 256. */
void ARMCI_Error(const char* message, int code);

/* Groups. Copies of an ARMCI_Group are equivalent. For non-members `comm` is MPI_COMM_NULL, `rank` -1 and `size` 0. */

typedef struct {
  MPI_Comm comm;
  MPI_Comm reserved_comm;
  uintptr_t serial;
  uintptr_t reserved;
  int rank;
  int size;
} ARMCI_Group;

/** Collective over the listed processes, which are ranks in `parent` and keep their order. Others may call too. */
void ARMCI_Group_create_child(int size, int* ranks, ARMCI_Group* group, ARMCI_Group* parent);
/** The same, with the default group as the parent. */
void ARMCI_Group_create(int size, int* ranks, ARMCI_Group* group);
/** Collective over the members. Memory of the group stays usable. */
void ARMCI_Group_free(ARMCI_Group* group);

/** Returns 1 outside the group. */
int ARMCI_Group_rank(ARMCI_Group* group, int* rank);
void ARMCI_Group_size(ARMCI_Group* group, int* size);
/** The world rank of a member. */
int ARMCI_Absolute_id(ARMCI_Group* group, int rank);
void ARMCI_Group_get_world(ARMCI_Group* group);
void ARMCI_Group_get_default(ARMCI_Group* group);
void ARMCI_Group_set_default(ARMCI_Group* group);

/* Memory. Collective over the world or the group, unless noted or named _local. */

/**
 * Fills `blocks` with each member's address, or NULL where it asked for 0 bytes. The caller can load and store the
 * blocks of its own node. Returns 1 on all members if any is out of memory.
 */
int ARMCI_Malloc(void** blocks, armci_size_t bytes);
int ARMCI_Malloc_group(void** blocks, armci_size_t bytes, ARMCI_Group* group);
/** Takes the caller's own entry of `blocks`. */
int ARMCI_Free(void* block);
int ARMCI_Free_group(void* block, ARMCI_Group* group);

/** These ignore `device`. */
int ARMCI_Malloc_memdev(void** blocks, armci_size_t bytes, const char* device);
int ARMCI_Malloc_group_memdev(void** blocks, armci_size_t bytes, ARMCI_Group* group, const char* device);
int ARMCI_Free_memdev(void* block);

/** Private memory. NULL for 0 bytes, or if out of memory. */
void* ARMCI_Malloc_local(armci_size_t bytes);
int ARMCI_Free_local(void* block);

/** Local. Bracket the caller's loads and stores to its own block. */
void ARMCI_Access_begin(void* block);
void ARMCI_Access_end(void* block);

/** Local. Whether any domain has several processes, or the caller's has several members. */
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(ARMCI_Group* group);
/** Does nothing: memory is allocated on demand. */
void ARMCI_Set_shm_limit(unsigned long bytes);

/*
 * Transfers. On return the local buffer is reusable or filled; a fence completes puts and accumulates at the target.
 * One process's calls on the same bytes take effect in order.
 *
 * An accumulate adds `*scale` times the source, atomically for each real number.
 */

enum ARMCI_Acc_e { ARMCI_ACC_INT, ARMCI_ACC_LNG, ARMCI_ACC_FLT, ARMCI_ACC_DBL, ARMCI_ACC_CPL, ARMCI_ACC_DCP };

int ARMCI_Put(void* src, void* dst, int bytes, int proc);
int ARMCI_Get(void* src, void* dst, int bytes, int proc);
int ARMCI_Acc(int type, void* scale, void* src, void* dst, int bytes, int proc);

/*
 * Strided: `count[0]` bytes, repeated `count[i + 1]` times at `stride[i]` bytes for each i below `levels`. The blocks
 * written must not overlap or interleave.
 */

#define DART_ARMCI_MAX_STRIDE_LEVELS 16

int ARMCI_PutS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc);
int ARMCI_GetS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc);
int ARMCI_AccS(int type, void* scale, void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels,
               int proc);

/** `ptr_array_len` segments of `bytes` each. */
typedef struct {
  void** src_ptr_array;
  void** dst_ptr_array;
  int bytes;
  int ptr_array_len;
} armci_giov_t;

int ARMCI_PutV(armci_giov_t* vectors, int count, int proc);
int ARMCI_GetV(armci_giov_t* vectors, int count, int proc);
int ARMCI_AccV(int type, void* scale, armci_giov_t* vectors, int count, int proc);

/** Put, then store `value` in the remote `flag`. The data is visible before the flag. */
int ARMCI_Put_flag(void* src, void* dst, int bytes, int* flag, int value, int proc);
int ARMCI_PutS_flag(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int* flag,
                    int value, int proc);

int ARMCI_PutValueInt(int value, void* dst, int proc);
int ARMCI_PutValueLong(long value, void* dst, int proc);
int ARMCI_PutValueFloat(float value, void* dst, int proc);
int ARMCI_PutValueDouble(double value, void* dst, int proc);
int ARMCI_GetValueInt(void* src, int proc);
long ARMCI_GetValueLong(void* src, int proc);
float ARMCI_GetValueFloat(void* src, int proc);
double ARMCI_GetValueDouble(void* src, int proc);

/* Copies within the caller's memory. `write` gathers the strided blocks into `packed`; `read` scatters them. */

void ARMCI_Copy(void* src, void* dst, int bytes);
void armci_write_strided(void* strided, int levels, int stride[], int count[], char* packed);
void armci_read_strided(void* strided, int levels, int stride[], int count[], char* packed);

/* Non-blocking transfers. The local buffer is in use until a wait or fence. `handle` may be NULL or shared. */

typedef struct armci_hdl_s {
  int target;
  int aggregate;
} armci_hdl_t;

void ARMCI_INIT_HANDLE(armci_hdl_t* handle);
/** Allows small transfers on this handle to be aggregated. Testing such a handle waits for it. */
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t* handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t* handle);

int ARMCI_NbPut(void* src, void* dst, int bytes, int proc, armci_hdl_t* handle);
int ARMCI_NbGet(void* src, void* dst, int bytes, int proc, armci_hdl_t* handle);
int ARMCI_NbAcc(int type, void* scale, void* src, void* dst, int bytes, int proc, armci_hdl_t* handle);
int ARMCI_NbPutS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc,
                 armci_hdl_t* handle);
int ARMCI_NbGetS(void* src, int src_stride[], void* dst, int dst_stride[], int count[], int levels, int proc,
                 armci_hdl_t* handle);
int ARMCI_NbAccS(int type, void* scale, void* src, int src_stride[], void* dst, int dst_stride[], int count[],
                 int levels, int proc, armci_hdl_t* handle);
int ARMCI_NbPutV(armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle);
int ARMCI_NbGetV(armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle);
int ARMCI_NbAccV(int type, void* scale, armci_giov_t* vectors, int count, int proc, armci_hdl_t* handle);
int ARMCI_NbPutValueInt(int value, void* dst, int proc, armci_hdl_t* handle);
int ARMCI_NbPutValueLong(long value, void* dst, int proc, armci_hdl_t* handle);
int ARMCI_NbPutValueFloat(float value, void* dst, int proc, armci_hdl_t* handle);
int ARMCI_NbPutValueDouble(double value, void* dst, int proc, armci_hdl_t* handle);

int ARMCI_Wait(armci_hdl_t* handle);
/** Returns 0 once the transfers are locally complete, and 1 before. */
int ARMCI_Test(armci_hdl_t* handle);
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);

/* Synchronization. */

void ARMCI_Fence(int proc);
void ARMCI_AllFence(void);
/** ARMCI_AllFence, then a barrier of the world. */
void ARMCI_Barrier(void);

enum ARMCI_Rmw_e { ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG };

/** Atomically adds `value` to `*remote`, or replaces it with `*local`. The old value goes to `*local`. */
int ARMCI_Rmw(int op, void* local, void* remote, int value, int proc);

/** Collective. The caller hosts `count` mutexes, which may differ between processes. One set exists at a time. */
int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);
void ARMCI_Lock(int mutex, int proc);
/** Completes all of the caller's transfers first. */
void ARMCI_Unlock(int mutex, int proc);

/* Domains. Local. Each is an equal-sized range of ranks on one node. A negative `id` means the caller's domain. */

enum armci_domain_e { ARMCI_DOMAIN_SMP };
typedef int armci_domain_t;

int armci_domain_count(armci_domain_t domain);
int armci_domain_my_id(armci_domain_t domain);
int armci_domain_id(armci_domain_t domain, int proc);
int armci_domain_same_id(armci_domain_t domain, int proc);
int armci_domain_nprocs(armci_domain_t domain, int id);
int armci_domain_glob_proc_id(armci_domain_t domain, int id, int local_rank);
int ARMCI_Same_node(int proc);

#ifdef __cplusplus
}
#endif

#include "message.h"
#include "parmci.h"

#endif
