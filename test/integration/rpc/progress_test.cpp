#include <dash/dart/if/dartx_rpc.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/random.hpp"

namespace fletch::test {
namespace {

/// Every member sends to random targets, a third of them rank 0, through two handlers that share one order.
void check_flood(dartx::TeamView team, long call_count) {
  std::vector<long> sent(team.size());
  std::vector<long> received(team.size());
  long misordered_count = 0;
  const auto receive = [&](int source, long index) { misordered_count += index == received[source]++ ? 0 : 1; };
  const dartx::Rpc first(team, receive);
  const dartx::Rpc second(team, [&](int source, long index, const std::string&) { receive(source, index); });
  Random random(team.rank());
  for (long count = 0; count < call_count; ++count) {
    const int target = random.draw_one_in(3) ? 0 : static_cast<int>(random.draw_below(team.size()));
    if (random.draw_one_in(10)) {
      second.send(target, team.rank(), sent[target]++, std::string(random.draw_below(400), 'x'));
    } else {
      first.send(target, team.rank(), sent[target]++);
    }
  }
  dartx::rpc_barrier(team);
  std::vector<long> expected(team.size());
  dartx::alltoall(team, sent, expected);
  EXPECT_EQ(received, expected);
  EXPECT_EQ(misordered_count, 0);
}

TEST(RpcProgress, FloodRunsEveryCallOnceAndInOrder) {
  check_flood(dartx::all_units(), 100000 * get_option("scale", 1) / world_size());
}

TEST(RpcProgress, SubteamsNeedNoOtherUnit) {
  const dartx::Team team = dartx::all_units().split(my_rank() % 3 == 1 ? DARTX_COLOR_NONE : 0, -my_rank());
  if (team) check_flood(team, 10000);
  run_world_barrier();
}

TEST(RpcProgress, BarrierAwaitsNestedCallsAndHandlersNeverNest) {
  const dartx::TeamView all = dartx::all_units();
  const int depth = get_option("scale", 1) > 1 ? 18 : 12;
  long count = 0;
  int nesting = 0;
  Random random(my_rank());
  const dartx::Rpc<void(int, int)> expand(all, [&](int levels, int fan_out) {
    EXPECT_EQ(++nesting, 1);
    ++count;
    for (int child = 0; levels > 0 && child < fan_out; ++child) {
      expand.send(static_cast<int>(random.draw_below(all.size())), levels - 1, fan_out);
    }
    dartx::rpc_progress();
    --nesting;
  });
  if (all.rank() == 0) {
    expand.send(0, depth, 2);
    expand.send(0, 99, 1);
  }
  dartx::rpc_barrier(all);
  EXPECT_EQ(dartx::allreduce(all, count, dartx::Op::kSum), (2L << depth) - 1 + 100);
}

TEST(RpcProgress, NoCallMadeAfterABarrierRunsInsideIt) {
  const dartx::TeamView all = dartx::all_units();
  int phase = 0;
  const dartx::Rpc check_phase(all, [&](int sender_phase) { EXPECT_LE(sender_phase, phase); });
  for (; phase < 100; ++phase) {
    for (int rank = 0; rank < all.size(); ++rank) check_phase.send(rank, phase);
    dartx::rpc_progress();
    phase % 2 == 0 ? dartx::rpc_barrier(all) : all.barrier();
  }
}

TEST(RpcProgress, PlainBarrierServesCalls) {
  const dartx::Rpc get_rank(dartx::all_units(), [] { return my_rank(); });
  for (int rank = 0; my_rank() == 0 && rank < world_size(); ++rank) EXPECT_EQ(get_rank.call(rank).get(), rank);
  run_barrier();
}

TEST(RpcProgress, OtherWaitsSendBufferedCalls) {
  bool has_arrived = false;
  const dartx::Rpc notify(dartx::all_units(), [&] { has_arrived = true; });
  if (my_rank() == 0) notify.send(world_size() - 1);
  while (my_rank() == world_size() - 1 && !has_arrived) dartx::rpc_progress();
  EXPECT_EQ(dartx::allreduce(dartx::all_units(), has_arrived ? 1 : 0, dartx::Op::kSum), 1);
}

TEST(RpcProgress, UnitOutsideTheRuntimeBlocksNoCallToOthers) {
  REQUIRE(world_size() > 2);
  const dartx::Rpc identity(dartx::all_units(), [](int value) { return value; });
  for (int absent = 0; absent < world_size(); ++absent) {
    std::vector<dartx::Future<int>> results;
    for (int rank = 0; my_rank() != absent && rank < world_size(); ++rank) {
      if (rank != absent) results.push_back(identity.call(rank, absent));
    }
    for (auto& result : results) EXPECT_EQ(result.get(), absent);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int is_done = 0; is_done == 0; std::this_thread::yield()) {
      if (my_rank() != absent) dartx::rpc_progress();
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    dartx::rpc_barrier(dartx::all_units());
  }
}

void check_back_pressure(bool flushes_each_item) {
  const dartx::TeamView all = dartx::all_units();
  const dartx::Allocation<long> sent_count(all, 1);
  constexpr long kItemCount = 8000;
  const std::string item(1000, 'x');
  const dartx::Rpc consume(all, [](std::string_view) {});
  bool is_checked = false;
  const dartx::Rpc stop_sender(all, [&] { is_checked = true; });
  if (all.rank() == 0) {
    for (long count = 1; count <= kItemCount && !is_checked; ++count) {
      std::atomic_ref(sent_count.local()[0]).store(count);
      consume.send(all.size() - 1, item);
      if (flushes_each_item) dartx::rpc_progress();
    }
  } else if (all.rank() == all.size() - 1) {
    long count = 0;
    for (long previous_count = 0; count == 0 || count != previous_count;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      previous_count = std::exchange(count, sent_count.at(0).get());
    }
    EXPECT_LT(count, kItemCount / 2) << "flushes_each_item=" << flushes_each_item;
    stop_sender.send(0);
    dartx::rpc_progress();
  }
  dartx::rpc_barrier(all);
}

TEST(RpcProgress, SenderWaitsForASlowReceiver) {
  REQUIRE(world_size() > 1);
  check_back_pressure(false);
  check_back_pressure(true);
}

TEST(RpcProgress, DestructionLosesNoCall) {
  int count = 0;
  std::optional<dartx::Future<int>> result;
  {
    const dartx::Rpc<int(int)> forward(dartx::all_units(), [&](int hops) {
      if (hops > 0) forward.send(get_next_rank(), hops - 1);
      ++count;
      return hops;
    });
    result = forward.call(get_next_rank(), 9);
  }
  EXPECT_EQ(count, 10);
  EXPECT_EQ(result->get(), 9);
}

TEST(RpcProgress, EndOfTheTeamOrRuntimeRunsOutstandingCalls) {
  int count = 0;
  dartx::Team team = dartx::all_units().clone();
  const dartx::Rpc on_team(team, [&] { ++count; });
  const dartx::Rpc on_all(dartx::all_units(), [&] { count += 10; });
  on_team.send(get_next_rank());
  team = {};
  EXPECT_EQ(count, 1);
  EXPECT_THROWS(DART_ERR_INVAL, on_team.send(get_next_rank()));
  on_all.send(get_next_rank());
  EXPECT_OK(dart_exit());
  EXPECT_EQ(count, 11);
  EXPECT_THROWS(DART_ERR_NOTINIT, on_all.send(get_next_rank()));
  start_runtime();
}

TEST(RpcProgress, ExitRunsCallsThatCrossTeams) {
  // Each hop is on another team, and the last rank is in only one of the two.
  const dartx::TeamView all = dartx::all_units();
  const int last_rank = all.size() - 1;
  const int subteam_size = std::max(last_rank, 1);
  const dartx::Team subteam = all.split(all.rank() < subteam_size ? 0 : DARTX_COLOR_NONE, all.rank());
  constexpr int kRoundCount = 200;
  int count = 0;
  std::optional<dartx::Rpc<void(int)>> on_subteam;
  const dartx::Rpc count_round(all, [&] { ++count; });
  const dartx::Rpc on_all(all, [&](int round) { on_subteam->send(round % subteam_size, round); });
  if (subteam) {
    on_subteam.emplace(subteam, [&](int round) {
      count_round.send(last_rank);
      if (round + 1 < kRoundCount) on_all.send(0, round + 1);
    });
  }
  if (all.rank() == 0) on_subteam->send(0, 0);
  const int expected_count = all.rank() == last_rank ? kRoundCount : 0;
  EXPECT_OK(dart_exit());
  EXPECT_EQ(count, expected_count);
  start_runtime();
}

TEST(RpcProgress, WaitServesTheThreadsOtherTeams) {
  const dartx::Team team = dartx::all_units().clone();
  const dartx::Rpc get_rank(team, [] { return my_rank(); });
  if (my_rank() == 0) {
    EXPECT_EQ(get_rank.call(get_next_rank()).get(), get_next_rank());
  }
  dartx::rpc_barrier(dartx::all_units());
}

TEST(RpcProgress, EachThreadUsesItsOwnTeam) {
  REQUIRE(is_multithreaded());
  const std::array teams{dartx::all_units().clone(), dartx::all_units().clone()};
  const dartx::Rpc of_main_thread(dartx::all_units(), [] {});
  std::array futures{of_main_thread.call(0), of_main_thread.call(0)};
  run_threads(2, [&](int thread) {
    EXPECT_THROWS(DART_ERR_INVAL, futures[thread].ready());
    EXPECT_THROWS(DART_ERR_INVAL, of_main_thread.send(0));
    check_flood(teams[thread], 20000);
  });
}

}  // namespace
}  // namespace fletch::test
