#pragma once

#include <cstddef>
#include <cstdint>

#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

/// Collective. Allocates a block for `request` on each member, all in one window, and sets the `allocation`, `parts`,
/// `route` and `arena` of `segment`. A part is the first `part_size` bytes of its block.
void allocate_parts(AddressSpace& space, Team& team, Collective call, const Heap::Request& request,
                    std::size_t part_size, Segment& segment);

/// Collective. Removes an allocated segment, and frees its window if the team does not keep that for reuse.
void release_parts(Team& team, std::int16_t id);

}  // namespace fletch
