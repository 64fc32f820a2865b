#include "dart-mpi/src/team/splits.hpp"

#include <dash/dart/if/dartx.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include <utility>
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"
#include "dart-mpi/src/team/split_pattern.hpp"

namespace fletch {
namespace {

template <typename MakeOrder>
dart_team_t create_single_team(TeamTable& teams, Team& parent, const CollectiveDescriptor& descriptor,
                               MakeOrder make_order) {
  RankMap order = parent.context().run_or_propagate_error(descriptor.call, make_order);
  dart_team_t created = DART_TEAM_NULL;
  teams.create(parent, descriptor, {&order, 1}, {&created, 1});
  return created;
}

/// Adds a team whose ids are allocated, when the other members can no longer be told of a failure.
template <typename MakeOrder>
dart_team_t add_team(TeamTable& teams, AllocatedIds& ids, int index, MakeOrder make_order) {
  return teams.add(ids, index, run_or_abort(make_order));
}

void create_team_without_parent(TeamTable& teams, CollectiveContext& context, CollectiveDescriptor descriptor,
                                const RankMap& order, dart_team_t* created) {
  context.run_or_propagate_error(descriptor.call, [&] { require_pointer(created, "team"); });
  AllocatedIds ids = teams.allocate_ids(context, {descriptor});
  *created = add_team(teams, ids, 0, [&] { return order; });
}

struct ColorKey {
  int color;
  int key;
};

/// Up to this team size, all colors and keys are piggybacked on the allreduce that allocates the id.
constexpr int kMaxPiggybackTeamSize = 256;

std::vector<ColorKey> allocate_color_keys(Team& parent) {
  return parent.context().run_or_propagate_error(Collective::kTeamSplit,
                                                 [&] { return std::vector<ColorKey>(parent.size()); });
}

RankMap select_members_by_color(const Team& parent, std::span<const ColorKey> color_keys, int color) {
  if (color < 0) return {};
  std::vector<int> units;
  units.reserve(color_keys.size());
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (color_keys[rank].color == color) units.push_back(rank);
  }
  const auto in_key_order = [&](int left, int right) {
    return std::pair(color_keys[left].key, left) < std::pair(color_keys[right].key, right);
  };
  if (!std::ranges::is_sorted(units, in_key_order)) std::ranges::sort(units, in_key_order);
  for (int& unit : units) unit = parent.order().to_global_id(unit);
  return RankMap(units);
}

/// A regular split takes one small allreduce. An irregular one also allgathers the colors and keys.
dart_team_t split_large_team(TeamTable& teams, Team& parent, IdRequest request, ColorKey color_key) {
  SplitPattern pattern(parent.my_rank(), color_key.color, color_key.key);
  request.table = std::as_writable_bytes(std::span(&pattern, 1));
  request.merge_tables = [](const void* lower, void* upper, std::size_t, void*) {
    static_cast<SplitPattern*>(upper)->merge(*static_cast<const SplitPattern*>(lower));
  };
  AllocatedIds ids = teams.allocate_ids(parent.context(), request);
  if (const auto ranks = pattern.find_team_ranks(parent.my_rank(), parent.size())) {
    return add_team(teams, ids, 0, [&] { return parent.order().slice(ranks->first, ranks->stride, ranks->count); });
  }
  std::vector<ColorKey> color_keys = allocate_color_keys(parent);
  allgather_records(parent.context(), Collective::kTeamSplit, &color_key, color_keys.data(), sizeof(ColorKey));
  return add_team(teams, ids, 0, [&] { return select_members_by_color(parent, color_keys, color_key.color); });
}

/// The units of `comm`, in its order.
std::vector<int> get_comm_units(MPI_Comm comm, MPI_Comm world) {
  MpiGroup from;
  MpiGroup to;
  check_mpi(MPI_Comm_group(comm, from.out()), "MPI_Comm_group");
  check_mpi(MPI_Comm_group(world, to.out()), "MPI_Comm_group");
  std::vector<int> ranks(get_comm_size(comm));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> units(ranks.size());
  check_mpi(MPI_Group_translate_ranks(from.get(), get_comm_size(comm), ranks.data(), to.get(), units.data()),
            "MPI_Group_translate_ranks");
  return units;
}

}  // namespace

