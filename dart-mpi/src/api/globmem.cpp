#include <dash/dart/if/dartx.h>

#include <bit>

#include <algorithm>
#include "dart-base/src/os/numa.hpp"
#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/rma/pool.hpp"
#include "dart-mpi/src/rma/segment_lifecycle.hpp"

using namespace fletch;

// NOLINTNEXTLINE(readability-identifier-naming): the name belongs to the ABI.
struct dart_allocator_struct : Pool {
  using Pool::Pool;
};

namespace {

dart_ret_t allocate_on_team(const char* name, dart_team_t id, size_t count, dart_datatype_t type, size_t alignment,
                            int numa, dart_gptr_t* gptr) {
  set_if_not_null(gptr, DART_GPTR_NULL);
  const auto prepare = [&](Team&) {
    require_pointer(gptr, "gptr");
    if (alignment > DARTX_MAX_ALIGNMENT || (alignment & (alignment - 1)) != 0) {
      fail(DART_ERR_INVAL, "alignment={} is neither 0 nor a power of two up to {}", alignment, DARTX_MAX_ALIGNMENT);
    }
    check_numa_placement(numa);
    return Heap::Request{get_byte_count(count, type), std::max(alignment, kCacheLine),
                         numa == DARTX_NUMA_LOCAL ? std::nullopt : std::optional(numa)};
  };
  return run_collective_call(
      name, Collective::kAllocate, id, prepare, [&](Runtime& runtime, Team& team, const Heap::Request& request) {
        *gptr = allocate_segment(runtime, team, Collective::kAllocate, request, Segment::Kind::kAllocation);
      });
}

dart_ret_t register_on_team(const char* name, dart_team_t id, size_t count, dart_datatype_t type, void* addr,
                            dart_gptr_t* gptr) {
  set_if_not_null(gptr, DART_GPTR_NULL);
  const auto prepare = [&](Team&) {
    require_pointer(gptr, "gptr");
    if (count != 0) require_pointer(addr, "addr");
    return std::span(static_cast<std::byte*>(addr), get_byte_count(count, type));
  };
  return run_collective_call(name, Collective::kRegister, id, prepare, [&](Runtime& runtime, Team& team, auto memory) {
    *gptr = register_segment(runtime, team, memory);
  });
}

}  // namespace

