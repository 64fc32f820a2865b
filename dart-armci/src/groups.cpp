#include "dart-armci/src/groups.hpp"

#include <dash/dart/if/dartx_mpi.h>

#include <algorithm>
#include <set>
#include <utility>

namespace fletch::armci {
namespace {

ARMCI_Group make_non_member_handle() { return {MPI_COMM_NULL, MPI_COMM_NULL, 0, 0, -1, 0}; }

}  // namespace

Group::Group(std::shared_ptr<const Team> team, uintptr_t serial, const Domains& domains)
    : team_(std::move(team)),
      domains_(domains),
      handle_{MPI_COMM_NULL, MPI_COMM_NULL, serial, 0, team_->rank(), team_->size()} {
  check_result(dartx_team_to_comm(team_->id(), &handle_.comm));
}

Group::~Group() {
  if (can_communicate()) MPI_Comm_free(&handle_.comm);
}

std::vector<int> Group::get_scope_ranks(int scope) const {
  if (scope != SCOPE_ALL && scope != SCOPE_NODE && scope != SCOPE_MASTERS)
    fail("scope={} is not an armci_scope_e value", scope);
  std::vector<int> ranks;
  std::set<int> seen_domains;
  const int own_domain = domains_.get_own_id();
  for (int rank = 0; rank < team_->size(); ++rank) {
    const int domain = domains_.get_id(team_->to_world_rank(rank));
    if (scope == SCOPE_ALL || (scope == SCOPE_NODE ? domain == own_domain : seen_domains.insert(domain).second))
      ranks.push_back(rank);
  }
  return ranks;
}

const Team* Group::get_scope_team(int scope) {
  if (scope == SCOPE_ALL) return team_.get();
  if (!scope_teams_.contains(scope)) {
    const std::vector<int> ranks = get_scope_ranks(scope);
    scope_teams_[scope] = std::ranges::contains(ranks, team_->rank()) ? team_->create_subteam(ranks) : nullptr;
  }
  return scope_teams_[scope].get();
}

GroupTable::GroupTable(std::shared_ptr<const Team> world, const Domains& domains)
    : domains_(domains), default_(add(std::move(world))), world_(find(&default_)) {}

GroupTable::~GroupTable() {
  // In the order of creation, which is the same for all members.
  while (!groups_.empty()) groups_.erase(groups_.begin());
}

Group* GroupTable::find(const ARMCI_Group* handle) {
  const auto found = groups_.find(require_pointer(handle, "group")->serial);
  return found != groups_.end() && found->second.handle().comm == handle->comm ? &found->second : nullptr;
}

Group& GroupTable::at(const ARMCI_Group* handle) {
  Group* group = find(handle);
  if (group == nullptr)
    fail("invalid group handle at {}: it was freed or never created, or the caller is not a member",
         static_cast<const void*>(handle));
  return *group;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace moves it.
ARMCI_Group GroupTable::add(std::shared_ptr<const Team> team) {
  if (team == nullptr) return make_non_member_handle();
  const uintptr_t serial = ++last_serial_;
  return groups_.try_emplace(serial, std::move(team), serial, domains_).first->second.handle();
}

ARMCI_Group GroupTable::create(const ARMCI_Group* parent, std::span<const int> ranks) {
  const Team& team = *at(parent).team();
  std::vector<bool> listed(team.size());
  for (const int rank : ranks) {
    team.require_rank(rank, "ranks[i]");
    if (listed[rank]) fail("argument 'ranks' contains rank {} twice", rank);
    listed[rank] = true;
  }
  if (std::ssize(ranks) == team.size() && std::ranges::is_sorted(ranks)) return add(team.clone());
  return add(listed[team.rank()] ? team.create_subteam(ranks) : nullptr);
}

void GroupTable::free(ARMCI_Group* handle) {
  if (require_pointer(handle, "group")->comm == MPI_COMM_NULL) return;
  if (&at(handle) == world_) fail("the world group cannot be freed");
  groups_.erase(handle->serial);
  *handle = make_non_member_handle();
}

}  // namespace fletch::armci
