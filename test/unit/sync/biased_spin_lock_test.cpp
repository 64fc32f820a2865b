#include "dart-base/src/sync/biased_spin_lock.hpp"

#include <array>
#include <mutex>

#include "dart-base/src/os/membarrier.hpp"
#include "dart-base/src/sync/fair_lock.hpp"
#include "test/support/cpu_affinity.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

// In each round, the other threads start while the bias owner is using the fast path.
TEST(BiasedSpinLock, ExcludesBeforeAndAfterRevocation) {
  constexpr long kIterations = 2000;
  constexpr int kOtherThreads = 2;
  for (int round = 0; round < 100; ++round) {
    BiasedSpinLock::bias_to_this_thread(round % 4 != 0 && register_membarrier());
    std::array<BiasedSpinLock, 2> locks;
    std::array<long, 2> counts{};
    const auto increment_counter = [&](long iteration) {
      const std::scoped_lock guard(locks.at(iteration % 2));
      ++counts.at(iteration % 2);
    };
    std::atomic<bool> others_done = false;
    std::jthread others([&] {
      run_in_threads(kOtherThreads, [&](int) {
        for (long iteration = 0; iteration < kIterations; ++iteration) increment_counter(iteration);
      });
      others_done = true;
    });
    long own_iterations = 0;
    while (!others_done) increment_counter(own_iterations++);
    ASSERT_EQ(counts[0] + counts[1], own_iterations + kOtherThreads * kIterations);
  }
  BiasedSpinLock::bias_to_this_thread(false);
}

TEST(FairLock, ExcludesBlockingAndTryLockCallers) {
  constexpr int kThreads = 4;
  constexpr int kIterations = 2000;
  FairLock lock;
  int counter = 0;
  run_in_threads(kThreads, [&](int thread) {
    for (int iteration = 0; iteration < kIterations; ++iteration) {
      thread == 0 ? spin_until([&] { return lock.try_lock_or_request(); }) : lock.lock();
      const int before = counter;
      if (iteration % 64 == 0) std::this_thread::yield();
      counter = before + 1;
      lock.unlock();
    }
  });
  EXPECT_EQ(counter, kThreads * kIterations);
}

TEST(FairLock, DoesNotBypassAQueuedWaiter) {
  run_in_threads(1, [](int /*thread*/) {
    // On one core, the waiter cannot run between the unlock and the next lock.
    test::bind_to_core(sched_getcpu());
    FairLock lock;
    bool waiter_acquired = false;
    lock.lock();
    const std::jthread waiter([&] {
      const std::scoped_lock guard(lock);
      waiter_acquired = true;
    });
    spin_until([&] { return lock.has_waiters(); });
    lock.unlock();
    const std::scoped_lock guard(lock);
    EXPECT_TRUE(waiter_acquired);
  });
}

TEST(FairLock, IsAcquiredIfThePendingWaiterNeverRetries) {
  FairLock lock;
  lock.lock();
  EXPECT_FALSE(lock.try_lock_or_request());
  lock.unlock();
  lock.lock();
  EXPECT_FALSE(lock.try_lock());
}

TEST(BiasedSpinLock, IsNotRecursiveForTheBiasOwner) {
  BiasedSpinLock::bias_to_this_thread(register_membarrier());
  BiasedSpinLock lock;
  EXPECT_TRUE(lock.try_lock());
  EXPECT_FALSE(lock.try_lock());
  run_in_threads(1, [&](int) { EXPECT_FALSE(lock.try_lock()); });
  lock.unlock();
  EXPECT_TRUE(lock.try_lock());
  BiasedSpinLock::bias_to_this_thread(false);
}

}  // namespace
}  // namespace fletch
