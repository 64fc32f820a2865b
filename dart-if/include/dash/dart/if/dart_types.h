/* Return codes, ids, data types, reduction operations and locality records. */
#ifndef DART_TYPES_H
#define DART_TYPES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Struct tags and the names of untagged types are part of the ABI: they appear in the symbols of C++ clients. */

typedef enum {
  DART_OK = 0,
  DART_PENDING = 1,
  DART_ERR_INVAL = 2,
  DART_ERR_NOTFOUND = 3,
  DART_ERR_NOTINIT = 4,
  DART_ERR_NOMEM = 5,
  DART_ERR_OTHER = 999
} dart_ret_t;

enum { DART_EXIT_SUCCESS = EXIT_SUCCESS, DART_EXIT_ABORT = EXIT_FAILURE, DART_EXIT_ASSERT = -6 };

/** One of the DART_OP_ constants, or a result of dart_op_create. */
typedef uintptr_t dart_operation_t;

enum {
  DART_OP_UNDEFINED = 0,
  DART_OP_MIN,
  DART_OP_MAX,
  DART_OP_MINMAX, /**< Reduces (minimum, maximum) pairs. One pair counts as two elements. */
  DART_OP_SUM,
  DART_OP_PROD,
  DART_OP_BAND,
  DART_OP_LAND,
  DART_OP_BOR,
  DART_OP_LOR,
  DART_OP_BXOR,
  DART_OP_LXOR,
  DART_OP_REPLACE, /**< Atomics only: stores the operand. */
  DART_OP_NO_OP,   /**< Atomics only: ignores the operand. */
  DART_OP_LAST
};

/** Positions within a pair of DART_OP_MINMAX. */
#define DART_OP_MINMAX_MIN 0
#define DART_OP_MINMAX_MAX 1

/** One of the basic types below, or a result of a dart_type_create_ call. */
typedef intptr_t dart_datatype_t;

#define DART_TYPE_UNDEFINED ((dart_datatype_t)0)
#define DART_TYPE_BYTE ((dart_datatype_t)1)
#define DART_TYPE_SHORT ((dart_datatype_t)2)
#define DART_TYPE_INT ((dart_datatype_t)3)
#define DART_TYPE_UINT ((dart_datatype_t)4)
#define DART_TYPE_LONG ((dart_datatype_t)5)
#define DART_TYPE_ULONG ((dart_datatype_t)6)
#define DART_TYPE_LONGLONG ((dart_datatype_t)7)
#define DART_TYPE_ULONGLONG ((dart_datatype_t)8)
#define DART_TYPE_FLOAT ((dart_datatype_t)9)
#define DART_TYPE_DOUBLE ((dart_datatype_t)10)
#define DART_TYPE_LONG_DOUBLE ((dart_datatype_t)11)
#define DART_TYPE_LAST ((dart_datatype_t)12)

#if __SIZEOF_SIZE_T__ == 8
#define DART_TYPE_SIZET DART_TYPE_ULONGLONG
#else
#define DART_TYPE_SIZET DART_TYPE_ULONG
#endif

typedef int32_t dart_unit_t;
typedef int16_t dart_team_t;

#define DART_UNDEFINED_UNIT_ID ((dart_unit_t)(-1))
#define DART_UNDEFINED_TEAM_ID ((dart_team_t)(-1))

/** A unit's id in the job, equal to its rank in MPI_COMM_WORLD, or in the communicator of dartx_init_comm. */
typedef struct dart_global_unit {
  dart_unit_t id;
#ifdef __cplusplus
  constexpr dart_global_unit() noexcept : id(DART_UNDEFINED_UNIT_ID) {}
  constexpr dart_global_unit(dart_unit_t unit) noexcept : id(unit) {}
#endif
} dart_global_unit_t;

/** A unit's rank in a team. */
typedef struct dart_local_unit {
  dart_unit_t id;
#ifdef __cplusplus
  constexpr dart_local_unit() noexcept : id(DART_UNDEFINED_UNIT_ID) {}
  constexpr dart_local_unit(dart_unit_t unit) noexcept : id(unit) {}
#endif
} dart_team_unit_t;

static inline dart_team_unit_t dart_create_team_unit(dart_unit_t id) {
  dart_team_unit_t unit = {id};
  return unit;
}

static inline dart_global_unit_t dart_create_global_unit(dart_unit_t id) {
  dart_global_unit_t unit = {id};
  return unit;
}

#define DART_TEAM_UNIT_ID(unit) (dart_create_team_unit(unit))
#define DART_GLOBAL_UNIT_ID(unit) (dart_create_global_unit(unit))
#define DART_UNDEFINED_TEAM_UNIT_ID DART_TEAM_UNIT_ID(DART_UNDEFINED_UNIT_ID)
#define DART_UNDEFINED_GLOBAL_UNIT_ID DART_GLOBAL_UNIT_ID(DART_UNDEFINED_UNIT_ID)

typedef enum { DART_THREAD_SINGLE = 0, DART_THREAD_MULTIPLE = 10 } dart_thread_support_level_t;

/** Levels of the machine. A larger value lies deeper in the tree. */
typedef enum {
  DART_LOCALITY_SCOPE_UNDEFINED = -1,
  DART_LOCALITY_SCOPE_GLOBAL = 0,
  DART_LOCALITY_SCOPE_GROUP = 1,
  DART_LOCALITY_SCOPE_NETWORK = 50,
  DART_LOCALITY_SCOPE_NODE = 100,
  DART_LOCALITY_SCOPE_MODULE = 200,
  DART_LOCALITY_SCOPE_NUMA = 300,
  DART_LOCALITY_SCOPE_UNIT = 400,
  DART_LOCALITY_SCOPE_PACKAGE = 500,
  DART_LOCALITY_SCOPE_UNCORE = 510,
  DART_LOCALITY_SCOPE_CACHE = 530,
  DART_LOCALITY_SCOPE_CORE = 550,
  DART_LOCALITY_SCOPE_CPU = 600
} dart_locality_scope_t;

