#include <sys/resource.h>

#include "test/integration/limits/common.hpp"

namespace fletch::test {
namespace {

constexpr size_t kMaxId = 32767;

class LowDescriptorLimit : public testing::Test {
  void SetUp() override {
    getrlimit(RLIMIT_NOFILE, &original_);
    const rlimit low_limit{256, original_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_NOFILE, &low_limit), 0);
  }
  void TearDown() override { setrlimit(RLIMIT_NOFILE, &original_); }

  rlimit original_{};
};

/// Calls `create` until it fails, which must happen in the same iteration on all units. Returns the number of
/// successes.
size_t create_until_failure(const std::function<dart_ret_t()>& create) {
  size_t count = 0;
  while (count <= 2 * kMaxId && create() == DART_OK) {
    ++count;
  }
  EXPECT_EQ(allgather_world(count), std::vector<std::int64_t>(world_size(), count));
  run_barrier();
  return count;
}

/// Writes each segment's index into that segment on the next unit, and checks the local values.
void expect_distinct_words(const std::vector<dart_gptr_t>& segments) {
  for (size_t index = 0; index < segments.size(); ++index) {
    EXPECT_OK(
        dart_put_blocking(make_gptr_at(segments[index], get_next_rank()), &index, 1, DART_TYPE_SIZET, DART_TYPE_SIZET));
  }
  run_barrier();
  size_t mismatch_count = 0;
  for (size_t index = 0; index < segments.size(); ++index) {
    mismatch_count +=
        *static_cast<size_t*>(get_local_address(make_gptr_at(segments[index], my_rank()))) != index ? 1 : 0;
  }
  EXPECT_EQ(mismatch_count, 0U);
}

TEST(MemoryGrowth, IsBoundedForAMillionTeams) {
  const Group all(get_all_ranks());
  expect_no_memory_growth(1000000, [&] {
    dart_team_t team = DART_TEAM_NULL;
    return EXPECT_OK(dart_team_create(DART_TEAM_ALL, all, &team)) && EXPECT_OK(dart_team_destroy(&team));
  });
}

TEST(MemoryGrowth, IsBoundedForTeamsWithMemoryAndLocks) {
  expect_no_memory_growth(20000, [] {
    const Team team = Team::clone();
    const Lock lock(team);
    dart_handle_t handle = DART_HANDLE_NULL;
    expect_accessible(make_gptr_at(allocate_bytes(4096, team), get_next_rank()));
    return EXPECT_OK(dartx_ibarrier(team, &handle)) && EXPECT_OK(dart_wait(&handle));
  });
}

TEST(MemoryGrowth, IsBoundedForUpdatesWithoutAFlush) {
  const Array<long> cells(50000);
  const long one = 1;
  size_t issued = 0;
  expect_no_memory_growth(1000000, [&] {
    return EXPECT_OK(
        dart_accumulate(cells.at(get_next_rank(), 7 * issued++ % 50000), &one, 1, DART_TYPE_LONG, DART_OP_SUM));
  });
  EXPECT_OK(dart_flush_all(cells.at(0)));
  run_barrier();
  EXPECT_SAME(cells.local(), std::vector<long>(50000, issued / 50000));
}

TEST_F(LowDescriptorLimit, EveryTeamIdIsUsableAtOnce) {
  std::vector<dart_team_t> teams;
  EXPECT_EQ(create_until_failure([&] { return dart_team_clone(DART_TEAM_ALL, &teams.emplace_back(DART_TEAM_NULL)); }),
            kMaxId);
  EXPECT_EQ(teams.back(), DART_TEAM_NULL);
  EXPECT_OK(dart_team_destroy(&teams[1234]));
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &teams[1234]));
  teams.pop_back();

  std::vector<dart_gptr_t> segments;
  for (const dart_team_t team : teams) {
    const int id = team;
    int sum = 0;
    EXPECT_OK(dart_allreduce(&id, &sum, 1, DART_TYPE_INT, DART_OP_SUM, team));
    EXPECT_EQ(sum, id * world_size());
    segments.push_back(allocate_bytes(8, team));
  }
  expect_distinct_words(segments);
  for (dart_team_t& team : teams) {
    EXPECT_OK(dart_team_destroy(&team));
  }
}

TEST_F(LowDescriptorLimit, TeamIdExhaustionOnOneUnitFailsOnAllUnits) {
  const Team self_team(DART_TEAM_ALL, {my_rank()});
  std::vector<dart_team_t> teams(my_rank() == 0 ? kMaxId - 1 : 0);
  for (dart_team_t& team : teams) {
    EXPECT_OK(dart_team_clone(self_team, &team));
  }
  dart_team_t rejected = DART_TEAM_NULL;
  EXPECT_EQ(create_until_failure([&] { return dart_team_clone(DART_TEAM_ALL, &rejected); }), 0U);
  for (dart_team_t& team : teams) {
    EXPECT_OK(dart_team_destroy(&team));
  }
  run_barrier(Team::clone());
}

TEST_F(LowDescriptorLimit, EveryAllocationIdIsUsableAtOnce) {
  const Team team = Team::clone();
  std::vector<dart_gptr_t> segments;
  const auto allocate = [&] {
    return dart_team_memalloc_aligned(team, 4096, DART_TYPE_BYTE, &segments.emplace_back());
  };
  EXPECT_EQ(create_until_failure(allocate), kMaxId);
  EXPECT_OK(dart_team_memfree(segments[1234]));
  segments[1234] = allocate_bytes(8, team);
  segments.pop_back();
  expect_distinct_words(segments);
}

TEST_F(LowDescriptorLimit, TenThousandRegistrations) {
  constexpr size_t kCount = 10000;
  constexpr size_t kStrideWords = 1024;
  std::vector<size_t> memory(kCount * kStrideWords);
  std::vector<dart_gptr_t> segments(kCount);
  for (size_t index = 0; index < kCount; ++index) {
    EXPECT_OK(
        dart_team_memregister(DART_TEAM_ALL, 1, DART_TYPE_SIZET, &memory[index * kStrideWords], &segments[index]));
  }
  expect_distinct_words(segments);
  for (const dart_gptr_t segment : segments) {
    EXPECT_OK(dart_team_memderegister(segment));
  }
}

TEST_F(LowDescriptorLimit, RegistrationIdExhaustionFailsOnAllUnits) {
  size_t word = 0;
  dart_gptr_t gptr = DART_GPTR_NULL;
  const Team team = Team::clone();
  EXPECT_EQ(create_until_failure([&] { return dart_team_memregister(team, 1, DART_TYPE_SIZET, &word, &gptr); }),
            kMaxId);
}

TEST_F(LowDescriptorLimit, TenThousandLocks) {
  const std::vector<Lock> locks(10000);
  for (const Lock& lock : locks) {
    EXPECT_OK(dart_lock_acquire(lock));
    EXPECT_OK(dart_lock_release(lock));
  }
}

TEST(ManyTeams, RunLargeCollectivesBeyondTheMpiCommunicatorLimit) {
  std::vector<dart_team_t> teams(2500);
  const Bytes expected = make_pattern(40000, 1);
  for (dart_team_t& team : teams) {
    Bytes data = my_rank() == 0 ? expected : Bytes(expected.size());
    EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
    EXPECT_OK(dart_bcast(data.data(), data.size(), DART_TYPE_BYTE, 0, team));
    EXPECT_SAME(data, expected);
  }
  for (dart_team_t& team : teams) {
    EXPECT_OK(dart_team_destroy(&team));
  }
}

}  // namespace
}  // namespace fletch::test
