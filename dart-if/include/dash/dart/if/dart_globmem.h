/* Global pointers and the memory that they name. */
#ifndef DART_GLOBMEM_H
#define DART_GLOBMEM_H

#include <dash/dart/if/dart_team_group.h>
#include <dash/dart/if/dart_types.h>
#include <dash/dart/if/dart_util.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A location in global memory. It can be sent to other members of its team as raw bytes. */
typedef struct {
  dart_unit_t unitid : 24; /**< A rank in `teamid`. */
  unsigned int flags : 8;
  int16_t segid; /**< 0 for the local heap, positive for allocations, negative for registrations. */
  int16_t teamid;
  union {
    uint64_t offset; /**< Bytes from the start of that unit's part of the segment. */
    void* addr;
  } addr_or_offs;
} dart_gptr_t;

#define DART_SEGMENT_LOCAL ((int16_t)0)

#ifdef __cplusplus
#define DART_GPTR_NULL (dart_gptr_t{-1, 0, 0, DART_TEAM_NULL, {0}})
#else
#define DART_GPTR_NULL ((dart_gptr_t){-1, 0, 0, DART_TEAM_NULL, {0}})
#endif

#define DART_GPTR_ISNULL(gptr) \
  ((gptr).unitid < 0 && (gptr).segid == 0 && (gptr).teamid == DART_TEAM_NULL && (gptr).addr_or_offs.offset == 0)

/** Ignores the flags. */
#define DART_GPTR_EQUAL(a, b)                                                        \
  ((a).unitid == (b).unitid && (a).segid == (b).segid && (a).teamid == (b).teamid && \
   (a).addr_or_offs.offset == (b).addr_or_offs.offset)

/* Pointers. All calls are local. */

/** Moves `gptr` by `offs` bytes within its unit's part. */
DART_INLINE DART_NOTHROW dart_ret_t dart_gptr_incaddr(dart_gptr_t* gptr, int64_t offs) {
  gptr->addr_or_offs.offset += (uint64_t)offs;
  return DART_OK;
}

/** Points `gptr` at the same offset in the part of another member. */
DART_INLINE DART_NOTHROW dart_ret_t dart_gptr_setunit(dart_gptr_t* gptr, dart_team_unit_t unit) {
  gptr->unitid = unit.id;
  return DART_OK;
}

/** The address, if `gptr` names the caller's own part. Otherwise NULL, with DART_OK. */
dart_ret_t dart_gptr_getaddr(dart_gptr_t gptr, void** addr) DART_NOTHROW;

/** Sets the offset to that of `addr`, which lies in the caller's part of the segment. */
dart_ret_t dart_gptr_setaddr(dart_gptr_t* gptr, void* addr) DART_NOTHROW;

/** The 16 bits that the calling unit keeps for the segment. */
dart_ret_t dart_gptr_getflags(dart_gptr_t gptr, uint16_t* flags) DART_NOTHROW;

/** Sets those bits, and copies the low 8 into the pointer. */
dart_ret_t dart_gptr_setflags(dart_gptr_t* gptr, uint16_t flags) DART_NOTHROW;

/* Pools. Each member allocates blocks from its own part, and the whole team can access them. */

typedef struct dart_allocator_struct* dart_allocator_t;

/** Collective. `pool_size` is in bytes for each member, rounded up to a power of two. */
dart_ret_t dart_allocator_new(size_t pool_size, dart_team_t team, dart_allocator_t* allocator) DART_NOTHROW;

/** Local. A full pool gives DART_ERR_NOMEM and DART_GPTR_NULL. */
dart_ret_t dart_allocator_alloc(size_t nelem, dart_datatype_t type, dart_gptr_t* gptr,
                                dart_allocator_t allocator) DART_NOTHROW;

/** Local to the unit that allocated. Writes DART_GPTR_NULL. */
dart_ret_t dart_allocator_free(dart_gptr_t* gptr, dart_allocator_t allocator) DART_NOTHROW;

/** Collective. Frees the pool with its blocks, and writes NULL. */
dart_ret_t dart_allocator_destroy(dart_allocator_t* allocator) DART_NOTHROW;

/* Allocation and registration. Collective calls return unit 0 and offset 0; sizes may differ between units or be 0. */

/** Local. A block in the caller's heap, which every unit can access. */
dart_ret_t dart_memalloc(size_t nelem, dart_datatype_t type, dart_gptr_t* gptr) DART_NOTHROW;

/** Local to the unit that allocated. */
dart_ret_t dart_memfree(dart_gptr_t gptr) DART_NOTHROW;

/** Collective, and synchronizes. Each part is zeroed and 64-byte aligned. If one unit fails, all do. */
dart_ret_t dart_team_memalloc_aligned(dart_team_t team, size_t nelem, dart_datatype_t type,
                                      dart_gptr_t* gptr) DART_NOTHROW;

/** Collective over the pointer's team. Ignores `unitid`, and accepts DART_GPTR_NULL. */
dart_ret_t dart_team_memfree(dart_gptr_t gptr) DART_NOTHROW;

/** Collective, and synchronizes. Makes the caller's memory global; it must stay valid until deregistered. */
dart_ret_t dart_team_memregister(dart_team_t team, size_t nelem, dart_datatype_t type, void* addr,
                                 dart_gptr_t* gptr) DART_NOTHROW;

/** The same as dart_team_memregister. */
dart_ret_t dart_team_memregister_aligned(dart_team_t team, size_t nelem, dart_datatype_t type, void* addr,
                                         dart_gptr_t* gptr) DART_NOTHROW;

/** Local. Deregisters the caller's part, which others must no longer access. Accepts DART_GPTR_NULL. */
dart_ret_t dart_team_memderegister(dart_gptr_t gptr) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
