#include <deque>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

bool try_lock(dart_lock_t lock) {
  int32_t acquired = -1;
  EXPECT_OK(dart_lock_try_acquire(lock, &acquired));
  return acquired == 1;
}

/// Adds one without atomics, so that only the lock protects the update. Returns the old value.
uint64_t increment_and_release(dart_lock_t lock, dart_gptr_t counter) {
  const uint64_t old = get_word(counter);
  put_word(counter, old + 1);
  EXPECT_OK(dart_lock_release(lock));
  return old;
}

TEST(Locks, ExcludeUnitsAndPublishTheirTransfers) {
  for_each_team([](dart_team_t team) {
    constexpr uint64_t kRounds = 40;
    const Lock lock(team);
    const Array<uint64_t> counter(1, team);
    for (uint64_t round = 0; round < kRounds; ++round) {
      if (round % 3 != 0 || !try_lock(lock)) {
        EXPECT_OK(dart_lock_acquire(lock));
      }
      increment_and_release(lock, counter.at(get_team_size(team) - 1));
    }
    run_barrier(team);
    EXPECT_EQ(get_word(counter.at(get_team_size(team) - 1)), kRounds * get_team_size(team));
  });
}

TEST(Locks, TryAcquireSucceedsExactlyWhenTheLockIsFree) {
  const Lock lock;
  for (const int holder : get_all_ranks()) {
    if (my_rank() == holder) {
      EXPECT_TRUE(try_lock(lock));
    }
    run_barrier();
    if (my_rank() != holder) {
      EXPECT_FALSE(try_lock(lock));
      EXPECT_INVAL(dart_lock_release(lock));
    }
    run_barrier();
    if (my_rank() == holder) {
      EXPECT_INVAL(dart_lock_acquire(lock));
      EXPECT_OK(dart_lock_release(lock));
      EXPECT_INVAL(dart_lock_release(lock));
    }
    run_barrier();
  }
}

TEST(Locks, ManyAreIndependentOfEachOtherAndOfMessages) {
  std::deque<Lock> locks(world_size());
  const Array<uint64_t> counters(1);
  const int value = 5;
  int received = 0;
  if (world_size() > 1) {
    EXPECT_OK(dart_send(&value, 1, kInt, 0, get_next_rank()));
  }
  for (int round = 0; round < 5; ++round) {
    for (const int unit : get_all_ranks()) {
      EXPECT_OK(dart_lock_acquire(locks[unit]));
    }
    for (const int unit : get_all_ranks()) {
      increment_and_release(locks[unit], counters.at(unit));
    }
  }
  run_barrier();
  EXPECT_EQ(counters[0], 5U * world_size());
  if (world_size() > 1) {
    EXPECT_OK(dart_recv(&received, 1, kInt, 0, get_previous_rank()));
    EXPECT_EQ(received, value);
  }
}

TEST(Locks, ANewLockIsFreeAfterAHeldLockWasDestroyed) {
  for (int round = 0; round < 6; ++round) {
    dart_lock_t lock = DART_LOCK_NULL;
    EXPECT_FALSE(dart_lock_initialized(lock));
    EXPECT_OK(dart_team_lock_destroy(&lock));
    EXPECT_OK(dart_team_lock_init(DART_TEAM_ALL, &lock));
    EXPECT_TRUE(dart_lock_initialized(lock));
    if (my_rank() == round % world_size()) {
      EXPECT_TRUE(try_lock(lock));
    }
    EXPECT_OK(dart_team_lock_destroy(&lock));
    EXPECT_EQ(lock, DART_LOCK_NULL);
  }
}

TEST(Locks, ContentionCausesNoStarvation) {
  const Lock lock;
  const Array<uint64_t> words(2);
  const dart_gptr_t finished = words.at(0, 1);
  // The other units reacquire the lock immediately, and stop only after the last unit has acquired it six times.
  for (int acquisition_count = 0, stop = 0; stop == 0; ++acquisition_count) {
    EXPECT_OK(dart_lock_acquire(lock));
    if (my_rank() == get_last_rank() && acquisition_count == 5) {
      put_word(finished, 1);
    }
    stop = static_cast<int>(get_word(finished));
    increment_and_release(lock, words.at(0));
  }
}

TEST(Locks, HandoffPrefersLocalPeers) {
  const Ranks first_node_ranks = select_ranks([](int rank) { return get_node_leader(rank) == 0; });
  REQUIRE(get_node_count() > 1 && first_node_ranks.size() > 1);
  const int local_peer = first_node_ranks[1];
  const int remote_unit = select_ranks([](int rank) { return get_node_leader(rank) != 0; }).front();
  // A test cannot observe that a unit is queued, so retry with longer delays in case the machine is loaded.
  bool overtaken = false;
  for (int delay_ms = 10; !overtaken && delay_ms < 3000; delay_ms *= 4) {
    const Lock lock;
    const Array<uint64_t> counter(1);
    if (my_rank() == 0) {
      EXPECT_OK(dart_lock_acquire(lock));
    }
    run_barrier();
    uint64_t acquisition_index = 0;
    if (my_rank() == 0) {
      EXPECT_CODE(DART_PENDING, dartx_wait_until(counter.at(0), DARTX_CMP_NE, 0, 2e-3 * delay_ms, nullptr));
      EXPECT_OK(dart_lock_release(lock));
    } else if (my_rank() == local_peer || my_rank() == remote_unit) {
      sleep_ms(my_rank() == local_peer ? delay_ms : 0);
      EXPECT_OK(dart_lock_acquire(lock));
      acquisition_index = increment_and_release(lock, counter.at(0));
    }
    overtaken = allgather_world(static_cast<std::int64_t>(acquisition_index))[remote_unit] == 1;
  }
  EXPECT_TRUE(overtaken);
}

}  // namespace
}  // namespace fletch::test
