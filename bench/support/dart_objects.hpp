#pragma once

#include <dash/dart/if/dart.h>

#include <cstdint>
#include <cstring>

#include "bench/support/job.hpp"

/// RAII wrappers of DART objects. They use no extensions, and so work with any DART implementation.
namespace fletch::bench {

/// A zeroed collective allocation, or a registration of `registered`.
class Allocation {
 public:
  explicit Allocation(std::size_t bytes, dart_team_t team = DART_TEAM_ALL, void* registered = nullptr)
      : team_(team), is_registered_(registered != nullptr) {
    check_status(is_registered_ ? dart_team_memregister(team, bytes, DART_TYPE_BYTE, registered, &start_)
                                : dart_team_memalloc_aligned(team, bytes, DART_TYPE_BYTE, &start_));
    dart_team_unit_t me;
    check_status(dart_team_myid(team, &me));
    check_status(dart_gptr_getaddr(at(me.id), &local_));
    std::memset(local_, 0, bytes);
    check_status(dart_barrier(team));
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation() {
    check_status(dart_barrier(team_));
    check_status(is_registered_ ? dart_team_memderegister(start_) : dart_team_memfree(start_));
  }

  [[nodiscard]] dart_gptr_t at(int unit, std::size_t byte_offset = 0) const {
    dart_gptr_t pointer = start_;
    pointer.unitid = unit;
    pointer.addr_or_offs.offset += byte_offset;
    return pointer;
  }
  template <typename T = std::uint64_t>
  [[nodiscard]] T* local() const {
    return static_cast<T*>(local_);
  }

 private:
  dart_team_t team_;
  bool is_registered_;
  dart_gptr_t start_{};
  void* local_ = nullptr;
};

/// The group of units `first` to `last`, inclusive.
class UnitRange {
 public:
  explicit UnitRange(int first = 0, int last = get_unit_count() - 1) {
    check_status(dart_group_create(&group_));
    for (int unit = first; unit <= last; ++unit) {
      check_status(dart_group_addmember(group_, unit));
    }
  }
  UnitRange(const UnitRange&) = delete;
  UnitRange& operator=(const UnitRange&) = delete;
  ~UnitRange() { check_status(dart_group_destroy(&group_)); }
  operator dart_group_t() const { return group_; }

 private:
  dart_group_t group_ = nullptr;
};

/// A team made from DART_TEAM_ALL.
class Subteam {
 public:
  explicit Subteam(dart_group_t group) { check_status(dart_team_create(DART_TEAM_ALL, group, &team_)); }
  Subteam(const Subteam&) = delete;
  Subteam& operator=(const Subteam&) = delete;
  ~Subteam() { check_status(dart_team_destroy(&team_)); }
  operator dart_team_t() const { return team_; }

 private:
  dart_team_t team_ = DART_TEAM_NULL;
};

class TeamLock {
 public:
  explicit TeamLock(dart_team_t team = DART_TEAM_ALL) { check_status(dart_team_lock_init(team, &lock_)); }
  TeamLock(const TeamLock&) = delete;
  TeamLock& operator=(const TeamLock&) = delete;
  ~TeamLock() { check_status(dart_team_lock_destroy(&lock_)); }
  operator dart_lock_t() const { return lock_; }

 private:
  dart_lock_t lock_ = nullptr;
};

}  // namespace fletch::bench
