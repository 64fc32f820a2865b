#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "test/support/checks.hpp"
#include "test/support/job.hpp"

// RAII wrappers of DART objects. Each checks the return codes of its calls and converts to its C handle.
namespace fletch::test {

class NonCopyable {
 public:
  NonCopyable() = default;
  NonCopyable(const NonCopyable&) = delete;
  NonCopyable& operator=(const NonCopyable&) = delete;
};

/// Returns the world ranks that satisfy `predicate`, in ascending order.
std::vector<int> select_ranks(const std::function<bool(int)>& predicate);
std::vector<int> get_all_ranks();

std::vector<int> get_group_members(dart_group_t group);
/// Returns the members' global ids, ordered by team rank.
std::vector<int> get_team_members(dart_team_t team);
int get_team_rank(dart_team_t team);
int get_team_size(dart_team_t team);

/// Returns `gptr` with its unit id set to `unit` and its offset advanced by `bytes`.
dart_gptr_t make_gptr_at(dart_gptr_t gptr, int unit, std::int64_t bytes = 0);
/// Returns the local address of `gptr`, or null if it points to another unit.
void* get_local_address(dart_gptr_t gptr);

class Group : NonCopyable {
 public:
  explicit Group(const std::vector<int>& members = {});
  ~Group();
  operator dart_group_t() const { return group_; }

 private:
  dart_group_t group_ = DART_GROUP_NULL;
};

class Team : NonCopyable {
 public:
  /// Takes ownership of `team`, which may be DART_TEAM_NULL.
  explicit Team(dart_team_t team) : team_(team) {}
  /// Collective over `parent`. `members` are global ids.
  Team(dart_team_t parent, const std::vector<int>& members);
  ~Team();
  static Team clone(dart_team_t parent = DART_TEAM_ALL);

  operator dart_team_t() const { return team_; }
  [[nodiscard]] bool is_member() const { return team_ != DART_TEAM_NULL; }

 private:
  dart_team_t team_ = DART_TEAM_NULL;
};

/// Selects dart_team_memalloc_aligned, dart_team_memregister, dart_memalloc or dart_allocator_alloc.
enum class Memory { kCollective, kRegistered, kLocal, kPooled };

/// Zeroed global memory on each member of a team. Construction and destruction are collective and include a barrier.
class GlobalBytes : NonCopyable {
 public:
  explicit GlobalBytes(std::size_t bytes, dart_team_t team = DART_TEAM_ALL, Memory memory = Memory::kCollective);
  ~GlobalBytes();

  [[nodiscard]] dart_gptr_t get_byte_gptr(int unit, std::size_t offset) const;
  [[nodiscard]] void* data() const { return data_; }

 private:
  dart_team_t team_;
  Memory memory_;
  std::vector<std::max_align_t> registered_;
  dart_allocator_t pool_ = nullptr;
  dart_gptr_t local_gptr_ = DART_GPTR_NULL;
  std::vector<dart_gptr_t> unit_gptrs_;
  void* data_ = nullptr;
};

template <typename T>
class Array : public GlobalBytes {
 public:
  explicit Array(std::size_t count, dart_team_t team = DART_TEAM_ALL, Memory memory = Memory::kCollective)
      : GlobalBytes(count * sizeof(T), team, memory), count_(count) {}

  /// Returns a global pointer to element `index` on team rank `unit`.
  [[nodiscard]] dart_gptr_t at(int unit, std::size_t index = 0) const { return get_byte_gptr(unit, index * sizeof(T)); }
  [[nodiscard]] std::span<T> local() const { return {static_cast<T*>(data()), count_}; }
  [[nodiscard]] std::vector<T> copy() const { return {local().begin(), local().end()}; }
  T& operator[](std::size_t index) const { return local()[index]; }

 private:
  std::size_t count_;
};

class Lock : NonCopyable {
 public:
  explicit Lock(dart_team_t team = DART_TEAM_ALL);
  ~Lock();
  operator dart_lock_t() const { return lock_; }

 private:
  dart_lock_t lock_ = DART_LOCK_NULL;
};

/// Calls dart_barrier and expects DART_OK.
void run_barrier(dart_team_t team = DART_TEAM_ALL);

}  // namespace fletch::test
