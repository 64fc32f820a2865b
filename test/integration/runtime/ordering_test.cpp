// Tests of the completion and memory ordering guarantees that hold when a call returns.

#include <algorithm>
#include <chrono>
#include <thread>

#include "test/integration/runtime/completion_modes.hpp"

namespace fletch::test {
namespace {

// Store buffering litmus test: each of two units increments its flag and reads the other's. At least one must see the
// increment.
TEST(Ordering, AFlushedAtomicIsVisibleBeforeALaterGet) {
  REQUIRE(world_size() == 2 && get_node_count() == 1);
  constexpr size_t kRounds = 20000;
  constexpr size_t kLineWords = 8;
  const Array<uint64_t> flag(kLineWords);
  std::vector<uint64_t> missed(kRounds);
  const uint64_t one = 1;
  for (size_t round = 0; round < kRounds; ++round) {
    uint64_t seen = 0;
    const dart_gptr_t local_flag = flag.at(my_rank());
    const dart_gptr_t remote_flag = flag.at(get_next_rank());
    dart_barrier(DART_TEAM_ALL);
    dart_accumulate(local_flag, &one, 1, kWord, DART_OP_SUM);
    dart_flush(local_flag);
    dart_get_blocking(&seen, remote_flag, 1, kWord, kWord);
    missed[round] = seen == round ? 1 : 0;
  }
  std::vector<uint64_t> both_missed(kRounds);
  EXPECT_OK(dart_allreduce(missed.data(), both_missed.data(), kRounds, kWord, DART_OP_LAND, DART_TEAM_ALL));
  EXPECT_EQ(std::ranges::count(both_missed, 1), 0);
  EXPECT_EQ(flag[0], kRounds);
}

TEST(Ordering, AtomicReadsOfAShortNeverTear) {
  REQUIRE(world_size() > 1 && get_node_count() == 1);
  const Array<short> word(1);
  const dart_gptr_t target = word.at(0);
  int torn = 0;
  for (int round = 0; round < 100000; ++round) {
    const short value = round % 2 == 0 ? -1 : 0;
    short seen = 0;
    dart_fetch_and_op(target, &value, &seen, DART_TYPE_SHORT, my_rank() == 0 ? DART_OP_REPLACE : DART_OP_NO_OP);
    torn += seen != 0 && seen != -1 ? 1 : 0;
  }
  EXPECT_EQ(torn, 0);
}

TEST(Ordering, UnscaledBlocksOfOneElementArriveAtAFlush) {
  const Array<double> cells(4);
  const std::vector<double> values{1, 2};
  const dart_gptr_t target = cells.at(get_next_rank());
  EXPECT_OK(dartx_accumulate_strided(target, 2 * sizeof(double), values.data(), sizeof(double), 2, 1, DART_TYPE_DOUBLE,
                                     nullptr));
  EXPECT_OK(dart_flush(target));
  run_barrier();
  EXPECT_SAME(cells.copy(), (std::vector<double>{1, 0, 2, 0}));
}

TEST(Ordering, DestroyingATeamCompletesOperationsOnItsRegisteredMemory) {
  uint64_t word = 0;
  const uint64_t five = 5;
  {
    const Team team = Team::clone();
    dart_gptr_t gptr = DART_GPTR_NULL;
    EXPECT_OK(dart_team_memregister(team, 1, kWord, &word, &gptr));
    if (my_rank() == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    EXPECT_OK(dart_accumulate(make_gptr_at(gptr, get_next_rank()), &five, 1, kWord, DART_OP_SUM));
  }
  EXPECT_EQ(word, five);
  run_barrier();
}

TEST(Ordering, DeregisteringSendsWhatIsBuffered) {
  uint64_t word = 0;
  const uint64_t five = 5;
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_team_memregister(DART_TEAM_ALL, 1, kWord, &word, &gptr));
  if (my_rank() == 0) EXPECT_OK(dart_put(make_gptr_at(gptr, get_next_rank()), &five, 1, kWord, kWord));
  if (get_previous_rank() == 0) {
    while (get_word(make_gptr_at(gptr, my_rank())) != five) std::this_thread::yield();
  }
  EXPECT_OK(dart_team_memderegister(gptr));
  run_barrier();
}

TEST(Ordering, SomeMembersOfALargeCollectiveMayWorkInPlace) {
  constexpr size_t kBlock = 20000;
  const bool in_place = my_rank() == 0;
  const std::vector<int> send(kBlock * world_size(), my_rank());
  std::vector<int> expected;
  for (const int rank : get_all_ranks()) expected.insert(expected.end(), kBlock, rank);
  for (const auto collective : {dart_alltoall, dart_allgather}) {
    std::vector<int> received = send;
    EXPECT_OK(collective(in_place ? nullptr : send.data(), received.data(), kBlock, DART_TYPE_INT, DART_TEAM_ALL));
    EXPECT_SAME(received, expected);
  }
}

}  // namespace
}  // namespace fletch::test
