#pragma once

#include <dash/dart/if/dartx/types.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace dartx {

/// Initializes the runtime on construction and finalizes it on destruction. Collective over the job.
class Runtime {
 public:
  explicit Runtime(dart_thread_support_level_t wanted = DART_THREAD_SINGLE) {
    check(wanted == DART_THREAD_SINGLE ? dart_init(nullptr, nullptr) : dart_init_thread(nullptr, nullptr, &provided_));
  }
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime() { dart_exit(); }

  /// Whether threads may call the runtime at the same time.
  [[nodiscard]] bool threaded() const noexcept { return provided_ == DART_THREAD_MULTIPLE; }

 private:
  dart_thread_support_level_t provided_ = DART_THREAD_SINGLE;
};

/// An ascending set of global ids. Everything on it is local.
class Group {
 public:
  Group() { check(dart_group_create(group_.address())); }
  Group(std::initializer_list<int> units) : Group() {
    for (const int unit : units) {
      insert(unit);
    }
  }
  /// Takes ownership of a group of the C interface.
  explicit Group(dart_group_t group) noexcept : group_(group) {}

  void insert(int unit) { check(dart_group_addmember(handle(), unit)); }
  void erase(int unit) { check(dart_group_delmember(handle(), unit)); }

  [[nodiscard]] bool contains(int unit) const {
    std::int32_t found = 0;
    check(dart_group_ismember(handle(), unit, &found));
    return found != 0;
  }
  [[nodiscard]] std::size_t size() const {
    std::size_t count = 0;
    check(dart_group_size(handle(), &count));
    return count;
  }
  [[nodiscard]] dart_group_t handle() const noexcept { return group_.get(); }

  friend Group operator|(const Group& a, const Group& b) { return combine(dart_group_union, a, b); }
  friend Group operator&(const Group& a, const Group& b) { return combine(dart_group_intersect, a, b); }

 private:
  static Group combine(decltype(dart_group_union) call, const Group& a, const Group& b) {
    dart_group_t result = nullptr;
    check(call(a.handle(), b.handle(), &result));
    return Group(result);
  }

  detail::UniqueHandle<dart_group_t, nullptr, dart_group_destroy> group_;
};

class Team;

/// Names a team without owning it. False on a unit that a split left out.
class TeamView {
 public:
  TeamView() = default;
  explicit TeamView(dart_team_t id) : id_(id) {
    if (id != DART_TEAM_NULL) {
      dart_team_unit_t me;
      std::size_t count = 0;
      check(dart_team_myid(id, &me));
      check(dart_team_size(id, &count));
      rank_ = me.id;
      size_ = static_cast<int>(count);
    }
  }

  explicit operator bool() const noexcept { return id_ != DART_TEAM_NULL; }
  [[nodiscard]] dart_team_t id() const noexcept { return id_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }

  /// The global id of a member.
  [[nodiscard]] int unit_at(int rank) const {
    dart_global_unit_t unit;
    check(dart_team_unit_l2g(id_, rank, &unit));
    return unit.id;
  }
  /// The rank of a global id, or -1.
  [[nodiscard]] int rank_of(int unit) const {
    dart_team_unit_t rank;
    check(dart_team_unit_g2l(id_, unit, &rank));
    return rank.id;
  }
  [[nodiscard]] Group group() const {
    dart_group_t members = nullptr;
    check(dart_team_get_group(id_, &members));
    return Group(members);
  }

  // The rest is collective.
  void barrier() const { check(dart_barrier(id_)); }
  [[nodiscard]] Team clone() const;
  [[nodiscard]] Team subteam(const Group& members) const;
  [[nodiscard]] Team split(int color, int key = 0) const;
  [[nodiscard]] Team split_strided(std::size_t start, std::size_t stride, std::size_t count) const;
  [[nodiscard]] Team split_locality(dart_locality_scope_t scope) const;
  /// The caller's line along each dimension of a row-major grid.
  [[nodiscard]] std::vector<Team> split_grid(const std::vector<std::size_t>& extents) const;

 private:
  template <typename Call>
  static Team create(Call call);

  dart_team_t id_ = DART_TEAM_NULL;
  int rank_ = -1;
  int size_ = 0;
};

[[nodiscard]] inline TeamView all_units() { return TeamView(DART_TEAM_ALL); }

/// Owns a team. Destruction is collective over it.
class Team : public TeamView {
 public:
  Team() = default;
  /// Takes ownership of a team of the C interface.
  explicit Team(dart_team_t id) : TeamView(id), owner_(id) {}

 private:
  detail::UniqueHandle<dart_team_t, DART_TEAM_NULL, dart_team_destroy> owner_;
};

template <typename Call>
Team TeamView::create(Call call) {
  dart_team_t team = DART_TEAM_NULL;
  check(call(&team));
  return Team(team);
}

inline Team TeamView::clone() const {
  return create([&](dart_team_t* team) { return dart_team_clone(id_, team); });
}

inline Team TeamView::subteam(const Group& members) const {
  return create([&](dart_team_t* team) { return dart_team_create(id_, members.handle(), team); });
}

inline Team TeamView::split(int color, int key) const {
  return create([&](dart_team_t* team) { return dartx_team_split(id_, color, key, team); });
}

inline Team TeamView::split_strided(std::size_t start, std::size_t stride, std::size_t count) const {
  return create([&](dart_team_t* team) { return dartx_team_split_strided(id_, start, stride, count, team); });
}

inline Team TeamView::split_locality(dart_locality_scope_t scope) const {
  return create([&](dart_team_t* team) { return dartx_team_split_locality(id_, scope, team, nullptr); });
}

inline std::vector<Team> TeamView::split_grid(const std::vector<std::size_t>& extents) const {
  std::vector<dart_team_t> lines(extents.size());
  check(dartx_team_split_grid(id_, extents.size(), extents.data(), lines.data()));
  return {lines.begin(), lines.end()};
}

/// A mutex for a team's units and threads; works with std::scoped_lock. Created and destroyed collectively.
class Lock {
 public:
  explicit Lock(TeamView team) { check(dart_team_lock_init(team.id(), lock_.address())); }

  void lock() { check(dart_lock_acquire(lock_.get())); }
  void unlock() { check(dart_lock_release(lock_.get())); }
  [[nodiscard]] bool try_lock() {
    std::int32_t acquired = 0;
    check(dart_lock_try_acquire(lock_.get(), &acquired));
    return acquired != 0;
  }

 private:
  detail::UniqueHandle<dart_lock_t, nullptr, dart_team_lock_destroy> lock_;
};

}  // namespace dartx
