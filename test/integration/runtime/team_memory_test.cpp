#include <thread>
#include <utility>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

dart_gptr_t allocate_segment(dart_team_t team, size_t bytes) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_team_memalloc_aligned(team, bytes, kByte, &gptr));
  return gptr;
}

dart_gptr_t register_segment(dart_team_t team, std::span<unsigned char> memory) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_team_memregister_aligned(team, memory.size(), kByte, memory.data(), &gptr));
  return gptr;
}

/// Each member fills its `get_size(rank)` bytes of `gptr` and reads those of all members. A read past the end must
/// fail.
void expect_segment_accessible(dart_gptr_t gptr, const std::function<size_t(int)>& get_size) {
  const dart_team_t team = gptr.teamid;
  const int me = get_team_rank(team);
  copy_bytes({static_cast<unsigned char*>(get_local_address(make_gptr_at(gptr, me))), get_size(me)}, 0,
             make_pattern(get_size(me), me));
  run_barrier(team);
  for (int rank = 0; rank < get_team_size(team); ++rank) {
    Bytes part(get_size(rank));
    EXPECT_OK(dart_get_blocking(part.data(), make_gptr_at(gptr, rank), part.size(), kByte, kByte));
    EXPECT_SAME(part, make_pattern(part.size(), rank));
  }
  unsigned char out_of_bounds_byte = 0;
  const int next = (me + 1) % get_team_size(team);
  EXPECT_INVAL(dart_get_blocking(&out_of_bounds_byte, make_gptr_at(gptr, next, get_size(next)), 1, kByte, kByte));
  run_barrier(team);
}

size_t get_uneven_size(int rank) { return std::array<size_t, 4>{5000, 0, 3, 70001}[rank % 4]; }

TEST(TeamMemory, SegmentIdsCountFromOneAndAreReused) {
  const Team team = Team::clone();
  const Lock takes_no_id(team);
  std::vector<dart_gptr_t> gptrs;
  for (std::int16_t id = 1; id <= 4; ++id) {
    gptrs.push_back(allocate_segment(team, 8));
    EXPECT_TRUE(DART_GPTR_EQUAL(gptrs.back(), (dart_gptr_t{0, 0, id, team, {0}})));
    EXPECT_EQ(+gptrs.back().flags, 0);
  }
  EXPECT_OK(dart_team_memfree(make_gptr_at(gptrs[1], my_rank())));
  EXPECT_EQ(allocate_segment(team, 8).segid, 2);
  EXPECT_EQ(allocate_segment(team, 8).segid, 5);
  EXPECT_OK(dart_team_memfree(DART_GPTR_NULL));
}

TEST(TeamMemory, SizesDifferBetweenUnits) {
  for_each_team([](dart_team_t team) {
    const dart_gptr_t gptr = allocate_segment(team, get_uneven_size(get_team_rank(team)));
    expect_segment_accessible(gptr, get_uneven_size);
    EXPECT_OK(dart_team_memfree(gptr));
  });
}

TEST(TeamMemory, OffsetsDifferBetweenUnits) {
  const Team self_team(DART_TEAM_ALL, {my_rank()});
  const ByteArray padding(1 + 3000 * my_rank() % 7001, self_team);
  for (const size_t size : {100, 5000, 200000}) {
    const dart_gptr_t gptr = allocate_segment(DART_TEAM_ALL, size);
    expect_segment_accessible(gptr, [&](int) { return size; });
    EXPECT_OK(dart_team_memfree(gptr));
  }
  EXPECT_SAME(padding.local(), Bytes(padding.local().size()));
}

TEST(TeamMemory, BlocksAreAlignedAndZeroEvenWhenRecycled) {
  for (const size_t size : {0, 1, 100, 4096, 5000, 100000, 3000000, 100, 5000, 3000000}) {
    SCOPED_TRACE(size);
    const ByteArray block(size);
    EXPECT_NE(block.data(), nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(block.data()) % 64, 0U);
    EXPECT_SAME(block.local(), Bytes(size));
    run_barrier();
    EXPECT_OK(dart_put_blocking(block.at(get_next_rank()), make_pattern(size, 1).data(), size, kByte, kByte));
  }
}

