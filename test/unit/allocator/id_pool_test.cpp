#include "dart-base/src/allocator/id_pool.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <optional>
#include <set>

#include "dart-base/src/allocator/id_search.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

/// Simulates the allocation of an id that is free on all members of a team.
class IdAllocation {
 public:
  IdAllocation(const std::vector<IdPool*>& pools, std::uint64_t seed) {
    for (IdPool* pool : pools) members_.push_back({pool, IdSearch(mix_hash(seed, members_.size())), {}});
  }

  void reserve_free_ids(std::size_t member) {
    members_[member].reserved = members_[member].search.reserve_free_ids(*members_[member].pool);
  }

  /// Call after all members have reserved. Returns the id, 0 if the ids are exhausted, or nullopt to retry.
  std::optional<int> finish_round() {
    IdPool::FreeIdMask common;
    for (const Member& member : members_) common.intersect(member.reserved);
    const std::uint64_t chosen = common.select_ids(1);
    for (Member& member : members_) member.pool->commit_reservation(member.reserved, chosen);
    if (chosen != 0) return 64 * common.word + std::countr_zero(chosen);
    bool should_retry = false;
    for (Member& member : members_) should_retry = member.search.advance(common);
    return should_retry ? std::nullopt : std::optional(0);
  }

 private:
  struct Member {
    IdPool* pool;
    IdSearch search;
    IdPool::FreeIdMask reserved;
  };

  std::vector<Member> members_;
};

int allocate_common_id(const std::vector<IdPool*>& pools, std::uint64_t seed = 0) {
  for (IdAllocation allocation(pools, seed);;) {
    for (std::size_t member = 0; member < pools.size(); ++member) allocation.reserve_free_ids(member);
    if (const std::optional<int> id = allocation.finish_round()) return *id;
  }
}

/// The ids that `count` concurrent allocations on two units get in the worst schedule: in lockstep, and in opposite
/// orders on the units.
std::set<int> allocate_in_lockstep(std::array<IdPool, 2>& pools, std::size_t count, Random& random) {
  std::vector<IdAllocation> pending;
  while (pending.size() < count) pending.push_back({{&pools.front(), &pools.back()}, random.draw_bits()});
  std::set<int> ids;
  while (!pending.empty()) {
    for (IdAllocation& allocation : pending) allocation.reserve_free_ids(0);
    std::for_each(pending.rbegin(), pending.rend(), [](IdAllocation& allocation) { allocation.reserve_free_ids(1); });
    std::erase_if(pending, [&](IdAllocation& allocation) {
      const std::optional<int> id = allocation.finish_round();
      if (id) ids.insert(*id);
      return id.has_value();
    });
  }
  return ids;
}

void allocate_all_ids(IdPool& pool) {
  for (int word = 0; word < IdPool::kWords; ++word) {
    pool.commit_reservation(pool.reserve_free_ids(word), ~std::uint64_t{0});
  }
}

TEST(IdPool, MembersFindTheLowestIdFreeOnAll) {
  for_each_seed(4, [](Random& random) {
    std::array<IdPool, 4> pools;
    std::array<std::set<int>, 4> used;
    for (int step = 0; step < 800; ++step) {
      if (const std::size_t unit = random.draw_below(4); !used[unit].empty() && random.draw_one_in(2)) {
        const int id = random.draw_element(used[unit]);
        pools[unit].release(id);
        used[unit].erase(id);
      }
      std::vector<std::size_t> members{random.draw_below(4)};
      if (random.draw_one_in(2)) members.push_back((members[0] + random.draw_between(1, 3)) % 4);
      int lowest = 1;
      while (used[members.front()].contains(lowest) || used[members.back()].contains(lowest)) ++lowest;
      std::vector<IdPool*> team;
      for (const std::size_t member : members) {
        team.push_back(&pools[member]);
        used[member].insert(lowest);
      }
      ASSERT_EQ(allocate_common_id(team), lowest);
    }
  });
}

TEST(IdPool, SeveralIdsComeFromOneWordOrNotAtAll) {
  const IdPool::FreeIdMask reserved{0b1011'0100, 3, 3};
  EXPECT_EQ(reserved.select_ids(3), 0b0011'0100U);
  EXPECT_EQ(reserved.select_ids(5), 0U);
}

TEST(IdPool, IsExhaustedAfterTheLastIdUntilARelease) {
  IdPool pool;
  for (int id = 1; id < IdPool::kLimit; ++id) ASSERT_EQ(allocate_common_id({&pool}), id);
  EXPECT_EQ(allocate_common_id({&pool}), 0);
  pool.release(12345);
  EXPECT_EQ(allocate_common_id({&pool}), 12345);
}

TEST(IdPool, ContendingAllocationsAllSucceed) {
  for_each_seed(20, [](Random& random) {
    std::array<IdPool, 2> pools;
    const std::size_t count = random.draw_between(2, 200);
    const std::set<int> ids = allocate_in_lockstep(pools, count, random);
    EXPECT_EQ(ids.size(), count);
    EXPECT_FALSE(ids.contains(0));
  });
}

TEST(IdPool, ContendingAllocationsShareTheLastFreeWord) {
  for_each_seed(50, [](Random& random) {
    std::array<IdPool, 2> pools;
    const std::array words{0, 1, 200, IdPool::kWords - 1};
    const int first = 1 + 64 * random.draw_element(words);
    for (IdPool& pool : pools) {
      allocate_all_ids(pool);
      for (int id = first; id < first + 3; ++id) pool.release(id);
    }
    EXPECT_EQ(allocate_in_lockstep(pools, 4, random), std::set({0, first, first + 1, first + 2}));
  });
}

TEST(IdPool, ASearchEndsWhileAnotherThreadKeepsItsReservation) {
  IdPool pool;
  allocate_all_ids(pool);
  pool.release(5);
  pool.release(70);
  const IdPool::FreeIdMask reservation = pool.reserve_free_ids(0);
  EXPECT_EQ(allocate_common_id({&pool}), 70);
  EXPECT_EQ(allocate_common_id({&pool}), 0);
  pool.commit_reservation(reservation, 0);
  EXPECT_EQ(allocate_common_id({&pool}), 5);
}

TEST(IdPool, ThreadsNeverHoldTheSameId) {
  IdPool first;
  IdPool second;
  std::vector<std::atomic<int>> holders(IdPool::kLimit);
  run_in_threads(3, [&](int thread) {
    for (int round = 0; round < 3000; ++round) {
      const int id = allocate_common_id({&first, &second}, thread);
      ASSERT_NE(id, 0);
      EXPECT_EQ(holders[id]++, 0);
      if (round % 8 == 0) continue;
      --holders[id];
      first.release(id);
      second.release(id);
    }
  });
}

}  // namespace
}  // namespace fletch
