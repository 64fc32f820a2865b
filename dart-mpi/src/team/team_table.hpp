#pragma once

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

#include "dart-mpi/src/collective/pending_collectives.hpp"
#include "dart-mpi/src/team/id_allocation.hpp"
#include "dart-mpi/src/team/team.hpp"
#include "dart-mpi/src/transport/window.hpp"

namespace fletch {

/// This unit's live teams, by id.
class TeamTable {
 public:
  /// Makes DART_TEAM_ALL.
  TeamTable(const CollectiveResources& resources, Window& window, PendingCollectives& pending);
  TeamTable(const TeamTable&) = delete;
  TeamTable& operator=(const TeamTable&) = delete;
  ~TeamTable();

  /// It has an entry for every 16-bit pattern, so that no id needs a range check.
  [[nodiscard]] Team* const* table() const { return by_id_.get(); }
  [[nodiscard]] Team* find(dart_team_t id) const { return table()[static_cast<std::uint16_t>(id)]; }

  /// Throws for an unknown `id`. `name` is the parameter's name in the public header.
  [[nodiscard]] Team& at(dart_team_t id, const char* name = "team") const {
    Team* team = find(id);
    if (team == nullptr) fail(DART_ERR_INVAL, "unknown team: {}={}", name, id);
    return *team;
  }

  /// A number unique to the team within this process, or 0 for an unknown `id`. Unlike other queries, it is safe while
  /// another thread creates or destroys the team with that id.
  std::uint64_t get_serial(dart_team_t id) noexcept;

  [[nodiscard]] const CollectiveResources& resources() const { return resources_; }

  /// Collective over `context`. Allocates `request.count` team ids.
  AllocatedIds allocate_ids(CollectiveContext& context, IdRequest request);
  /// Creates a team with the id at `index` in `ids`. Returns DART_TEAM_NULL if `order` is empty.
  dart_team_t add(AllocatedIds& ids, int index, RankMap order);

  /// Collective over `parent`: performs `orders.size()` splits in one allreduce. `orders[i]` is the caller's team in
  /// split i, or empty. A team's members must pass equal orders; only `descriptor` is compared.
  void create(Team& parent, const CollectiveDescriptor& descriptor, std::span<RankMap> orders,
              std::span<dart_team_t> created);

  /// Communicates only if the team still owns memory or locks, has registered memory, or has unchecked calls.
  void destroy(Team& team);

 private:
  /// Returns the team that had the id.
  Team* replace(int id, Team* team);

  const CollectiveResources& resources_;
  Window& window_;
  PendingCollectives& pending_;
  // calloc leaves the pages of unused ids untouched.
  std::unique_ptr<Team*, decltype(&std::free)> by_id_;
  BiasedSpinLock table_lock_;
  IdPool ids_;
  /// Upper bound on the sequence numbers in the slots of free ids. A new team starts above the maximum over its
  /// members, so that it cannot mistake a stale ControlLine for a new one.
  std::atomic<std::uint64_t> initial_sequence_number_{0};
};

}  // namespace fletch
