// Tests of global memory in several windows. Those that need static windows run with DART_RDMA=on, and those that need
// an RDMA network in the guest.

#include <sys/resource.h>

#include <memory>
#include <string>

#include "test/integration/runtime/common.hpp"
#include "test/integration/runtime/mpi_calls.hpp"
#include "test/integration/runtime/sleeping_target.hpp"

namespace fletch::test {
namespace {

size_t get_pinned_bytes() { return read_proc_field("/proc/self/status", "VmPin") * kKiB; }

/// Lowers `ulimit -l` to what is pinned plus `headroom_bytes`.
class ScopedLockedMemoryLimit : NonCopyable {
 public:
  explicit ScopedLockedMemoryLimit(size_t headroom_bytes) {
    EXPECT_EQ(getrlimit(RLIMIT_MEMLOCK, &original_), 0);
    const rlimit lowered{get_pinned_bytes() + headroom_bytes, original_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_MEMLOCK, &lowered), 0);
  }
  ~ScopedLockedMemoryLimit() { EXPECT_EQ(setrlimit(RLIMIT_MEMLOCK, &original_), 0); }

 private:
  rlimit original_{};
};

/// Runs `prepare`, then uses two allocations of `bytes`. Expects one warning about the limit in the whole job.
[[maybe_unused]] void expect_one_limit_warning(size_t bytes, const std::function<void()>& prepare) {
  testing::internal::CaptureStderr();
  prepare();
  for (uint64_t round = 1; round <= 2; ++round) {
    const GlobalBytes array(bytes);
    put_word(array.get_byte_gptr(get_next_rank(), bytes - 8), round);
    run_barrier();
    EXPECT_EQ(get_word(array.get_byte_gptr(my_rank(), bytes - 8)), round);
  }
  const std::string output = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(output, '\n'), my_rank() == 0 ? 1 : 0) << output;
  EXPECT_EQ(output.contains("without RDMA") && output.contains("ulimit -l"), my_rank() == 0) << output;
}

/// Runs every kind of contiguous put, get and completion on the 4 KiB at `first` and the 256 KiB before `end`.
void run_contiguous_transfers(dart_gptr_t first, dart_gptr_t end, uint64_t seed) {
  const auto at = [](dart_gptr_t gptr, std::int64_t bytes) { return make_gptr_at(gptr, gptr.unitid, bytes); };
  put_word(first, seed);
  EXPECT_EQ(get_word(first), seed);

  const Words values = AffineComposition::make_operand(static_cast<int>(seed), 100);
  Words fetched(values.size());
  for (int index = 0; index < std::ssize(values); ++index) {
    EXPECT_OK(dart_put(at(first, 32L * index), &values[index], 1, kWord, kWord));
  }
  EXPECT_OK(dart_flush_all(first));
  for (int index = 0; index < std::ssize(values); ++index) {
    EXPECT_OK(dart_get(&fetched[index], at(first, 32L * index), 1, kWord, kWord));
  }
  EXPECT_OK(dart_flush_local(first));
  EXPECT_SAME(fetched, values);

  const Bytes block = make_pattern(256 * kKiB, seed);
  Bytes copy(block.size());
  dart_handle_t handle = DART_HANDLE_NULL;
  const auto poll_until_complete = [&] {
    for (int32_t done = 0; done == 0 && EXPECT_OK(dart_test(&handle, &done));) {
    }
  };
  EXPECT_OK(dart_put_handle(at(end, -std::ssize(block)), block.data(), block.size(), kByte, kByte, &handle));
  poll_until_complete();
  EXPECT_OK(dart_get_handle(copy.data(), at(end, -std::ssize(block)), copy.size(), kByte, kByte, &handle));
  poll_until_complete();
  EXPECT_SAME(copy, block);
}

void expect_passive_target(size_t bytes, dart_team_t team, Memory memory) {
  const GlobalBytes array(bytes, team, memory);
  const Ranks members = get_team_members(team);
  const auto target = static_cast<int>(std::ranges::find(members, get_last_rank()) - members.begin());
  const auto transfer = [&](uint64_t seed) {
    run_contiguous_transfers(array.get_byte_gptr(target, 0), array.get_byte_gptr(target, bytes), seed);
  };
  if (my_rank() == 0) transfer(1);  // MPI connects, and exchanges keys, on first use.
  run_while_target_sleeps([&] { transfer(2); });
}

TEST(Rdma, TransfersCompleteWhileTheTargetSleeps) {
  REQUIRE(uses_rdma());
  const Team shuffled = make_shuffled_team();
  for (const dart_team_t team : {dart_team_t{DART_TEAM_ALL}, dart_team_t{shuffled}}) {
    expect_passive_target(300 * kKiB, team, Memory::kCollective);
    expect_passive_target(20 * kMiB, team, Memory::kCollective);
  }
}

