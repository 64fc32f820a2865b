#include <algorithm>

#include "test/integration/runtime/completion_modes.hpp"

namespace fletch::test {
namespace {

TEST(Nonblocking, ABarrierStaysPendingUntilTheLastUnitStartsIt) {
  REQUIRE(world_size() > 1);
  dart_handle_t handle = DART_HANDLE_NULL;
  if (my_rank() != get_last_rank()) {
    EXPECT_OK(dartx_ibarrier(DART_TEAM_ALL, &handle));
    std::array<int32_t, 2> done{1, 1};
    EXPECT_OK(dart_test(&handle, &done[0]));
    EXPECT_OK(dart_testall_local(&handle, 1, &done[1]));
    EXPECT_EQ(done[0] + done[1], 0);
    EXPECT_NE(handle, DART_HANDLE_NULL);
  }
  run_world_barrier();
  if (my_rank() == get_last_rank()) {
    EXPECT_OK(dartx_ibarrier(DART_TEAM_ALL, &handle));
  }
  poll_until_done([&](int32_t* done) { return dart_test(&handle, done); });
  EXPECT_EQ(handle, DART_HANDLE_NULL);
}

TEST(Nonblocking, ManyOverlapWithBlockingOnesAndCompleteInAnyOrder) {
  const AffineComposition op;
  for_each_team([&](dart_team_t team) {
    const int me = get_team_rank(team);
    std::vector<dart_handle_t> handles;
    std::vector<Bytes> broadcast;
    std::vector<Words> operands;
    std::vector<Words> results;
    for (const size_t bytes : kByteCounts) {
      const int root = static_cast<int>(bytes % get_team_size(team));
      broadcast.push_back(me == root ? make_pattern(bytes, 1) : Bytes(bytes));
      operands.push_back(AffineComposition::make_operand(me, bytes / 8));
      results.emplace_back(bytes / 8);
      EXPECT_OK(dartx_ibcast(broadcast.back().data(), bytes, kByte, root, team, &handles.emplace_back()));
      EXPECT_OK(dartx_iallreduce(operands.back().data(), results.back().data(), bytes / 8, kWord, op, team,
                                 &handles.emplace_back()));
      expect_usable(team);
      EXPECT_OK(dartx_ibarrier(team, &handles.emplace_back()));
    }
    if (me % 2 == 1) {
      std::ranges::reverse(handles);
    }
    for (dart_handle_t& handle : handles) {
      EXPECT_OK(dart_wait(&handle));
    }
    for (size_t i = 0; i < kByteCounts.size(); ++i) {
      EXPECT_SAME(broadcast[i], make_pattern(kByteCounts[i], 1));
      EXPECT_SAME(results[i], AffineComposition::compute_result(get_team_size(team), kByteCounts[i] / 8));
    }
  });
}

TEST(Nonblocking, CollectivesProgressDuringABarrier) {
  const Words ones(20000, 1);
  Words sums(ones.size());
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dartx_iallreduce(ones.data(), sums.data(), ones.size(), kWord, DART_OP_SUM, DART_TEAM_ALL, &handle));
  if (my_rank() == get_last_rank()) {
    EXPECT_OK(dart_wait(&handle));
  }
  run_barrier();
  EXPECT_OK(dart_wait_local(&handle));
  EXPECT_SAME(sums, Words(ones.size(), world_size()));
}

TEST(Nonblocking, TeamsAreIndependentAndMixWithTransfers) {
  const Team other = Team::clone();
  const Array<uint64_t> array(1);
  const std::array<dart_team_t, 2> teams{DART_TEAM_ALL, other};
  const Words values{1, 100};
  Words sums(2);
  std::array<dart_handle_t, 3> handles{};
  for (const int i : {my_rank() % 2, 1 - my_rank() % 2}) {
    EXPECT_OK(dartx_iallreduce(&values[i], &sums[i], 1, kWord, DART_OP_SUM, teams.at(i), &handles.at(i)));
  }
  EXPECT_OK(dart_put_handle(array.at(get_next_rank()), &values[1], 1, kWord, kWord, &handles[2]));
  EXPECT_OK(dart_waitall(handles.data(), handles.size()));
  run_barrier();
  EXPECT_EQ(sums, (Words{values[0] * world_size(), values[1] * world_size()}));
  EXPECT_EQ(array[0], values[1]);
}

TEST(Nonblocking, AnOperationAndATeamMayBeDestroyedBeforeTheWait) {
  const Words operand = AffineComposition::make_operand(my_rank(), 3);
  Words result(3);
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dartx_iallreduce(operand.data(), result.data(), 3, kWord, AffineComposition(), Team::clone(), &handle));
  expect_usable(Team::clone());
  EXPECT_OK(dart_wait(&handle));
  EXPECT_SAME(result, AffineComposition::compute_result(world_size(), 3));
}

TEST(Nonblocking, ABarrierCompletesAfterItsHandleIsFreed) {
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dartx_ibarrier(DART_TEAM_ALL, &handle));
  EXPECT_OK(my_rank() == 0 ? dart_handle_free(&handle) : dart_wait(&handle));
  expect_usable(DART_TEAM_ALL);
}

TEST(Nonblocking, CollectivesProgressDuringReceivesAndLockWaits) {
  REQUIRE(world_size() > 1);
  const Lock lock;
  const bool last = my_rank() == get_last_rank();
  const Words ones(20000, 1);
  const auto reduce_during = [&](const std::function<void()>& wait_for_last_unit) {
    Words sums(ones.size());
    dart_handle_t handle = DART_HANDLE_NULL;
    EXPECT_OK(dartx_iallreduce(ones.data(), sums.data(), ones.size(), kWord, DART_OP_SUM, DART_TEAM_ALL, &handle));
    if (my_rank() == 0) {
      wait_for_last_unit();
    }
    EXPECT_OK(dart_wait(&handle));
    EXPECT_SAME(sums, Words(ones.size(), world_size()));
  };
  EXPECT_OK(last ? dart_lock_acquire(lock) : DART_OK);
  reduce_during([] { EXPECT_OK(dart_recv(nullptr, 0, kByte, 0, get_last_rank())); });
  EXPECT_OK(last ? dart_send(nullptr, 0, kByte, 0, 0) : DART_OK);
  reduce_during([&] { EXPECT_OK(dart_lock_acquire(lock)); });
  EXPECT_OK(last || my_rank() == 0 ? dart_lock_release(lock) : DART_OK);
}

TEST(Nonblocking, ExitCompletesPendingCollectives) {
  const Words ones(20000, 1);
  Words sums(ones.size());
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dartx_iallreduce(ones.data(), sums.data(), ones.size(), kWord, DART_OP_SUM, DART_TEAM_ALL, &handle));
  restart_runtime();
  EXPECT_SAME(sums, Words(ones.size(), world_size()));
  EXPECT_OK(dart_wait(&handle));
}

}  // namespace
}  // namespace fletch::test
