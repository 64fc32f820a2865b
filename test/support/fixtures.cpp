#include "test/support/fixtures.hpp"

#include <algorithm>

namespace fletch::test {

std::vector<int> select_ranks(const std::function<bool(int)>& predicate) {
  std::vector<int> ranks;
  for (int rank = 0; rank < world_size(); ++rank) {
    if (predicate(rank)) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

std::vector<int> get_all_ranks() {
  return select_ranks([](int) { return true; });
}

std::vector<int> get_group_members(dart_group_t group) {
  std::size_t size = 0;
  EXPECT_OK(dart_group_size(group, &size));
  std::vector<dart_global_unit_t> units(size + 1);
  EXPECT_OK(dart_group_getmembers(group, units.data()));
  EXPECT_EQ(units.back().id, DART_UNDEFINED_UNIT_ID) << "written past the group's size";
  std::vector<int> members(size);
  std::transform(units.begin(), units.end() - 1, members.begin(), [](dart_global_unit_t unit) { return unit.id; });
  return members;
}

std::vector<int> get_team_members(dart_team_t team) {
  std::vector<int> members;
  for (int rank = 0; rank < get_team_size(team); ++rank) {
    dart_global_unit_t unit;
    EXPECT_OK(dart_team_unit_l2g(team, rank, &unit));
    members.push_back(unit.id);
  }
  return members;
}

int get_team_rank(dart_team_t team) {
  dart_team_unit_t unit;
  EXPECT_OK(dart_team_myid(team, &unit));
  return unit.id;
}

int get_team_size(dart_team_t team) {
  std::size_t size = 0;
  EXPECT_OK(dart_team_size(team, &size));
  return static_cast<int>(size);
}

dart_gptr_t make_gptr_at(dart_gptr_t gptr, int unit, std::int64_t bytes) {
  EXPECT_OK(dart_gptr_setunit(&gptr, unit));
  EXPECT_OK(dart_gptr_incaddr(&gptr, bytes));
  return gptr;
}

void* get_local_address(dart_gptr_t gptr) {
  void* address = nullptr;
  EXPECT_OK(dart_gptr_getaddr(gptr, &address));
  return address;
}

void run_barrier(dart_team_t team) { EXPECT_OK(dart_barrier(team)); }

Group::Group(const std::vector<int>& members) {
  EXPECT_OK(dart_group_create(&group_));
  for (const int member : members) {
    EXPECT_OK(dart_group_addmember(group_, member));
  }
}

Group::~Group() { EXPECT_OK(dart_group_destroy(&group_)); }

Team::Team(dart_team_t parent, const std::vector<int>& members) {
  EXPECT_OK(dart_team_create(parent, Group(members), &team_));
}

Team::~Team() { EXPECT_OK(dart_team_destroy(&team_)); }

Team Team::clone(dart_team_t parent) {
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dart_team_clone(parent, &team));
  return Team(team);
}

GlobalBytes::GlobalBytes(std::size_t bytes, dart_team_t team, Memory memory)
    : team_(team), memory_(memory), unit_gptrs_(get_team_size(team)) {
  switch (memory) {
    case Memory::kCollective:
      EXPECT_OK(dart_team_memalloc_aligned(team, bytes, DART_TYPE_BYTE, &local_gptr_));
      local_gptr_ = make_gptr_at(local_gptr_, get_team_rank(team));
      break;
    case Memory::kRegistered:
      registered_.resize(bytes / sizeof(std::max_align_t) + 1);
      EXPECT_OK(dart_team_memregister(team, bytes, DART_TYPE_BYTE, registered_.data(), &local_gptr_));
      local_gptr_ = make_gptr_at(local_gptr_, get_team_rank(team));
      break;
    case Memory::kLocal:
      EXPECT_OK(dart_memalloc(bytes, DART_TYPE_BYTE, &local_gptr_));
      break;
    case Memory::kPooled:
      EXPECT_OK(dart_allocator_new(bytes, team, &pool_));
      EXPECT_OK(dart_allocator_alloc(bytes, DART_TYPE_BYTE, &local_gptr_, pool_));
      break;
  }
  data_ = get_local_address(local_gptr_);
  if (memory != Memory::kCollective) {
    std::fill_n(static_cast<char*>(data_), bytes, 0);
  }
  EXPECT_OK(dart_allgather(&local_gptr_, unit_gptrs_.data(), sizeof(local_gptr_), DART_TYPE_BYTE, team));
  run_barrier(team);
}

GlobalBytes::~GlobalBytes() {
  run_barrier(team_);
  switch (memory_) {
    case Memory::kCollective:
      EXPECT_OK(dart_team_memfree(local_gptr_));
      break;
    case Memory::kRegistered:
      EXPECT_OK(dart_team_memderegister(local_gptr_));
      break;
    case Memory::kLocal:
      EXPECT_OK(dart_memfree(local_gptr_));
      break;
    case Memory::kPooled:
      EXPECT_OK(dart_allocator_free(&local_gptr_, pool_));
      EXPECT_OK(dart_allocator_destroy(&pool_));
      break;
  }
}

dart_gptr_t GlobalBytes::get_byte_gptr(int unit, std::size_t offset) const {
  dart_gptr_t gptr = unit_gptrs_.at(unit);
  gptr.addr_or_offs.offset += offset;
  return gptr;
}

Lock::Lock(dart_team_t team) { EXPECT_OK(dart_team_lock_init(team, &lock_)); }

Lock::~Lock() { EXPECT_OK(dart_team_lock_destroy(&lock_)); }

}  // namespace fletch::test