TEST(Rdma, TheFirst16MiBOfLocalAllocationsNeedNoTarget) {
  REQUIRE(uses_rdma());
  restart_runtime();  // Empties the local heap.
  expect_passive_target(16 * kMiB, DART_TEAM_ALL, Memory::kLocal);
}

TEST(Rdma, PinnedMemoryFollowsThePeakOfLiveAllocations) {
  REQUIRE(uses_rdma());
  restart_runtime();
  // VmPin counts a page once for each registration that MPI caches, so the upper bound is on resident pages.
  const auto get_shared_bytes = [] { return read_proc_field("/proc/self/status", "RssShmem") * kKiB; };
  const size_t initial_bytes = get_shared_bytes();
  const auto expect_pinned = [&](size_t live_bytes) {
    EXPECT_GE(get_shared_bytes() + 8 * kMiB, initial_bytes + live_bytes);
    EXPECT_LE(get_shared_bytes(), initial_bytes + live_bytes + live_bytes / 4);
  };
  for (const size_t bytes : {17 * kMiB, 33 * kMiB, 65 * kMiB}) {
    const GlobalBytes array(bytes);
    expect_pinned(bytes);
  }
  std::vector<std::unique_ptr<GlobalBytes>> arrays;
  while (arrays.size() < 22) arrays.push_back(std::make_unique<GlobalBytes>(3 * kMiB));
  expect_pinned(66 * kMiB);
}

// Open MPI also pins what is attached to a dynamic window.
#ifndef OPEN_MPI
TEST(Rdma, ALowLockedMemoryLimitGivesOneWarning) {
  REQUIRE(uses_rdma());
  {
    const ScopedLockedMemoryLimit limit(32 * kMiB);
    expect_one_limit_warning(40 * kMiB, [] {});
  }
  EXPECT_OK(dart_exit());
  {
    const ScopedLockedMemoryLimit limit(12 * kMiB);
    expect_one_limit_warning(40 * kMiB, start_runtime);
  }
  restart_runtime();
}
#endif

TEST(StaticWindows, ARepeatedLargeAllocationReusesItsWindow) {
  REQUIRE(has_static_windows());
  const auto count_objects = [] { return count_mpi_calls([] { const GlobalBytes array(5 * kMiB); }).objects; };
  count_objects();
  EXPECT_EQ(count_objects(), 0);
}

TEST(StaticWindows, SmallAllocationsBeyondTheStartupWindowShareWindows) {
  REQUIRE(has_static_windows());
  const Team team = Team::clone();
  std::vector<dart_gptr_t> allocations(120);
  const MpiCallCounts calls = count_mpi_calls([&] {
    for (dart_gptr_t& gptr : allocations) EXPECT_OK(dart_team_memalloc_aligned(team, 100 * kKiB, kByte, &gptr));
  });
  EXPECT_GT(calls.objects, 0);
  EXPECT_LE(calls.objects, 8);
  put_word(make_gptr_at(allocations.back(), get_next_rank()), 7);
  run_barrier();
  EXPECT_EQ(get_word(make_gptr_at(allocations.back(), my_rank())), 7U);
}

// The members' heaps fill differently, so they must agree on a window for each allocation.
TEST(StaticWindows, UnevenAllocationsKeepTheirData) {
  for_each_team([](dart_team_t team) {
    const int rank = get_team_rank(team);
    const int size = get_team_size(team);
    Random random(get_option("seed", 1));
    struct Block {
      std::unique_ptr<Array<uint64_t>> array;
      std::vector<size_t> counts;
      uint64_t stamp;
    };
    std::vector<Block> blocks;
    const auto verify = [&](const Block& block) {
      EXPECT_EQ((*block.array)[block.counts[rank] - 1], block.stamp);
      EXPECT_EQ((*block.array)[0], static_cast<uint64_t>(size));
    };
    for (uint64_t stamp = 1; stamp <= 12; ++stamp) {
      std::vector<size_t> counts(size, 2 + random.draw_below(size_t{1} << random.draw_between(15, 19)));
      if (random.draw_one_in(2)) random.draw_element(counts) = 2 + random.draw_below(400000);
      auto array = std::make_unique<Array<uint64_t>>(counts[rank], team);
      const int next = (rank + 1) % size;
      EXPECT_EQ(get_word(array->at(next, counts[next] - 1)), 0U);
      put_word(array->at(next, counts[next] - 1), stamp);
      for (int target = 0; target < size; ++target) fetch_word(array->at(target), DART_OP_SUM, 1);
      run_barrier(team);
      blocks.push_back({std::move(array), counts, stamp});
      if (random.draw_one_in(3)) {
        std::swap(random.draw_element(blocks), blocks.back());
        verify(blocks.back());
        blocks.pop_back();
      }
    }
    std::ranges::for_each(blocks, verify);
  });
}

