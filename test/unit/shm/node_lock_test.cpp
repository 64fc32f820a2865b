// Threads simulate units, so that ThreadSanitizer can check the protocol's memory orders.

#include "dart-base/src/shm/node_lock.hpp"

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

// More units than may read the lock's line, so that some wait in the array.
TEST(NodeLock, ExcludesAndReportsItsHolder) {
  constexpr int kUnits = 7;
  constexpr int kRounds = 200;
  NodeLock lock;
  const auto array = std::make_unique<NodeLock::WaitingArray>();
  int total = 0;
  run_in_threads(kUnits, [&](int me) {
    Random random(me);
    for (int round = 0; round < kRounds; ++round) {
      if (random.draw_one_in(4)) {
        spin_until([&] { return lock.try_acquire(me); });
      } else {
        NodeLock::Ticket ticket = lock.take_ticket(me, *array);
        spin_until([&] { return lock.poll(ticket); });
      }
      const int before = total;
      if (random.draw_one_in(4)) std::this_thread::yield();
      EXPECT_EQ(lock.holder(), me);
      total = before + 1;
      lock.release(*array);
    }
  });
  EXPECT_EQ(total, kUnits * kRounds);
  EXPECT_EQ(lock.holder(), -1);
}

TEST(NodeLock, ReportsTheWaiterWhoseTicketIsServed) {
  NodeLock lock;
  const auto array = std::make_unique<NodeLock::WaitingArray>();
  EXPECT_EQ(lock.holder(), -1);
  ASSERT_TRUE(lock.try_acquire(0));
  EXPECT_FALSE(lock.try_acquire(1));
  EXPECT_FALSE(lock.has_waiters());
  NodeLock::Ticket ticket = lock.take_ticket(22'399, *array);
  EXPECT_TRUE(lock.has_waiters() && !lock.poll(ticket));
  EXPECT_EQ(lock.holder(), 0);
  lock.release(*array);
  EXPECT_EQ(lock.holder(), 22'399);
}

/// Counts the accesses that a write-invalidate protocol cannot serve from the accessing unit's cache.
struct LockCacheModel {
  void access(const void* address, bool is_write) {
    std::set<int>& sharers = sharers_by_line[reinterpret_cast<std::uintptr_t>(address) / kCacheLine];
    if (!sharers.contains(unit) || (is_write && sharers.size() > 1)) ++transfer_count;
    if (is_write) sharers.clear();
    sharers.insert(unit);
  }

  std::map<std::uintptr_t, std::set<int>> sharers_by_line;
  int unit = 0;
  int transfer_count = 0;
};
LockCacheModel lock_cache_model;

template <typename T>
struct ModeledAtomic {
  [[nodiscard]] T load(std::memory_order /*order*/ = {}) const {
    lock_cache_model.access(this, false);
    return value;
  }
  void store(T desired, std::memory_order /*order*/) {
    lock_cache_model.access(this, true);
    value = desired;
  }
  T fetch_add(T increment, std::memory_order order = {}) {
    store(value + increment, order);
    return value - increment;
  }

  T value;
};

// Every waiter polls between any two steps, and each unit queues again as soon as it has released the lock.
TEST(NodeLock, AHandoffCostsAConstantNumberOfLineTransfers) {
  using Lock = BasicNodeLock<ModeledAtomic>;
  for (const int unit_count : {2, 8, 56, 256}) {
    lock_cache_model = {};
    Lock lock;
    const auto array = std::make_unique<Lock::WaitingArray>();
    std::vector<Lock::Ticket> tickets(unit_count);
    const auto queue = [&](int unit) {
      lock_cache_model.unit = unit;
      tickets[unit] = lock.take_ticket(unit, *array);
    };
    const auto poll_all = [&](int expected_holder, int released_unit) {
      for (int unit = 0; unit < unit_count; ++unit) {
        lock_cache_model.unit = unit;
        if (unit != released_unit) {
          EXPECT_EQ(lock.poll(tickets[unit]), unit == expected_holder);
        }
      }
    };
    for (int unit = 0; unit < unit_count; ++unit) queue(unit);
    poll_all(0, -1);
    lock_cache_model.transfer_count = 0;
    constexpr int kHandoffCount = 300;
    for (int handoff = 0; handoff < kHandoffCount; ++handoff) {
      const int holder = lock_cache_model.unit = handoff % unit_count;
      lock.release(*array);
      poll_all((holder + 1) % unit_count, holder);
      queue(holder);
      poll_all((holder + 1) % unit_count, -1);
    }
    RecordProperty(std::format("transfers_at_{}", unit_count), lock_cache_model.transfer_count / kHandoffCount);
    EXPECT_LE(lock_cache_model.transfer_count, (unit_count == 2 ? 4 : 14) * kHandoffCount) << unit_count << " units";
  }
}

}  // namespace
}  // namespace fletch