dart_team_t create_from_subgroup(TeamTable& teams, Team& parent, const UnitSet* group) {
  const int me = parent.job().me();
  const bool is_member = group != nullptr && group->contains(me);
  parent.context().run_or_propagate_error(Collective::kTeamCreate, [&] {
    if (group != nullptr && parent.id() != DART_TEAM_ALL &&
        UnitSet::intersect(*group, parent.members()).size() != group->size()) {
      fail(DART_ERR_INVAL, "group='{}' is not a subset of the members of parent={}", group->to_string(), parent.id());
    }
  });
  // Each member adds the group's hash and the first subtracts it once per member, so the sum is 0 if all passed the
  // same group.
  const std::uint64_t weight = !is_member ? 0 : group->at(0) == me ? 1 - group->size() : 1;
  const std::uint64_t group_checksum = is_member ? weight * (group->hash() | 1) : 0;
  AllocatedIds ids = teams.allocate_ids(parent.context(), {.descriptor = CollectiveDescriptor(Collective::kTeamCreate),
                                                           .needs_ids = is_member,
                                                           .group_checksum = group_checksum});
  if (!ids.do_groups_match()) {
    fail(DART_ERR_INVAL, "argument 'group' differs among the members of a new team; this unit passed group='{}'",
         group != nullptr ? group->to_string() : "DART_GROUP_NULL");
  }
  return is_member ? add_team(teams, ids, 0, [&] { return RankMap(*group); }) : DART_TEAM_NULL;
}

dart_team_t clone_team(TeamTable& teams, Team& parent) {
  const dart_team_t id =
      create_single_team(teams, parent, CollectiveDescriptor(Collective::kTeamClone), [&] { return parent.order(); });
  run_or_abort([&] { teams.at(id).context().share_topology(parent.context()); });
  return id;
}

dart_team_t split_by_color(TeamTable& teams, Team& parent, int color, int key) {
  parent.context().run_or_propagate_error(Collective::kTeamSplit, [&] {
    if (color < DARTX_COLOR_NONE) fail(DART_ERR_INVAL, "color={} is negative and not DARTX_COLOR_NONE", color);
  });
  IdRequest request{.descriptor = CollectiveDescriptor(Collective::kTeamSplit), .needs_ids = color >= 0};
  if (parent.size() > kMaxPiggybackTeamSize) return split_large_team(teams, parent, request, {color, key});

  std::vector<ColorKey> color_keys = allocate_color_keys(parent);
  color_keys[parent.my_rank()] = {color, key};
  request.table = std::as_writable_bytes(std::span(color_keys));
  AllocatedIds ids = teams.allocate_ids(parent.context(), request);
  return add_team(teams, ids, 0, [&] { return select_members_by_color(parent, color_keys, color); });
}

dart_team_t split_strided(TeamTable& teams, Team& parent, std::size_t start, std::size_t stride, std::size_t size) {
  const auto ranks = static_cast<std::size_t>(parent.size());
  if (size <= 1) stride = 1;
  parent.context().run_or_propagate_error(Collective::kTeamSplitStrided, [&] {
    if (size != 0 &&
        (stride == 0 || stride > ranks || size > ranks || start >= ranks || start + (size - 1) * stride >= ranks)) {
      fail(DART_ERR_INVAL, "start={}, stride={} and size={} do not select distinct ranks in [0, {}) of parent={}",
           start, stride, size, ranks, parent.id());
    }
  });
  const auto me = static_cast<std::size_t>(parent.my_rank());
  const bool is_member = me >= start && (me - start) % stride == 0 && (me - start) / stride < size;
  const CollectiveDescriptor descriptor(Collective::kTeamSplitStrided, mix_hash(start << 32 | stride, size));
  return create_single_team(teams, parent, descriptor, [&] {
    return is_member ? parent.order().slice(static_cast<int>(start), static_cast<int>(stride), static_cast<int>(size))
                     : RankMap();
  });
}