extern "C" {

dart_ret_t dart_gptr_getaddr(dart_gptr_t gptr, void** addr) {
  set_if_not_null(addr, nullptr);
  return translate_exceptions(__func__, [&] {
    require_pointer(addr, "addr");
    if (DART_GPTR_ISNULL(gptr) || is_zeroed_pointer(gptr)) return;
    const Segment& segment = require_segment(get_runtime(), gptr);
    const Team& team = get_runtime().teams.at(gptr.teamid, "gptr.teamid");
    team.require_rank(gptr.unitid, "gptr.unitid");
    // Containers form addresses just outside their part, so the offset is not checked.
    if (gptr.unitid == team.my_rank() && segment.own.base != nullptr)
      *addr = segment.own.base + static_cast<std::ptrdiff_t>(segment.get_part_offset(gptr));
  });
}

dart_ret_t dart_gptr_setaddr(dart_gptr_t* gptr, void* addr) {
  return translate_exceptions(__func__, [&] {
    const Segment& segment = require_segment(get_runtime(), dereference_checked(gptr, "gptr"));
    gptr->addr_or_offs.offset = segment.first_offset + reinterpret_cast<std::uintptr_t>(addr) -
                                reinterpret_cast<std::uintptr_t>(segment.own.base);
  });
}

dart_ret_t dart_gptr_getflags(dart_gptr_t gptr, uint16_t* flags) {
  set_if_not_null(flags, 0);
  return translate_exceptions(
      __func__, [&] { dereference_checked(flags, "flags") = require_segment(get_runtime(), gptr).flags; });
}

dart_ret_t dart_gptr_setflags(dart_gptr_t* gptr, uint16_t flags) {
  return translate_exceptions(__func__, [&] {
    require_segment(get_runtime(), dereference_checked(gptr, "gptr")).flags.store(flags, std::memory_order_relaxed);
    gptr->flags = flags & UINT8_MAX;
  });
}

dart_ret_t dartx_gptr_direct(dart_gptr_t gptr, void** addr, size_t* bytes_left) {
  set_if_not_null(addr, nullptr);
  set_if_not_null(bytes_left, 0);
  return translate_exceptions(__func__, [&] {
    const ResolvedAddress resolved = resolve(get_runtime(), gptr, 0);
    // One past the end of a part is a valid address. For a larger offset, `resolve` throws the out-of-bounds error.
    if (resolved.remaining_bytes == 0 &&
        resolved.segment->get_part_offset(gptr) > resolved.segment->parts.at(gptr.unitid).size)
      resolve(get_runtime(), gptr, 1);
    // The program may pass a local peer's memory to MPI.
    if (gptr.unitid != get_runtime().teams.at(gptr.teamid).my_rank()) get_runtime().memory.record_peer_access();
    dereference_checked(addr, "addr") = resolved.mapped;
    set_if_not_null(bytes_left, resolved.remaining_bytes);
  });
}

dart_ret_t dart_memalloc(size_t nelem, dart_datatype_t type, dart_gptr_t* gptr) {
  set_if_not_null(gptr, DART_GPTR_NULL);
  return run_api_call(__func__, [&](Runtime& runtime) {
    dart_gptr_t& result = dereference_checked(gptr, "gptr");
    result = make_global_pointer(DART_TEAM_ALL, DART_SEGMENT_LOCAL, runtime.job.me(),
                                 kLocalHeapFirstOffset + runtime.local_heap.allocate(get_byte_count(nelem, type)));
  });
}

dart_ret_t dart_memfree(dart_gptr_t gptr) {
  return run_api_call(__func__, [&](Runtime& runtime) {
    if (gptr.teamid != DART_TEAM_ALL || gptr.segid != DART_SEGMENT_LOCAL || gptr.unitid != runtime.job.me() ||
        gptr.addr_or_offs.offset < kLocalHeapFirstOffset) {
      fail(DART_ERR_INVAL, "gptr (teamid={}, segid={}, unitid={}, offset={}) is not from this unit's dart_memalloc",
           gptr.teamid, gptr.segid, int{gptr.unitid}, gptr.addr_or_offs.offset);
    }
    flush_own_atomics(runtime);
    runtime.local_heap.release(gptr.addr_or_offs.offset - kLocalHeapFirstOffset);
  });
}

dart_ret_t dart_team_memalloc_aligned(dart_team_t team, size_t nelem, dart_datatype_t type, dart_gptr_t* gptr) {
  return allocate_on_team(__func__, team, nelem, type, 0, DARTX_NUMA_LOCAL, gptr);
}

dart_ret_t dartx_team_memalloc(dart_team_t team, size_t nelem, dart_datatype_t type, size_t alignment, int numa,
                               dart_gptr_t* gptr) {
  return allocate_on_team(__func__, team, nelem, type, alignment, numa, gptr);
}

dart_ret_t dart_team_memfree(dart_gptr_t gptr) {
  if (DART_GPTR_ISNULL(gptr)) return DART_OK;
  return run_collective_api_call(__func__, [&](Runtime& runtime) {
    if (gptr.segid == DART_SEGMENT_LOCAL) fail(DART_ERR_INVAL, "gptr (segid=0) is in the local heap; use dart_memfree");
    free_segment(runtime, runtime.teams.at(gptr.teamid, "gptr.teamid"), Collective::kFree, gptr.segid,
                 Segment::Kind::kAllocation);
  });
}

dart_ret_t dart_team_memregister(dart_team_t team, size_t nelem, dart_datatype_t type, void* addr, dart_gptr_t* gptr) {
  return register_on_team(__func__, team, nelem, type, addr, gptr);
}

dart_ret_t dart_team_memregister_aligned(dart_team_t team, size_t nelem, dart_datatype_t type, void* addr,
                                         dart_gptr_t* gptr) {
  return register_on_team(__func__, team, nelem, type, addr, gptr);
}

dart_ret_t dart_team_memderegister(dart_gptr_t gptr) {
  if (DART_GPTR_ISNULL(gptr)) return DART_OK;
  return run_blocking_call(__func__, [&](Runtime& runtime) { deregister_segment(runtime, gptr); });
}

dart_ret_t dart_allocator_new(size_t pool_size, dart_team_t team, dart_allocator_t* allocator) {
  return create_team_object(__func__, Collective::kAllocatorNew, team, allocator, "allocator", pool_size);
}

dart_ret_t dart_allocator_alloc(size_t nelem, dart_datatype_t type, dart_gptr_t* gptr, dart_allocator_t allocator) {
  set_if_not_null(gptr, DART_GPTR_NULL);
  return run_api_call(__func__, [&](Runtime&) {
    dart_gptr_t& result = dereference_checked(gptr, "gptr");
    result = dereference_checked(allocator, "allocator").allocate(get_byte_count(nelem, type));
  });
}

dart_ret_t dart_allocator_free(dart_gptr_t* gptr, dart_allocator_t allocator) {
  return run_api_call(__func__, [&](Runtime& runtime) {
    flush_own_atomics(runtime);
    dereference_checked(allocator, "allocator").release(dereference_checked(gptr, "gptr"));
    *gptr = DART_GPTR_NULL;
  });
}

dart_ret_t dart_allocator_destroy(dart_allocator_t* allocator) { return destroy_team_object(__func__, allocator); }
}
