#include <atomic>
#include <deque>

#include "test/integration/runtime/completion_modes.hpp"
#include "test/integration/runtime/teams.hpp"
#include "test/support/cpu_affinity.hpp"

namespace fletch::test {
namespace {

constexpr int kThreads = 3;

class Threads : public testing::Test {
 protected:
  void SetUp() override { REQUIRE(is_multithreaded()); }

  /// Runs `body` in each thread, with a team of all units that only this thread uses.
  static void run_with_team_per_thread(const std::function<void(int, dart_team_t)>& body) {
    std::deque<Team> teams;
    for (int thread = 0; thread < kThreads; ++thread) {
      teams.emplace_back(DART_TEAM_ALL, get_all_ranks());
    }
    run_threads(kThreads, [&](int thread) { body(thread, teams[thread]); });
  }
};

TEST_F(Threads, TransferAndUpdateTheSameSegment) {
  constexpr uint64_t kRounds = 45;
  for (const Memory memory : {Memory::kCollective, Memory::kRegistered}) {
    const ByteArray data(kThreads * 20000, DART_TEAM_ALL, memory);
    const Array<uint64_t> counter(1, DART_TEAM_ALL, memory);
    run_threads(kThreads, [&](int thread) {
      const dart_gptr_t target = data.at(get_next_rank(), thread * 20000);
      const uint64_t one = 1;
      for (uint64_t round = 0; round < kRounds; ++round) {
        const Bytes sent = make_pattern(round % 4 == 0 ? 20000 : 8, 10 * round + thread);
        Bytes fetched(sent.size());
        EXPECT_OK(dart_accumulate(counter.at(0), &one, 1, kWord, DART_OP_SUM));
        put_and_complete(kCompletionModes[round % kCompletionModes.size()], target, sent.data(), sent.size(), kByte,
                         kByte);
        get_and_complete(kCompletionModes[round / 5], fetched.data(), target, sent.size(), kByte, kByte);
        EXPECT_SAME(fetched, sent);
        fetch_word(counter.at(0), DART_OP_SUM, 1);
      }
    });
    run_barrier();
    EXPECT_EQ(get_word(counter.at(0)), 2 * kRounds * kThreads * world_size());
  }
}

TEST_F(Threads, APollingThreadDoesNotStarveAnother) {
  const Array<uint64_t> word(1, DART_TEAM_ALL, Memory::kRegistered);
  const dart_gptr_t flag = word.at(get_last_rank());
  const int core = sched_getcpu();
  std::atomic<uint64_t> polls = 0;
  std::atomic<bool> is_finished = false;
  run_threads(my_rank() == 0 ? 2 : 0, [&](int thread) {
    bind_to_core(core);
    for (; thread == 0 && !is_finished; ++polls) get_word(flag);
    if (thread == 0) return;
    uint64_t during_puts = 0;
    for (size_t put = 0; put < 5 * kCompletionModes.size(); ++put) {
      for (const uint64_t seen = polls; polls == seen;) sleep_ms(1);
      const uint64_t before = polls;
      put_and_complete(kCompletionModes[put % kCompletionModes.size()], flag, &before, 1, kWord, kWord);
      during_puts += polls - before;
    }
    // The poller gets about one time slice per sleep. A put may wait for a few slices; a starved put waits for
    // hundreds.
    EXPECT_LT(during_puts, 25 * (polls - during_puts));
    is_finished = true;
  });
  run_barrier();
}

TEST_F(Threads, ALockExcludesThreadsOfOneUnit) {
  constexpr uint64_t kRounds = 25;
  const Lock lock;
  const Array<uint64_t> counter(1);
  run_threads(kThreads, [&](int /*thread*/) {
    for (uint64_t round = 0; round < kRounds; ++round) {
      int32_t acquired = 0;
      EXPECT_OK(round % 2 == 0 ? dart_lock_try_acquire(lock, &acquired) : DART_OK);
      EXPECT_OK(acquired == 0 ? dart_lock_acquire(lock) : DART_OK);
      put_word(counter.at(0), get_word(counter.at(0)) + 1);
      EXPECT_OK(dart_lock_release(lock));
    }
  });
  run_barrier();
  EXPECT_EQ(get_word(counter.at(0)), kRounds * kThreads * world_size());
}

TEST_F(Threads, AllocateLocallyAndCreateTypes) {
  run_threads(kThreads, [](int thread) {
    std::vector<dart_gptr_t> blocks(500);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const Type type = Type::create_custom(8 + i * i % 3000);
      const AffineComposition op;
      EXPECT_OK(dart_memalloc(1, type, &blocks[i]));
      put_word(blocks[i], i * kThreads + thread);
    }
    for (size_t i = 0; i < blocks.size(); ++i) {
      EXPECT_EQ(get_word(blocks[i]), i * kThreads + thread);
      EXPECT_OK(dart_memfree(blocks[i]));
    }
  });
}

TEST_F(Threads, AllocateAndReduceOnTheirOwnTeams) {
  run_with_team_per_thread([](int thread, dart_team_t team) {
    for (size_t round = 0; round < 16; ++round) {
      const size_t count = round % 5 == 0 ? 20000 : 1;
      const Array<uint64_t> array(count, team, static_cast<Memory>((round + thread) % 4));
      const Words values(count, round + thread);
      EXPECT_OK(dart_put_blocking(array.at(get_next_rank()), values.data(), count, kWord, kWord));
      run_barrier(team);
      Words sum(count);
      EXPECT_OK(dart_allreduce(array.data(), sum.data(), count, kWord, DART_OP_SUM, team));
      EXPECT_SAME(sum, Words(count, values[0] * world_size()));
    }
  });
}

TEST_F(Threads, CreateTeamsAtTheSameTime) {
  run_with_team_per_thread([](int thread, dart_team_t parent) {
    for (int round = 0; round < 20; ++round) {
      const Team child = Team::clone(parent);
      dart_team_t sibling = DART_TEAM_NULL;
      EXPECT_OK(dartx_team_create_from_group(Group(get_all_ranks()), thread, &sibling));
      EXPECT_EQ(allreduce_sum(Team(sibling), thread), static_cast<uint64_t>(thread * world_size()));
      expect_team(child, get_all_ranks());
    }
  });
}

TEST_F(Threads, AWaitingCreationDoesNotBlockAnother) {
  // Odd units start the second creation only when the first is over. Even units start them in the other order.
  const Team first = Team::clone();
  const Team second = Team::clone();
  if (my_rank() % 2 == 1) {
    expect_usable(Team::clone(first));
    expect_usable(Team::clone(second));
    return;
  }
  run_threads(2, [&](int thread) {
    sleep_ms(thread == 0 ? 10 : 0);
    expect_usable(Team::clone(thread == 0 ? first : second));
  });
}

TEST_F(Threads, ExchangeMessagesUnderTheirOwnTags) {
  run_threads(kThreads, [](int thread) {
    for (const size_t size : kByteCounts) {
      const Bytes sent = make_pattern(size, thread);
      Bytes received(size);
      EXPECT_OK(dart_sendrecv(sent.data(), size, kByte, thread, get_next_rank(), received.data(), size, kByte, thread,
                              get_previous_rank()));
      EXPECT_SAME(received, sent);
    }
  });
}

TEST_F(Threads, AReceiveThatIsTooShortFailsEvenIfAnotherTakesTheMessage) {
  REQUIRE(world_size() > 1);
  constexpr int kRounds = 50;
  constexpr int kTag = 7;
  const Words long_message(2, 1);
  for (uint64_t round = 1; round <= kRounds; ++round) {
    if (my_rank() == 0) {
      sleep_ms(1);  // Lets both receives start first.
      EXPECT_OK(dart_send(long_message.data(), long_message.size(), kWord, kTag, get_last_rank()));
    }
    run_threads(my_rank() == get_last_rank() ? 2 : 0, [&](int thread) {
      Words received(thread == 0 ? long_message.size() : 1);
      while (dart_recv(received.data(), received.size(), kWord, kTag, 0) != DART_OK) sleep_ms(1);
      EXPECT_EQ(received.back(), thread == 0 ? 1 : round);
      if (thread == 0) run_barrier();
    });
    if (my_rank() != get_last_rank()) run_barrier();
    if (my_rank() == 0) {
      EXPECT_OK(dart_send(&round, 1, kWord, kTag, get_last_rank()));
    }
  }
}

TEST_F(Threads, EachHasItsOwnLastError) {
  EXPECT_INVAL(dart_barrier(kUnknownTeam));
  const std::string before = dartx_last_error();
  run_threads(1, [](int /*thread*/) {
    EXPECT_STREQ(dartx_last_error(), "");
    EXPECT_INVAL(dart_lock_acquire(DART_LOCK_NULL));
  });
  EXPECT_EQ(dartx_last_error(), before);
}

}  // namespace
}  // namespace fletch::test
