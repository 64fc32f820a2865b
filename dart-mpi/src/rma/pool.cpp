#include "dart-mpi/src/rma/pool.hpp"

#include <algorithm>
#include <bit>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/rma/segment_lifecycle.hpp"

namespace fletch {
namespace {

constexpr std::size_t kPoolGranularity = 8;

std::size_t compute_pool_capacity(Team& team, std::size_t bytes) {
  return team.context().run_or_propagate_error(
      Collective::kAllocatorNew, [&] { return std::bit_ceil(std::max(checked_sum(bytes, 0), kPoolGranularity)); });
}

template <typename T, typename... Arguments>
T construct_or_propagate_error(Team& team, Arguments... arguments) {
  return team.context().run_or_propagate_error(Collective::kAllocatorNew, [&] { return T(arguments...); });
}

}  // namespace

Pool::Pool(AddressSpace& space, Team& team, std::size_t bytes)
    : space_(space),
      team_(team.get_weak_ref()),
      capacity_(compute_pool_capacity(team, bytes)),
      extents_(construct_or_propagate_error<ExtentAllocator>(team, capacity_)),
      sizes_(construct_or_propagate_error<FlatHashMap<std::size_t>>(team)),
      segment_(allocate_segment(space, team, Collective::kAllocatorNew, {capacity_}, Segment::Kind::kPool).segid) {}

Team& Pool::get_team() const {
  if (!is_team_alive()) fail(DART_ERR_INVAL, "argument 'allocator' belongs to a destroyed team");
  return **team_;
}

dart_gptr_t Pool::allocate(std::size_t bytes) {
  const Team& owner = get_team();
  const std::size_t size = round_up(std::max<std::size_t>(bytes, 1), kPoolGranularity);
  const std::scoped_lock guard(lock_);
  const auto offset =
      extents_.allocate(size, size % alignof(std::max_align_t) == 0 ? alignof(std::max_align_t) : kPoolGranularity);
  if (!offset) fail(DART_ERR_NOMEM, "allocator has no free block of {} bytes (pool capacity={})", bytes, capacity_);
  FLETCH_ASSERT(*offset % kPoolGranularity == 0 && *offset + size <= capacity_);
  try {
    sizes_.insert(*offset, size);
  } catch (...) {
    extents_.release(*offset, size);
    throw;
  }
  return make_global_pointer(owner.id(), segment_, owner.my_rank(), *offset);
}

void Pool::release(const dart_gptr_t& pointer) {
  const Team& owner = get_team();
  const bool is_own_segment =
      pointer.teamid == owner.id() && pointer.segid == segment_ && pointer.unitid == owner.my_rank();
  const std::scoped_lock guard(lock_);
  const std::size_t* size = is_own_segment ? sizes_.find(pointer.addr_or_offs.offset) : nullptr;
  if (size == nullptr) {
    fail(DART_ERR_INVAL, "gptr (teamid={}, segid={}, unitid={}, offset={}) is not an allocated block of this allocator",
         pointer.teamid, pointer.segid, int{pointer.unitid}, pointer.addr_or_offs.offset);
  }
  extents_.release(pointer.addr_or_offs.offset, *size);
  sizes_.extract(pointer.addr_or_offs.offset);
}

void Pool::close() { free_segment(space_, get_team(), Collective::kAllocatorDestroy, segment_, Segment::Kind::kPool); }

}  // namespace fletch