TEST(TeamMemory, APendingPutNeverCorruptsTheNextAllocation) {
  for (const size_t size : {8, 3000, 300007}) {
    const Bytes data = make_pattern(size, 2);
    for (int round = 0; round < 9; ++round) {
      dart_team_t team = DART_TEAM_NULL;
      EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
      const dart_gptr_t old = allocate_segment(team, size);
      EXPECT_OK(dart_put(make_gptr_at(old, get_next_rank()), data.data(), size, kByte, kByte));
      if (round % 3 != 0) {
        EXPECT_OK(dart_flush_local_all(old));
      }
      if (round % 2 != 0) {
        EXPECT_OK(dart_team_memfree(old));
      }
      EXPECT_OK(dart_team_destroy(&team));
      const ByteArray fresh(size);
      EXPECT_OK(dart_flush_all(fresh.at(0)));
      run_barrier();
      EXPECT_SAME(fresh.local(), Bytes(size));
    }
  }
}

TEST(TeamMemory, HasTheRequestedAlignment) {
  for (const size_t alignment : {size_t{0}, size_t{1}, size_t{256}, size_t{8192}, DARTX_MAX_ALIGNMENT}) {
    for (const int numa : {DARTX_NUMA_LOCAL, DARTX_NUMA_INTERLEAVED}) {
      const ByteArray padding(1);
      dart_gptr_t gptr = DART_GPTR_NULL;
      EXPECT_OK(dartx_team_memalloc(DART_TEAM_ALL, get_uneven_size(my_rank()), kByte, alignment, numa, &gptr));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(get_local_address(make_gptr_at(gptr, my_rank()))) %
                    std::max<size_t>(64, alignment),
                0U);
      expect_segment_accessible(gptr, get_uneven_size);
      EXPECT_OK(dart_team_memfree(gptr));
    }
  }
}

TEST(Registration, SizesAndAlignmentsDifferBetweenUnits) {
  for_each_team([](dart_team_t team) {
    const size_t size = get_uneven_size(get_team_rank(team));
    Bytes memory(size + 8);
    const dart_gptr_t gptr = register_segment(team, {size == 0 ? nullptr : &memory[1 + my_rank() % 7], size});
    EXPECT_TRUE(DART_GPTR_EQUAL(gptr, (dart_gptr_t{0, 0, -1, team, {0}})));
    expect_segment_accessible(gptr, get_uneven_size);
    EXPECT_OK(dart_team_memderegister(gptr));
  });
}

TEST(Registration, DeregisteringIsLocalAndIdsStillAgree) {
  std::array<Bytes, 4> memory{Bytes(64), Bytes(64), Bytes(64), Bytes(64)};
  const Team team = Team::clone();
  const std::array early{register_segment(team, memory[0]), register_segment(team, memory[1])};
  EXPECT_EQ(early[1].segid, -2);
  for (const int turn : get_all_ranks()) {
    if (turn == my_rank()) {
      EXPECT_OK(dart_team_memderegister(early.at(turn % 2)));
    }
    run_world_barrier();
  }
  for (const int index : {2, 3}) {
    const dart_gptr_t late = register_segment(team, memory.at(index));
    EXPECT_LT(late.segid, 0);
    expect_equal_on_all_units(late.segid);
    expect_segment_accessible(late, [](int) { return 64; });
  }
  EXPECT_EQ(get_local_address(make_gptr_at(early.at(1 - my_rank() % 2), my_rank())),
            memory.at(1 - my_rank() % 2).data());
  EXPECT_OK(dart_team_memderegister(DART_GPTR_NULL));
}

