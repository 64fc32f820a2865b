#include "dart-mpi/src/rma/resolve.hpp"

namespace fletch {

void fail_on_unknown_segment(const AddressSpace& space, dart_gptr_t pointer) {
  if (DART_GPTR_ISNULL(pointer)) fail(DART_ERR_INVAL, "the global pointer is DART_GPTR_NULL");
  fail(DART_ERR_INVAL, "unknown or freed segment: segid={} (teamid={})", pointer.segid,
       space.teams.at(pointer.teamid, "teamid").id());
}

void fail_on_out_of_bounds_access(dart_gptr_t pointer, std::size_t bytes, std::size_t size) {
  const std::uint64_t offset = pointer.addr_or_offs.offset;
  const int rank = pointer.unitid;
  if (pointer.teamid == 0 && pointer.segid == 0 && offset < kLocalHeapFirstOffset) {
    fail(DART_ERR_INVAL, "the global pointer is zeroed or uninitialized (teamid=0, segid=0, unitid={}, offset={})",
         rank, offset);
  }
  fail(DART_ERR_INVAL,
       "out-of-bounds access: offset={} + size={} exceeds segment size {} (teamid={}, segid={}, unitid={})", offset,
       bytes, size, pointer.teamid, pointer.segid, rank);
}

}  // namespace fletch
