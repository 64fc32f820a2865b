#pragma once

#include <dash/dart/if/dartx.h>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dart-armci/src/error.hpp"

namespace fletch::armci {

/// Whether a destructor may make a collective call: false after DART is finalized and during stack unwinding.
bool can_communicate();

/// Owns a DART team that the caller belongs to. Destruction is collective.
class Team {
 public:
  /// `world` is the team whose ranks ARMCI calls `proc`.
  Team(dart_team_t id, dart_team_t world);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Collective over the new members only, which pass the same distinct `ranks` of this team, in the new order.
  [[nodiscard]] std::shared_ptr<Team> create_subteam(std::span<const int> ranks) const;
  /// Collective.
  [[nodiscard]] std::shared_ptr<Team> clone() const;
  /// Collective. Null for a negative `color`.
  [[nodiscard]] std::shared_ptr<Team> split(int color, int key) const;

  [[nodiscard]] dart_team_t id() const { return id_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// `name` is the parameter's name in the public header.
  void require_rank(int rank, const char* name = "proc") const {
    if (rank < 0 || rank >= size_) fail("{}={} is out of range [0, {}]", name, rank, size_ - 1);
  }
  [[nodiscard]] int to_world_rank(int rank) const;
  /// Throws if `proc` is not a member. `name` is the parameter's name in the public header.
  [[nodiscard]] int to_team_rank(int proc, const char* name = "proc") const;

  void barrier() const { check_result(dart_barrier(id_)); }

  /// Collective. Each member's `value`, by rank.
  template <typename T>
  [[nodiscard]] std::vector<T> allgather(const T& value) const {
    std::vector<T> values(size_);
    check_result(dart_allgather(&value, values.data(), sizeof(T), DART_TYPE_BYTE, id_));
    return values;
  }

 private:
  dart_team_t id_;
  dart_team_t world_;
  int rank_ = 0;
  int size_ = 0;
};

/// Owns a collective allocation, and keeps its team alive. Destruction is collective.
class Segment {
 public:
  Segment(std::shared_ptr<const Team> team, dart_gptr_t start) : team_(std::move(team)), start_(start) {}
  /// Collective. Allocates zeroed memory.
  Segment(std::shared_ptr<const Team> team, size_t bytes);
  ~Segment();
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  [[nodiscard]] const Team& team() const { return *team_; }
  [[nodiscard]] dart_gptr_t at(int rank, size_t offset = 0) const;
  /// The address of `rank`'s part in the caller's address space, or null if it is not mapped.
  [[nodiscard]] void* get_mapped_address(int rank) const;

 private:
  std::shared_ptr<const Team> team_;
  dart_gptr_t start_{};
};

}  // namespace fletch::armci
