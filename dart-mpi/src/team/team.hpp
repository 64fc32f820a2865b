#pragma once

#include <dash/dart/if/dart_team_group.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include <utility>
#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-base/src/group/rank_map.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"
#include "dart-mpi/src/memory/segment.hpp"

namespace fletch {

class TeamLocality;

/// A member set, an id, and what has been allocated on them. Everything else is made on first use.
class Team {
 public:
  /// Held by locks and pools, which may outlive their team. The destructor sets the inner pointer to null.
  using WeakTeamRef = std::shared_ptr<Team*>;

  /// State that most teams never need, allocated on first use.
  struct LazyState {
    IdPool registration_ids;
    bool has_registered = false;  // Unlike the live registrations, this is equal on all members.
    std::unique_ptr<CollectiveContext> non_blocking;
    WeakTeamRef weak_ref;
    std::int64_t last_lock_serial = 0;
    /// By serial. Every member has an entry, but only a node leader's holds memory.
    std::unordered_map<std::int64_t, Heap::Allocation> locks;
  };

  Team(const CollectiveResources& resources, int id, RankMap order, std::uint64_t last_sequence_number)
      : id_(id),
        order_(std::move(order)),
        initial_sequence_number_(last_sequence_number),
        context_(resources, order_, CollectiveContext::Kind::kBlocking, id, last_sequence_number) {}
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] int id() const { return id_; }
  [[nodiscard]] int size() const { return order_.size(); }
  [[nodiscard]] int my_rank() const { return context_.my_rank(); }
  [[nodiscard]] const RankMap& order() const { return order_; }
  [[nodiscard]] const UnitSet& members() const { return order_.members(); }
  [[nodiscard]] Job& job() const { return context_.resources().job; }

  /// `name` is the parameter's name in the public header.
  void require_rank(int rank, const char* name) const {
    if (rank < 0 || rank >= size())
      fail(DART_ERR_INVAL, "{}={} is out of range [0, {}) for team {}", name, rank, size(), id_);
  }

  CollectiveContext& context() { return context_; }
  CollectiveContext& get_nonblocking_context();
  WeakTeamRef get_weak_ref();
  LazyState& get_lazy_state();
  [[nodiscard]] LazyState* find_lazy_state() const { return lazy_state_.get(); }

  SegmentTable segments;
  std::shared_ptr<TeamLocality> locality;
  std::uint64_t serial = 0;  // See TeamTable::get_serial.

 private:
  int id_;
  RankMap order_;
  std::uint64_t initial_sequence_number_;
  CollectiveContext context_;
  std::unique_ptr<LazyState> lazy_state_;
};

}  // namespace fletch
