#include "dart-mpi/src/team/team_table.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {

TeamTable::TeamTable(const CollectiveResources& resources, Window& window, PendingCollectives& pending)
    : resources_(resources),
      window_(window),
      pending_(pending),
      by_id_(static_cast<Team**>(std::calloc(UINT16_MAX + 1, sizeof(void*))), std::free) {
  if (!by_id_) throw std::bad_alloc();
  map_memory_reserve();
  *by_id_ = new Team(resources, DART_TEAM_ALL, RankMap(UnitSet::strided(0, 1, resources.job.size())), 0);
}

TeamTable::~TeamTable() {
  for (const Team* team : std::span(table(), IdPool::kLimit)) delete team;
}

Team* TeamTable::replace(int id, Team* team) {
  const std::scoped_lock guard(table_lock_);
  return std::exchange(by_id_.get()[id], team);
}

std::uint64_t TeamTable::get_serial(dart_team_t id) noexcept {
  static std::uint64_t last_serial = 0;  // Not reset by dart_exit.
  const std::scoped_lock guard(table_lock_);
  Team* team = find(id);
  if (team == nullptr) return 0;
  if (team->serial == 0) team->serial = ++last_serial;
  return team->serial;
}

AllocatedIds TeamTable::allocate_ids(CollectiveContext& context, IdRequest request) {
  request.id_kind = "team";
  request.storage_bytes = sizeof(Team);
  request.sequence_number = &initial_sequence_number_;
  return {context, ids_, request};
}

dart_team_t TeamTable::add(AllocatedIds& ids, int index, RankMap order) {
  if (order.size() == 0) return DART_TEAM_NULL;
  const int id = ids.claim(index);
  FLETCH_ASSERT(table()[id] == nullptr);
  static_assert(alignof(Team) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
  replace(id, new (ids.release_storage(index)) Team(resources_, id, std::move(order), ids.max_sequence_number()));
  return static_cast<dart_team_t>(id);
}

void TeamTable::create(Team& parent, const CollectiveDescriptor& descriptor, std::span<RankMap> orders,
                       std::span<dart_team_t> created) {
  const int count = static_cast<int>(orders.size());
  const bool needs_ids = std::ranges::any_of(orders, [](const RankMap& order) { return order.size() != 0; });
  AllocatedIds ids = allocate_ids(parent.context(), {.descriptor = descriptor, .count = count, .needs_ids = needs_ids});
  for (int index = 0; index < count; ++index) created[index] = add(ids, index, std::move(orders[index]));
}

void TeamTable::destroy(Team& team) {
  if (team.id() == DART_TEAM_ALL) fail(DART_ERR_INVAL, "*team=0 is DART_TEAM_ALL, which cannot be destroyed");
  const Team::LazyState* lazy_state = team.find_lazy_state();
  CollectiveContext* non_blocking = lazy_state != nullptr ? lazy_state->non_blocking.get() : nullptr;
  if (non_blocking != nullptr) pending_.drain(*non_blocking);
  if (team.segments.has_allocations() || team.context().has_unchecked_calls() ||
      (lazy_state != nullptr && (lazy_state->has_registered || !lazy_state->locks.empty()))) {
    // A delayed put must not write to reallocated memory.
    team.context().run_or_propagate_error(Collective::kTeamDestroy, [&] { window_.flush_all(Completion::kRemote); });
    team.context().barrier(CollectiveDescriptor(Collective::kTeamDestroy));
  } else {
    resources_.job.progress_engine().poll_progress();
  }
  const std::uint64_t last_sequence_number =
      std::max(team.context().drain(), non_blocking != nullptr ? non_blocking->drain() : 0);
  for (std::uint64_t max_sequence_number = initial_sequence_number_;
       max_sequence_number < last_sequence_number &&
       !initial_sequence_number_.compare_exchange_weak(max_sequence_number, last_sequence_number);) {
  }
  const int id = team.id();
  delete replace(id, nullptr);
  ids_.release(id);
}

}  // namespace fletch
