#include "dart-mpi/src/rma/segment_lifecycle.hpp"

#include <utility>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"
#include "dart-mpi/src/rma/heap_registration.hpp"
#include "dart-mpi/src/rma/part_allocation.hpp"
#include "dart-mpi/src/rma/resolve.hpp"

namespace fletch {
namespace {

/// Follows each part, so that memory checkers report a write past its end.
constexpr std::size_t kMinRedzoneBytes = 16;

/// An allocation's AtomicsState follows the first member's part. Every member reserves space for one, so that the
/// heaps stay symmetric.
std::size_t get_state_offset(std::size_t part_size) { return round_up(part_size + kMinRedzoneBytes, kCacheLine); }

/// Sets up `resolve_mapped` for the parts on this node, provided that their ranks are consecutive.
void map_local_peers(Segment& segment, const NodeMemory& memory, const TeamTopology& topology) {
  const auto get_mapped_part = [&](LocalRankList::Entry local_peer) {
    const Extent part = segment.parts.at(local_peer.rank);
    return Segment::Mapped{memory.get_area(local_peer.local_rank) + segment.heap_start + part.start, part.size};
  };
  FLETCH_ASSERT(segment.kind != Segment::Kind::kRegistration);
  const auto& local_members = topology.local_members;
  if (topology.is_single_node) {
    const Segment::Mapped first = get_mapped_part(local_members[0]);
    const bool uses_common_state = segment.kind == Segment::Kind::kLocalHeap;
    segment.atomics_state = uses_common_state
                                ? &memory.get_common_atomics_state()
                                : reinterpret_cast<AtomicsState*>(first.base + get_state_offset(first.size));
  }
  segment.own = get_mapped_part(local_members[topology.my_index]);
  if (local_members[local_members.size() - 1].rank - local_members[0].rank + 1 != topology.local_member_count()) return;
  segment.first_mapped = local_members[0].rank;
  segment.mapped_count = local_members.size();

  if (segment.parts.is_symmetric() && local_members.has_constant_stride() && local_members.step().local_rank >= 0) {
    segment.mapped_step = local_members.step().local_rank * memory.stride();
    segment.first_part = get_mapped_part(local_members[0]);
    return;
  }
  segment.mapped_storage.resize(local_members.size());
  for (int index = 0; index < local_members.size(); ++index)
    segment.mapped_storage[index] = get_mapped_part(local_members[index]);
  segment.mapped = segment.mapped_storage.data();
  segment.mapped_mask = UINT32_MAX;
}

/// The block that holds a part, its redzone and an AtomicsState.
Heap::Request make_block_request(Heap::Request request) {
  request.redzone = {request.size, get_state_offset(request.size)};
  request.size = request.redzone.end + sizeof(AtomicsState);
  request.is_zeroed = true;
  return request;
}

}  // namespace

void add_local_heap_segment(AddressSpace& space) {
  Team& all = space.teams.at(DART_TEAM_ALL);
  auto segment = std::make_unique<Segment>();
  segment->kind = Segment::Kind::kLocalHeap;
  segment->first_offset = kLocalHeapFirstOffset;
  segment->heap_start = NodeMemory::local_heap_start();
  segment->route = &space.heap_windows.get_local_route();
  segment->parts = ExtentTable(Extent{0, space.memory.heap_capacity()});
  map_local_peers(*segment, space.memory, all.context().topology());
  all.segments.add(DART_SEGMENT_LOCAL, std::move(segment));
}

dart_gptr_t allocate_segment(AddressSpace& space, Team& team, Collective call, const Heap::Request& request,
                             Segment::Kind kind) {
  std::unique_ptr<Segment> segment;
  const std::int16_t id = team.context().run_or_propagate_error(call, [&] {
    segment = std::make_unique<Segment>();
    if (team.context().topology().is_single_node) segment->index_entry.reserve();
    // DASH's halo tests read the results of gets issued before an allocation, without waiting for them.
    if (!space.window.is_idle()) space.window.flush_all(Completion::kLocal);
    const std::int16_t next_id = team.segments.get_next_allocation_id();
    team.segments.reserve(next_id);
    return next_id;
  });
  segment->kind = kind;
  segment->heap_start = space.memory.team_heap_start();
  allocate_parts(space, team, call, make_block_request(request), request.size, *segment);
  run_or_abort([&] { map_local_peers(*segment, space.memory, team.context().topology()); });
  if (segment->atomics_state != nullptr) space.single_node_allocations.insert(*segment);
  team.segments.add(id, std::move(segment));
  record_traffic(request.size, !team.context().topology().is_single_node);
  return make_global_pointer(team.id(), id, 0, 0);
}

void free_segment(AddressSpace& space, Team& team, Collective call, std::int16_t id, Segment::Kind kind) {
  team.context().run_or_propagate_error(call, [&] {
    if (require_segment(space, make_global_pointer(team.id(), id, 0, 0)).kind != kind) {
      fail(DART_ERR_INVAL, "gptr (teamid={}, segid={}) is not from dart_team_memalloc_aligned or dartx_team_memalloc",
           team.id(), id);
    }
    // A put that is only locally complete must not write to reallocated memory.
    if (!space.window.is_idle()) space.window.flush_all(Completion::kRemote);
  });
  team.context().barrier(CollectiveDescriptor(call, id));
  release_parts(team, id);
}

dart_gptr_t register_segment(AddressSpace& space, Team& team, std::span<std::byte> memory) {
  std::unique_ptr<Segment> segment;
  std::vector<Extent> parts;
  const RegisteredPart own = team.context().run_or_propagate_error(Collective::kRegister, [&] {
    segment = std::make_unique<Segment>();
    parts.resize(team.size());
    team.get_lazy_state();
    const RegisteredPart part = classify_registered_part(space, team, memory);
    if (!part.is_in_heap()) segment->attachment.emplace(space.region_registry, memory);
    return part;
  });
  segment->kind = Segment::Kind::kRegistration;
  if (space.job.size() == 1) segment->atomics_state = &space.memory.get_common_atomics_state();
  segment->own = segment->first_part = {memory.data(), memory.size()};
  segment->first_mapped = team.my_rank();
  segment->mapped_count = 1;

  // Members deregister in different orders, so their free ids differ. On a multi-node team, the extents are piggybacked
  // on the id allocation.
  const bool piggybacks_parts =
      !team.context().topology().is_single_node && team.size() * sizeof(Extent) <= IdRequest::kMaxTableBytes;
  parts[team.my_rank()] = own.extent;
  AllocatedIds ids(team.context(), team.get_lazy_state().registration_ids,
                   {.descriptor = CollectiveDescriptor(Collective::kRegister),
                    .id_kind = "registration",
                    .table = std::as_writable_bytes(std::span(parts).first(piggybacks_parts ? parts.size() : 0))});
  if (!piggybacks_parts)
    allgather_records(team.context(), Collective::kRegister, &own.extent, parts.data(), sizeof(Extent));
  map_heap_aliases(space, team, own, parts, *segment);
  segment->parts = run_or_abort([&] { return ExtentTable(parts); });
  const auto id = static_cast<std::int16_t>(-ids.claim(0));
  FLETCH_ASSERT(id < 0 && team.segments.find(id) == nullptr);
  run_or_abort([&] { team.segments.reserve(id); });
  team.segments.add(id, std::move(segment));
  team.get_lazy_state().has_registered = true;
  return make_global_pointer(team.id(), id, 0, 0);
}

void deregister_segment(AddressSpace& space, dart_gptr_t pointer) {
  if (require_segment(space, pointer).kind != Segment::Kind::kRegistration) {
    fail(DART_ERR_INVAL, "gptr (teamid={}, segid={}) is not registered memory", pointer.teamid, pointer.segid);
  }
  space.window.send_buffered();  // After this call, no global pointer could flush them.
  flush_own_atomics(space);
  Team& team = space.teams.at(pointer.teamid);
  if (team.segments.remove(pointer.segid)) team.get_lazy_state().registration_ids.release(-pointer.segid);
}

}  // namespace fletch
