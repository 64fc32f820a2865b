#include "dart-mpi/src/rma/heap_registration.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <ranges>

#include "dart-mpi/src/collective/exchange.hpp"

namespace fletch {
namespace {

/// No user-space address has this bit.
constexpr std::uint64_t kInHeapFlag = std::uint64_t{1} << 63;

std::optional<RegisteredPart> find_in_heaps(const AddressSpace& space, std::span<std::byte> range) {
  const NodeMemory& memory = space.memory;
  const auto& local_peers = space.job.node_map().local_peers();
  const auto address = reinterpret_cast<std::uintptr_t>(range.data());
  const std::size_t local_rank = (address - reinterpret_cast<std::uintptr_t>(memory.get_area(0))) / memory.stride();
  if (range.empty() || local_rank >= local_peers.size()) return std::nullopt;
  const auto area = reinterpret_cast<std::uintptr_t>(memory.get_area(static_cast<int>(local_rank)));
  for (const std::uint32_t is_team_heap : {0U, 1U}) {
    const HeapAlias alias{local_peers[local_rank], is_team_heap};
    const std::uint64_t offset = address - area - alias.get_heap_start(memory);
    if (offset < memory.heap_capacity() && range.size() <= memory.heap_capacity() - offset)
      return RegisteredPart{{kInHeapFlag | offset, range.size()}, alias};
  }
  return std::nullopt;
}

/// Sets up `resolve_mapped`, provided that this node's ranks are consecutive and all their parts are in heaps or empty.
void map_aliased_parts(const AddressSpace& space, const TeamTopology& topology, std::span<const Extent> parts,
                       Segment& segment) {
  const LocalRankList& members = topology.local_members;
  const int first_rank = members[0].rank;
  if (members[members.size() - 1].rank - first_rank + 1 != topology.local_member_count()) return;
  std::optional<AtomicsState*> common_state;
  for (int index = 0; index < members.size(); ++index) {
    const Extent part = parts[first_rank + index];
    const HeapAlias& alias = segment.heap_aliases[first_rank + index];
    if (part.size == 0) continue;
    if (alias.unit < 0) return;
    std::byte* area = space.memory.get_area(space.job.node_map().local_rank(alias.unit));
    segment.mapped_storage[index] = {area + alias.get_heap_start(space.memory) + part.start, part.size};
    AtomicsState* state = alias.get_atomics_state(space.memory);
    common_state = common_state.value_or(state) == state ? state : nullptr;
  }
  segment.atomics_state = common_state.value_or(nullptr);
  segment.first_mapped = first_rank;
  segment.mapped_count = members.size();
  segment.mapped = segment.mapped_storage.data();
  segment.mapped_mask = UINT32_MAX;
}

const HeapRoute& find_route(AddressSpace& space, const HeapAlias& alias, std::uint64_t offset) {
  HeapWindows& windows = space.heap_windows;
  if (alias.is_team_heap == 0) return windows.get_local_route();
  const HeapRoute* route = windows.find_team_route(alias.unit, offset);
  return route != nullptr ? *route : windows.get_team_route();
}

bool are_all_members(const Team& team, const StaticWindow* window) {
  return window == nullptr || std::ranges::all_of(std::views::iota(0, team.size()), [&](int rank) {
           return window->get_rank(team.order().to_global_id(rank)) >= 0;
         });
}

}  // namespace

RegisteredPart classify_registered_part(AddressSpace& space, Team& team, std::span<std::byte> memory) {
  const RegisteredPart private_part{{reinterpret_cast<std::uint64_t>(memory.data()), memory.size()}, {}};
  std::optional<RegisteredPart> part = find_in_heaps(space, memory);
  if (!part) return private_part;
  // A unit cannot use the window of a team to which it does not belong.
  if (!are_all_members(team, find_route(space, part->alias, part->extent.start & ~kInHeapFlag).window)) {
    static std::atomic<bool> has_warned{false};
    if (!has_warned.exchange(true)) {
      space.job.settings().log(
          LogLevel::kWarn,
          "addr={} is in an allocation whose team lacks units of team {}: MPI may not make atomics through this "
          "registration atomic against those through the allocation, unless DART_RDMA=off",
          static_cast<void*>(memory.data()), team.id());
    }
    return private_part;
  }
  AtomicsState* state =
      part->alias.is_team_heap != 0
          ? space.single_node_allocations.find_atomics_state(memory.data(), part->alias.unit == space.job.me())
          : space.teams.at(DART_TEAM_ALL).segments.find(DART_SEGMENT_LOCAL)->atomics_state;
  if (state == nullptr && space.job.is_single_node()) {
    fail(DART_ERR_INVAL, "addr={} is in global memory, but in no live allocation of this unit's teams",
         static_cast<void*>(memory.data()));
  }
  if (state == nullptr) return *part;
  if (team.context().topology().is_single_node) {
    part->alias.state_offset = reinterpret_cast<std::byte*>(state) - space.memory.base();
  } else {
    space.memory.atomics().disable(*state);
  }
  return *part;
}

void map_heap_aliases(AddressSpace& space, Team& team, const RegisteredPart& own, std::span<Extent> parts,
                      Segment& segment) {
  if (std::ranges::none_of(parts, [](const Extent& part) { return (part.start & kInHeapFlag) != 0; })) return;
  for (Extent& part : parts) part.start &= ~kInHeapFlag;
  CollectiveContext& context = team.context();
  context.run_or_propagate_error(Collective::kRegister, [&] {
    segment.heap_aliases.resize(parts.size());
    segment.alias_routes.resize(parts.size());
    segment.mapped_storage.resize(context.topology().local_member_count());
  });
  allgather_records(context, Collective::kRegister, &own.alias, segment.heap_aliases.data(), sizeof(HeapAlias));
  for (std::size_t rank = 0; rank < parts.size(); ++rank) {
    segment.alias_routes[rank] = &find_route(space, segment.heap_aliases[rank], parts[rank].start);
  }
  map_aliased_parts(space, context.topology(), parts, segment);
}

}  // namespace fletch
