// Tests of the number of MPI calls that the runtime makes.

#include <algorithm>

#include "test/integration/runtime/common.hpp"
#include "test/integration/runtime/mpi_calls.hpp"

namespace fletch::test {
namespace {

/// Returns the next rank on another node, or the next rank if there is only one node.
int find_remote_rank() {
  int rank = get_next_rank();
  while (get_node_count() > 1 && get_node_leader(rank) == get_node_leader(my_rank())) {
    rank = (rank + 1) % world_size();
  }
  return rank;
}

void use_temporary_team(const Ranks& members) {
  const Team team(DART_TEAM_ALL, members);
  const Array<uint64_t> array(500, team);
  const Lock lock(team);
  const int next = (get_team_rank(team) + 1) % get_team_size(team);
  EXPECT_OK(dart_lock_acquire(lock));
  put_word(array.at(next), 1);
  fetch_word(array.at(next, 1), DART_OP_SUM, 1);
  EXPECT_OK(dart_lock_release(lock));
  expect_usable(team);
}

TEST(MpiUsage, TeamsAndAllocationsCreateNoMpiObjects) {
  EXPECT_EQ(count_mpi_calls([] { use_temporary_team(get_all_ranks()); }).objects, 0);
}

TEST(MpiUsage, ATeamWithinANodeNeedsNoOneSidedMpi) {
  const Ranks local_peers = select_ranks([](int rank) { return get_node_leader(rank) == get_node_leader(my_rank()); });
  const MpiCallCounts calls = count_mpi_calls([&] { use_temporary_team(local_peers); });
  EXPECT_EQ(calls.one_sided, 0);
  EXPECT_TRUE(get_node_count() > 1 || calls.messages == 0);
}

TEST(MpiUsage, OneUnitPerNodeSendsInSmallCollectives) {
  REQUIRE(get_node_count() > 1);
  const Team team = make_shuffled_team();
  const MpiCallCounts calls = count_mpi_calls([&] {
    Bytes data(100);
    run_barrier(team);
    expect_usable(team);
    EXPECT_OK(dart_bcast(data.data(), data.size(), kByte, get_last_rank(), team));
    Team::clone(team);
  });
  EXPECT_EQ(allreduce_sum(DART_TEAM_ALL, calls.messages > 0 ? 1 : 0), static_cast<uint64_t>(get_node_count()));
}

TEST(MpiUsage, LocalCallsSendNothing) {
  uint64_t word = 0;
  dart_gptr_t registered = DART_GPTR_NULL;
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
  EXPECT_OK(dart_team_memregister(DART_TEAM_ALL, 1, kWord, &word, &registered));
  const MpiCallCounts calls = count_mpi_calls([&] {
    EXPECT_OK(dart_team_memderegister(registered));
    EXPECT_OK(dart_team_destroy(&team));
  });
  EXPECT_EQ(calls.messages + calls.one_sided + calls.objects, 0);
}

SUITE_FOR_EVERY_MEMORY(Aggregation);

TEST_P(Aggregation, ScatteredWordsAreCoalesced) {
  constexpr size_t kCount = 2000;
  const Array<uint64_t> array(3 * kCount * world_size(), DART_TEAM_ALL, GetParam());
  const auto get_cell = [&](size_t i) {
    return array.at(find_remote_rank(), 3 * (my_rank() * kCount + i * 769 % kCount));
  };
  // Without a progress thread, only contiguous puts and gets complete while the target computes.
  const bool are_transfers_separate = uses_rdma() && !has_asynchronous_progress() && GetParam() != Memory::kRegistered;
  const auto issue_all = [&](bool is_separate, const std::function<dart_ret_t(size_t)>& issue) {
    const MpiCallCounts calls = count_mpi_calls([&] {
      for (size_t i = 0; i < kCount; ++i) {
        EXPECT_OK(issue(i));
      }
      EXPECT_OK(dart_flush(get_cell(0)));
    });
    const std::int64_t separate_count = is_separate ? kCount : 0;
    EXPECT_TRUE(get_node_count() == 1 || (calls.one_sided >= std::max<std::int64_t>(separate_count, 1) &&
                                          calls.one_sided <= separate_count + 20))
        << calls.one_sided << " calls";
  };
  Words values = AffineComposition::make_operand(my_rank(), kCount);
  Words fetched(kCount);
  issue_all(are_transfers_separate, [&](size_t i) { return dart_put(get_cell(i), &values[i], 1, kWord, kWord); });
  issue_all(false, [&](size_t i) { return dart_accumulate(get_cell(i), &values[i], 1, kWord, DART_OP_SUM); });
  issue_all(are_transfers_separate, [&](size_t i) { return dart_get(&fetched[i], get_cell(i), 1, kWord, kWord); });
  std::ranges::for_each(values, [](uint64_t& value) { value *= 2; });
  EXPECT_SAME(fetched, values);
}

TEST_P(Aggregation, RepeatedAndOverlappingUpdatesAreAllApplied) {
  constexpr size_t kCells = 50;
  const Array<int> array(kCells, DART_TEAM_ALL, GetParam());
  const Ranks ones(4, 1);
  Ranks expected(kCells);
  Random random(7);
  for (int step = 0; step < 1500; ++step) {
    const size_t count = random.draw_between(1, ones.size());
    const size_t first = random.draw_below(kCells - count + 1);
    EXPECT_OK(dart_accumulate(array.at(get_last_rank(), first), ones.data(), count, kInt, DART_OP_SUM));
    std::for_each_n(&expected[first], count, [](int& cell) { cell += world_size(); });
  }
  EXPECT_OK(dart_flush_all(array.at(0)));
  run_barrier();

  std::vector<Ranks> windows(kCells - 2, Ranks(3));
  for (size_t first = 0; first < windows.size(); ++first) {
    EXPECT_OK(dart_get(windows[first].data(), array.at(get_last_rank(), first), 3, kInt, kInt));
  }
  EXPECT_OK(dart_flush_local(array.at(get_last_rank())));
  for (size_t first = 0; first < windows.size(); ++first) {
    EXPECT_SAME(windows[first], std::span(expected).subspan(first, 3));
  }
}

// Most blocks have 2 elements. Every tenth has 4 (a multiple of 2) or 3 (not a multiple).
TEST(Buffering, ScatteredBlocksWithAFewLongerOnesArriveWhole) {
  constexpr size_t kBlocks = 100;
  constexpr size_t kStep = 8;
  for (const size_t longer : {4, 3}) {
    const Array<int> array(kBlocks * kStep);
    Ranks expected(kBlocks * kStep);
    for (size_t block = 0; block < kBlocks; ++block) {
      const size_t count = block % 10 == 3 ? longer : 2;
      std::iota(&expected[block * kStep], &expected[block * kStep + count], static_cast<int>(block * kStep + 1));
      EXPECT_OK(dart_put(array.at(get_next_rank(), block * kStep), &expected[block * kStep], count, kInt, kInt));
    }
    EXPECT_OK(dart_flush_all(array.at(0)));
    run_barrier();
    EXPECT_SAME(array.local(), expected);
  }
}

TEST(Buffering, AFullBufferIsSentWithoutAFlush) {
  REQUIRE(get_node_count() > 1);
  constexpr size_t kCount = 100000;
  const Array<uint64_t> array(kCount);
  const uint64_t one = 1;
  const MpiCallCounts calls = count_mpi_calls([&] {
    for (size_t i = 0; my_rank() == 0 && i < kCount; i += 2) {
      EXPECT_OK(dart_put(array.at(find_remote_rank(), i), &one, 1, kWord, kWord));
    }
  });
  EXPECT_EQ(calls.one_sided > 0, my_rank() == 0);
  EXPECT_OK(dart_flush_all(array.at(0)));
  run_barrier();
  EXPECT_EQ(allreduce_sum(DART_TEAM_ALL, std::ranges::count(array.local(), one)), kCount / 2);
}

}  // namespace
}  // namespace fletch::test
