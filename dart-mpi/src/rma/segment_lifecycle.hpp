#pragma once

#include <dash/dart/if/dart_globmem.h>

#include <cstddef>
#include <span>

#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

// Creation and destruction of segments. `call` names the collective in error messages.

void add_local_heap_segment(AddressSpace& space);

/// Collective. The parts may differ in size, and read as zero.
dart_gptr_t allocate_segment(AddressSpace& space, Team& team, Collective call, const Heap::Request& request,
                             Segment::Kind kind);
/// Collective.
void free_segment(AddressSpace& space, Team& team, Collective call, std::int16_t id, Segment::Kind kind);

/// Collective.
dart_gptr_t register_segment(AddressSpace& space, Team& team, std::span<std::byte> memory);
/// Local.
void deregister_segment(AddressSpace& space, dart_gptr_t pointer);

/// Call before freeing memory: even the owner's atomics may go through MPI, and must not write to it after
/// reallocation.
inline void flush_own_atomics(AddressSpace& space) {
  if (!space.window.is_idle()) space.window.flush(space.job.me(), Completion::kRemote);
}

inline dart_gptr_t make_global_pointer(int team, int segment, int rank, std::uint64_t offset) {
  return {rank, 0, static_cast<std::int16_t>(segment), static_cast<std::int16_t>(team), {offset}};
}

}  // namespace fletch
