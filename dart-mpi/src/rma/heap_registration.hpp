#pragma once

#include <cstddef>
#include <span>

#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

// Registration of memory that is already in a heap. It must use the same kind of atomics under both names, and local
// peers can map it.

/// One member's contribution to a registration.
struct RegisteredPart {
  Extent extent;  // Starts at an address or, with a flag for `map_heap_aliases`, at an offset in the heap.
  HeapAlias alias;

  [[nodiscard]] bool is_in_heap() const { return alias.unit >= 0; }
};

/// If `team` spans nodes, this also changes the allocation that contains `memory` to MPI's atomics.
RegisteredPart classify_registered_part(AddressSpace& space, Team& team, std::span<std::byte> memory);

/// Collective if any of `parts`, the members' extents, is in a heap. Then it clears their flags, and sets up the
/// aliases and the fast path of `segment`.
void map_heap_aliases(AddressSpace& space, Team& team, const RegisteredPart& own, std::span<Extent> parts,
                      Segment& segment);

}  // namespace fletch