void split_grid(TeamTable& teams, Team& parent, std::span<const std::size_t> extents, dart_team_t* line_teams) {
  std::uint64_t extents_hash = 0;
  parent.context().run_or_propagate_error(Collective::kTeamSplitGrid, [&] {
    if (extents.empty() || extents.size() > DARTX_GRID_MAX_DIMS) {
      fail(DART_ERR_INVAL, "ndims={} is out of range [1, {}]", extents.size(), DARTX_GRID_MAX_DIMS);
    }
    const std::size_t cell_count = std::accumulate(extents.begin(), extents.end(), std::size_t{1}, checked_product);
    if (cell_count != static_cast<std::size_t>(parent.size()))
      fail(DART_ERR_INVAL, "the product of extents is {}, but parent={} has size {}", cell_count, parent.id(),
           parent.size());
    extents_hash = std::accumulate(extents.begin(), extents.end(), std::uint64_t{0}, mix_hash);
  });
  const int count = static_cast<int>(extents.size());
  AllocatedIds ids = teams.allocate_ids(
      parent.context(), {.descriptor = CollectiveDescriptor(Collective::kTeamSplitGrid, extents_hash), .count = count});
  int stride = parent.size();
  for (int dimension = 0; dimension < count; ++dimension) {
    const auto extent = static_cast<int>(extents[dimension]);
    stride /= extent;
    const int first = parent.my_rank() - parent.my_rank() / stride % extent * stride;
    line_teams[dimension] =
        add_team(teams, ids, dimension, [&] { return parent.order().slice(first, stride, extent); });
  }
}

void create_from_group(TeamTable& teams, const UnitSet& members, int tag, dart_team_t* created) {
  const int me = teams.resources().job.me();
  if (tag < 0 || tag >= IdPool::kLimit) fail(DART_ERR_INVAL, "tag={} is out of range [0, {}]", tag, IdPool::kLimit - 1);
  if (!members.contains(me)) return require_pointer(created, "team");
  const RankMap order = run_or_abort([&] { return RankMap(members); });
  CollectiveContext context(teams.resources(), order, CollectiveContext::Kind::kBootstrap, tag, 0);
  create_team_without_parent(teams, context, CollectiveDescriptor(Collective::kTeamFromGroup, members.hash()), order,
                             created);
}

void create_from_comm(TeamTable& teams, MPI_Comm comm, dart_team_t* created) {
  if (comm == MPI_COMM_NULL) fail(DART_ERR_INVAL, "argument 'comm' is MPI_COMM_NULL");
  int is_inter = 0;
  check_mpi(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) fail(DART_ERR_INVAL, "argument 'comm' is an intercommunicator");
  Job& job = teams.resources().job;
  const std::vector<int> units = run_or_abort([&] { return get_comm_units(comm, job.comm()); });
  if (std::ranges::contains(units, MPI_UNDEFINED)) {
    fail(DART_ERR_INVAL, "argument 'comm' has processes outside DART_TEAM_ALL");
  }
  const RankMap order = run_or_abort([&] { return RankMap(units); });

  Comm private_comm;  // Separates the allreduce from the application's messages.
  MPI_Request request = MPI_REQUEST_NULL;
  job.progress_engine().poll_progress();
  check_mpi(MPI_Comm_idup(comm, private_comm.out(), &request), "MPI_Comm_idup");
  run_or_abort([&] { job.progress_engine().await(request); });
  const RankMap ranks(UnitSet::strided(0, 1, get_comm_size(comm)));
  CollectiveContext context(teams.resources(), ranks, private_comm.get());
  create_team_without_parent(teams, context, CollectiveDescriptor(Collective::kTeamFromComm), order, created);
}

}  // namespace fletch