/* The platform's HOST_NAME_MAX, spelled out because feature macros can hide it and would change the structs below. */
#ifdef __linux__
#define DART_LOCALITY_HOST_MAX_SIZE 64
#else
#define DART_LOCALITY_HOST_MAX_SIZE 256
#endif
#define DART_LOCALITY_DOMAIN_TAG_MAX_SIZE 32
#define DART_LOCALITY_MAX_DOMAIN_SCOPES 12
#define DART_LOCALITY_UNIT_MAX_CPUS 64
#define DART_LOCALITY_MAX_NUMA_ID 16
#define DART_LOCALITY_MAX_CACHE_LEVELS 5

typedef struct {
  int log_enabled;
} dart_config_t;

/** A hardware object: its kind and its logical index on the node. */
typedef struct {
  dart_locality_scope_t scope;
  int index;
} dart_locality_scope_pos_t;

typedef struct {
  char host[DART_LOCALITY_HOST_MAX_SIZE];
  char module[DART_LOCALITY_HOST_MAX_SIZE];
  dart_locality_scope_pos_t pos;
} dart_module_location_t;

/** The hardware that a unit ran on at start-up. Unknown values are -1. */
typedef struct {
  char host[DART_LOCALITY_HOST_MAX_SIZE];
  int num_cores; /**< The unit's share of its leaf domain, at least 1. */
  int num_numa;
  int numa_id;
  int num_sockets;
  int core_id;
  int cpu_id;
  int min_cpu_mhz;
  int max_cpu_mhz;
  int cache_sizes[DART_LOCALITY_MAX_CACHE_LEVELS]; /**< In bytes, from L1 outwards. */
  int cache_line_sizes[DART_LOCALITY_MAX_CACHE_LEVELS];
  int cache_ids[DART_LOCALITY_MAX_CACHE_LEVELS];
  int min_threads;
  int max_threads; /**< Hardware threads per core. */
  int max_shmem_mbps;
  int system_memory_bytes;                                           /**< In MiB, despite the name. */
  int numa_memory_bytes;                                             /**< In MiB, despite the name. */
  dart_locality_scope_pos_t scopes[DART_LOCALITY_MAX_DOMAIN_SCOPES]; /**< From the core upwards, without the node. */
  int num_scopes;
} dart_hwinfo_t;

typedef struct {
  dart_team_unit_t unit;
  dart_team_t team;
  dart_hwinfo_t hwinfo;
  char domain_tag[DART_LOCALITY_DOMAIN_TAG_MAX_SIZE]; /**< The unit's leaf in its team's tree. */
} dart_unit_locality_t;

/** A node of a team's locality tree. */
typedef struct dart_domain_locality_s {
  char host[DART_LOCALITY_HOST_MAX_SIZE];
  char domain_tag[DART_LOCALITY_DOMAIN_TAG_MAX_SIZE]; /**< The path from the root: ".", ".0", ".0.1", ... */
  struct dart_domain_locality_s** aliases;
  int num_aliases;
  dart_locality_scope_t scope;
  int level;          /**< 0 at the root. */
  int global_index;   /**< The hardware object's logical index. */
  int relative_index; /**< The position in the parent's `children`. */
  struct dart_domain_locality_s* parent;
  int num_domains;
  struct dart_domain_locality_s** children; /**< NULL exactly when `num_domains` is 0. */
  int is_symmetric;
  dart_team_t team;
  int num_units;
  dart_global_unit_t* unit_ids; /**< All units below this domain. */
  int num_nodes;
  int node_id;
  int num_cores;
  int shared_mem_bytes;
} dart_domain_locality_t;

/* Types and operations. All calls are local, and the caller destroys what it creates. */

/** Blocks of `blocklen` elements whose starts lie `stride` elements apart. For get and put only. */
dart_ret_t dart_type_create_strided(dart_datatype_t basetype, size_t stride, size_t blocklen, dart_datatype_t* newtype);

/** `count` blocks, measured in elements, repeating by their extent. Overlapping blocks are written in order. */
dart_ret_t dart_type_create_indexed(dart_datatype_t basetype, size_t count, const size_t blocklen[],
                                    const size_t offset[], dart_datatype_t* newtype);

/** One opaque element of `num_bytes`. */
dart_ret_t dart_type_create_custom(size_t num_bytes, dart_datatype_t* newtype);

/** Writes DART_TYPE_UNDEFINED. Transfers that use the type may still be pending. Rejects basic types. */
dart_ret_t dart_type_destroy(dart_datatype_t* type);

/** Computes `inoutvec[i] = invec[i] op inoutvec[i]` for `len` whole elements. */
typedef void (*dart_operator_t)(const void* invec, void* inoutvec, size_t len, void* user_data);

/** An operation on `dtype` for reductions, not for atomics. `dtype_is_tmp` is only a hint. */
dart_ret_t dart_op_create(dart_operator_t op, void* userdata, bool commute, dart_datatype_t dtype, bool dtype_is_tmp,
                          dart_operation_t* new_op);

/** Writes DART_OP_UNDEFINED. The operation's type may be destroyed before or after. */
dart_ret_t dart_op_destroy(dart_operation_t* op);

#ifdef __cplusplus
}
#endif

#endif