TEST(StaticWindows, OneFlushCompletesEveryWindow) {
  const Array<uint64_t> small(2);
  const Array<uint64_t> large(kMiB / 2);
  const Array<uint64_t> local(2, DART_TEAM_ALL, Memory::kLocal);
  const Array<uint64_t> registered(2, DART_TEAM_ALL, Memory::kRegistered);
  const std::array arrays{&small, &large, &local, &registered};
  for (uint64_t round = 1; round <= 5; ++round) {
    std::array<uint64_t, arrays.size()> fetched{};
    for (size_t index = 0; index < arrays.size(); ++index) {
      EXPECT_OK(dart_put(arrays[index]->at(get_next_rank()), &round, 1, kWord, kWord));
    }
    EXPECT_OK(dart_flush(small.at(get_next_rank())));
    for (size_t index = 0; index < arrays.size(); ++index) {
      EXPECT_OK(dart_fetch_and_op(arrays[index]->at(get_next_rank()), &round, &fetched[index], kWord, DART_OP_SUM));
    }
    EXPECT_OK(dart_flush_all(small.at(0)));
    run_barrier();
    for (size_t index = 0; index < arrays.size(); ++index) {
      EXPECT_EQ(fetched[index], round);
      EXPECT_EQ((*arrays[index])[0], 2 * round);
    }
    run_barrier();
  }
}

// MPICH over UCX forgets the get when the put completes at once.
TEST(StaticWindows, ALocalFlushCompletesAGetBeforeASmallPut) {
  const ByteArray array(8 * kKiB);
  for (uint64_t round = 1; round <= 5; ++round) {
    copy_bytes(array.local(), 0, make_pattern(4 * kKiB, round));
    run_barrier();
    Bytes fetched(4 * kKiB);
    EXPECT_OK(dart_get(fetched.data(), array.at(get_next_rank()), fetched.size(), kByte, kByte));
    EXPECT_OK(dart_put(array.at(get_next_rank(), 6 * kKiB), &round, 1, kWord, kWord));
    EXPECT_OK(dart_flush_local(array.at(get_next_rank())));
    EXPECT_SAME(fetched, make_pattern(4 * kKiB, round));
    run_barrier();
  }
}

TEST(StaticWindows, ALocalBlockMaySpanTheWindowAndAttachedRegions) {
  restart_runtime();  // The block then starts the heap.
  const ByteArray array(21 * kMiB, DART_TEAM_ALL, Memory::kLocal);
  for (const size_t boundary : {16 * kMiB, 20 * kMiB}) {
    for (const size_t bytes : {size_t{16}, 64 * kKiB}) {
      const Bytes pattern = make_pattern(bytes, boundary);
      const dart_gptr_t start = array.at(get_next_rank(), boundary - bytes / 2);
      Bytes fetched(bytes);
      EXPECT_OK(dart_put_blocking(start, pattern.data(), bytes, kByte, kByte));
      EXPECT_OK(dart_accumulate(start, fetched.data(), bytes / sizeof(uint64_t), kWord, DART_OP_BXOR));
      EXPECT_OK(dart_flush(start));
      EXPECT_OK(dart_get_blocking(fetched.data(), start, bytes, kByte, kByte));
      EXPECT_SAME(fetched, pattern);
      run_barrier();
      EXPECT_SAME(array.local().subspan(boundary - bytes / 2, bytes), pattern);
      run_barrier();
    }
  }
}

TEST(StaticWindows, ALargeAllocationIsAccessibleThroughEveryRegistration) {
  const Team owners(DART_TEAM_ALL, select_ranks([](int rank) { return rank == 0 || rank == get_last_rank(); }));
  const auto array = owners.is_member() ? std::make_unique<Array<uint64_t>>(kMiB / 2, owners) : nullptr;
  for (const dart_team_t team : {dart_team_t{owners}, dart_team_t{DART_TEAM_ALL}}) {
    if (team == DART_TEAM_NULL) continue;
    dart_gptr_t gptr = DART_GPTR_NULL;
    if (array) (*array)[9] = 0;
    EXPECT_OK(dart_team_memregister(team, array ? 1 : 0, kWord, array ? &(*array)[9] : nullptr, &gptr));
    for (int round = 0; round < 10; ++round) fetch_word(make_gptr_at(gptr, 0), DART_OP_SUM, 1);
    run_barrier(team);
    EXPECT_EQ(get_word(make_gptr_at(gptr, 0)), 10U * get_team_size(team));
    run_barrier(team);
    EXPECT_OK(dart_team_memderegister(gptr));
  }
}

}  // namespace
}  // namespace fletch::test