TEST(Registration, OverlappingRangesHaveIndependentLifetimes) {
  Bytes memory(20000);
  const std::span whole(memory);
  for (const size_t dropped : {0, 1, 2, 3}) {
    const std::array ranges{whole.subspan(100, 9000), whole.subspan(100, 9000), whole.subspan(100, 13000),
                            whole.subspan(5000, 15000)};
    std::vector<dart_gptr_t> gptrs;
    std::transform(ranges.begin(), ranges.end(), std::back_inserter(gptrs),
                   [](auto range) { return register_segment(DART_TEAM_ALL, range); });
    for (size_t step = 0; step < ranges.size(); ++step) {
      const size_t index = (dropped + step) % ranges.size();
      expect_segment_accessible(gptrs[index], [&](int) { return ranges[index].size(); });
      EXPECT_OK(dart_team_memderegister(gptrs[index]));
    }
  }
}

TEST(Registration, RangesMayNestAndOverlapInAnyOrder) {
  constexpr size_t kBytes = 200000;
  Bytes memory(kBytes);
  std::vector<std::pair<dart_gptr_t, size_t>> live;
  Random random(11);
  for (int step = 0; step < 40; ++step) {
    const size_t size = random.draw_between(1, random.draw_one_in(3) ? kBytes / 2 : 6000);
    live.emplace_back(
        register_segment(DART_TEAM_ALL, std::span(memory).subspan(random.draw_below(kBytes - size), size)), size);
    for (const auto& range : live) {
      unsigned char last = 1;
      EXPECT_OK(
          dart_get_blocking(&last, make_gptr_at(range.first, get_next_rank(), range.second - 1), 1, kByte, kByte));
      EXPECT_EQ(last, 0);
    }
    run_barrier();
    if (live.size() > 8) {
      std::swap(live[random.draw_below(live.size())], live.back());
      EXPECT_OK(dart_team_memderegister(live.back().first));
      live.pop_back();
    }
  }
  for (const auto& range : live) {
    expect_segment_accessible(range.first, [&](int) { return range.second; });
    EXPECT_OK(dart_team_memderegister(range.first));
  }
}

TEST(Registration, ARangeStaysReachableWhileItsOwnerRegistersOthers) {
  const Team self_team(DART_TEAM_ALL, {my_rank()});
  Bytes memory(100000);
  const Array<uint64_t> heap_word(1);
  const dart_gptr_t persistent = register_segment(DART_TEAM_ALL, std::span(memory).last(8));
  for (size_t round = 0; my_rank() != 0 && round < 200; ++round) {
    EXPECT_EQ(get_word(make_gptr_at(persistent, 0)) + get_word(heap_word.at(0)), 0U);
  }
  MPI_Request all_have_read = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &all_have_read);
  dart_gptr_t transient = DART_GPTR_NULL;
  for (int done = 0; my_rank() == 0 && done == 0; std::this_thread::yield()) {
    if (DART_GPTR_ISNULL(transient)) {
      transient = register_segment(self_team, std::span(memory).first(50000));
    } else {
      EXPECT_OK(dart_team_memderegister(std::exchange(transient, DART_GPTR_NULL)));
    }
    MPI_Test(&all_have_read, &done, MPI_STATUS_IGNORE);
  }
  EXPECT_OK(dart_team_memderegister(transient));
  wait_for_request(&all_have_read);
  EXPECT_OK(dart_team_memderegister(persistent));
}

TEST(Registration, TheRuntimesOwnMemoryCanBeRegistered) {
  const ByteArray block(5000);
  const dart_gptr_t gptr = register_segment(DART_TEAM_ALL, block.local().subspan(8));
  expect_segment_accessible(gptr, [](int) { return 4992; });
  EXPECT_OK(dart_team_memderegister(gptr));
  EXPECT_EQ(get_word(block.at(my_rank())), 0U);
  put_word(block.at(get_next_rank(), 8), 5);
}

}  // namespace
}  // namespace fletch::test
