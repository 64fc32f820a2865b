#pragma once

#include <dash/dart/if/dart_globmem.h>

#include <cstddef>

#include "dart-mpi/src/rma/address_space.hpp"
#include "dart-mpi/src/transport/remote_address.hpp"

namespace fletch {

/// The location that a global pointer refers to.
struct ResolvedAddress {
  Segment* segment;
  std::byte* mapped;            // Null if the memory is accessible only through MPI.
  std::size_t remaining_bytes;  // From this address to the end of the unit's part.
  RemoteAddress remote;
  AtomicsState* atomics_state = nullptr;  // Null if atomics must use MPI.
};

/// The offsets of dart_memalloc start here, so that an all-zero pointer, also with an index added, is out of bounds.
constexpr std::uint64_t kLocalHeapFirstOffset = std::uint64_t{1} << 30;

/// Whether `pointer` is all zeros, apart from its unit and an added index.
inline bool is_zeroed_pointer(dart_gptr_t pointer) {
  return pointer.teamid == 0 && pointer.segid == 0 && pointer.addr_or_offs.offset < kLocalHeapFirstOffset / 2;
}

inline Segment* find_segment(Team* const* teams, dart_gptr_t pointer) {
  const Team* team = teams[static_cast<std::uint16_t>(pointer.teamid)];
  return team != nullptr ? team->segments.find(pointer.segid) : nullptr;
}

/// Fast path for valid accesses to mapped memory: a few loads and compares. If it returns null, call `resolve`. `bytes`
/// is at most kMaxBytes.
inline std::byte* resolve_mapped(const Segment& segment, dart_gptr_t pointer, std::size_t bytes) {
  const std::uint32_t index = pointer.unitid - segment.first_mapped;
  if (index >= segment.mapped_count) return nullptr;
  const Segment::Mapped& part = segment.mapped[index & segment.mapped_mask];
  const std::uint64_t offset = segment.get_part_offset(pointer);
  if (offset > part.size || bytes > part.size - offset) return nullptr;
  return part.base + index * segment.mapped_step + offset;
}

[[noreturn, gnu::cold]] void fail_on_unknown_segment(const AddressSpace& space, dart_gptr_t pointer);
[[noreturn, gnu::cold]] void fail_on_out_of_bounds_access(dart_gptr_t pointer, std::size_t bytes, std::size_t size);

inline Segment& require_segment(const AddressSpace& space, dart_gptr_t pointer) {
  Segment* segment = find_segment(space.teams.table(), pointer);
  if (segment == nullptr) fail_on_unknown_segment(space, pointer);
  return *segment;
}

/// Throws for an unknown team, segment or unit, and if an access of `bytes` exceeds the unit's part.
[[gnu::always_inline]] inline ResolvedAddress resolve(const AddressSpace& space, dart_gptr_t pointer,
                                                      std::size_t bytes) {
  Segment& segment = require_segment(space, pointer);
  const Team& team = *space.teams.find(pointer.teamid);
  const int rank = pointer.unitid;
  team.require_rank(rank, "unitid");
  const Extent part = segment.parts.at(rank);
  const std::uint64_t offset = segment.get_part_offset(pointer);
  const std::size_t remaining_bytes = offset < part.size ? part.size - offset : 0;
  if (bytes > remaining_bytes) fail_on_out_of_bounds_access(pointer, bytes, segment.first_offset + part.size);

  const HeapAlias* alias =
      segment.heap_aliases.empty() || segment.heap_aliases[rank].unit < 0 ? nullptr : &segment.heap_aliases[rank];
  const int unit = alias != nullptr ? alias->unit : team.order().to_global_id(rank);
  const NodeMap& map = space.job.node_map();
  if (segment.kind == Segment::Kind::kRegistration && alias == nullptr) {
    const bool own = unit == space.job.me() && segment.own.base != nullptr;
    return {&segment,
            own ? segment.own.base + offset : nullptr,
            remaining_bytes,
            {unit, nullptr, part.start, offset},
            own ? segment.atomics_state : nullptr};
  }
  const std::size_t heap_start = alias != nullptr ? alias->get_heap_start(space.memory) : segment.heap_start;
  const std::uint64_t heap_offset = part.start + offset;
  std::byte* mapped =
      map.is_local_peer(unit) ? space.memory.get_area(map.local_rank(unit)) + heap_start + heap_offset : nullptr;
  return {&segment,
          mapped,
          remaining_bytes,
          {unit, alias != nullptr ? segment.alias_routes[rank] : segment.route,
           space.region_registry.get_area_address(unit) + heap_start, heap_offset},
          alias != nullptr ? alias->get_atomics_state(space.memory) : segment.atomics_state};
}

}  // namespace fletch
