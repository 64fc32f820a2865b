// These tests query each range's memory policy, so they are also meaningful on a machine with one NUMA node.

#include <numa.h>
#include <numaif.h>
#include <sched.h>

#include "test/integration/limits/common.hpp"

namespace fletch::test {
namespace {

constexpr size_t kBlockBytes = 64 * kKiB;

int query_mempolicy(void* address, unsigned flags) {
  int result = -1;
  EXPECT_EQ(get_mempolicy(&result, nullptr, 0, address, MPOL_F_ADDR | flags), 0);
  return result;
}

int get_numa_policy(void* address) { return query_mempolicy(address, 0); }
int get_numa_node(void* address) { return query_mempolicy(address, MPOL_F_NODE); }

/// The only NUMA node that this unit may run on, or -1 if there are several.
int get_local_numa_node() {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof(cpus), &cpus);
  const int local_node = numa_node_of_cpu(sched_getcpu());
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && numa_node_of_cpu(cpu) != local_node) {
      return -1;
    }
  }
  return local_node;
}

/// Allocates with policy `numa`. Another unit first touches the caller's first and last byte; `check` gets their
/// addresses.
void check_placement(int numa, const std::function<void(void*)>& check) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dartx_team_memalloc(DART_TEAM_ALL, kBlockBytes, DART_TYPE_BYTE, 0, numa, &gptr));
  for (const size_t offset : {size_t{0}, kBlockBytes - 1}) {
    expect_accessible(make_gptr_at(gptr, get_next_rank(), offset));
    run_barrier();
    check(get_local_address(make_gptr_at(gptr, my_rank(), offset)));
  }
  EXPECT_OK(dart_team_memfree(gptr));
}

void expect_numa_local(void* address) {
  EXPECT_NE(get_numa_policy(address), MPOL_INTERLEAVE);
  EXPECT_TRUE(get_local_numa_node() < 0 || get_numa_node(address) == get_local_numa_node());
}

TEST(Numa, PagesAreLocalToTheirOwnerRegardlessOfFirstTouch) {
  REQUIRE(numa_available() >= 0);
  check_placement(DARTX_NUMA_LOCAL, expect_numa_local);
  expect_numa_local(GlobalBytes(kBlockBytes, DART_TEAM_ALL, Memory::kLocal).data());
}

TEST(Numa, APolicyAppliesOnlyToItsBlockUntilFreed) {
  REQUIRE(numa_available() >= 0);
  const GlobalBytes before(100);
  check_placement(DARTX_NUMA_INTERLEAVED, [&](void* address) {
    EXPECT_EQ(get_numa_policy(address), MPOL_INTERLEAVE);
    expect_numa_local(before.data());
    expect_numa_local(GlobalBytes(100).data());
  });
  check_placement(DARTX_NUMA_LOCAL, expect_numa_local);
}

TEST(Numa, PagesAreOnTheRequestedNode) {
  REQUIRE(numa_available() >= 0);
  int last = numa_max_node();
  while (numa_bitmask_isbitset(numa_all_nodes_ptr, last) == 0) {
    --last;
  }
  check_placement(last, [&](void* address) {
    EXPECT_NE(get_numa_policy(address), MPOL_DEFAULT);
    EXPECT_EQ(get_numa_node(address), last);
  });
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_INVAL(dartx_team_memalloc(DART_TEAM_ALL, 1, DART_TYPE_BYTE, 0, numa_max_node() + 1, &gptr));
}

/// Restarts the runtime after `change_thread` has set the thread's policy or CPUs, and restores both at the end.
class NumaStartup : public testing::Test {
 protected:
  static void restart_after(const std::function<void()>& change_thread) {
    EXPECT_OK(dart_exit());
    change_thread();
    start_runtime();
  }

  static void set_thread_policy(int mode, unsigned long node_mask) {
    EXPECT_EQ(set_mempolicy(mode, &node_mask, 8 * sizeof(node_mask)), 0);
  }

 private:
  void SetUp() override {
    sched_getaffinity(0, sizeof(cpus_), &cpus_);
    REQUIRE(numa_available() >= 0 && numa_num_task_nodes() == numa_max_node() + 1);
  }

  void TearDown() override {
    restart_after([this] {
      set_mempolicy(MPOL_DEFAULT, nullptr, 0);
      sched_setaffinity(0, sizeof(cpus_), &cpus_);
    });
  }

  cpu_set_t cpus_{};
};

size_t get_numa_node_bytes(int node) { return numa_node_size64(node, nullptr); }

TEST_F(NumaStartup, ThePolicyOfNumactlReachesBothHeaps) {
  const unsigned long last_node_mask = 1UL << numa_max_node();
  for (const int mode : {MPOL_INTERLEAVE, MPOL_BIND, MPOL_PREFERRED}) {
    restart_after([&] { set_thread_policy(mode, mode == MPOL_INTERLEAVE ? 2 * last_node_mask - 1 : last_node_mask); });
    const auto expect_policy = [&](void* address) {
      EXPECT_EQ(get_numa_policy(address), mode);
      EXPECT_TRUE(mode == MPOL_INTERLEAVE || get_numa_node(address) == numa_max_node());
    };
    check_placement(0, [](void* address) { EXPECT_EQ(get_numa_node(address), 0); });
    check_placement(DARTX_NUMA_LOCAL, expect_policy);
    expect_policy(GlobalBytes(kBlockBytes, DART_TEAM_ALL, Memory::kLocal).data());
  }
}

TEST_F(NumaStartup, ABoundUnitGetsItsOwnNumaNode) {
  REQUIRE(numa_max_node() > 0 && numa_num_configured_nodes() == numa_max_node() + 1);
  const int own_node = my_rank() % 2;
  restart_after([&] { numa_run_on_node(own_node); });
  check_placement(DARTX_NUMA_LOCAL, [&](void* address) { EXPECT_EQ(get_numa_node(address), own_node); });
}

TEST_F(NumaStartup, AnUnboundUnitKeepsFirstTouch) {
  REQUIRE(numa_max_node() > 0 && get_node_count() == 1);
  restart_after([] { numa_run_on_node(-1); });
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dartx_team_memalloc(DART_TEAM_ALL, 4 * kMiB, DART_TYPE_BYTE, 2 * kMiB, DARTX_NUMA_LOCAL, &gptr));
  for (const int node : {0, 1}) {
    numa_run_on_node(node);
    auto* address = static_cast<char*>(get_local_address(make_gptr_at(gptr, my_rank(), 2 * kMiB * node)));
    *address = 1;
    EXPECT_EQ(get_numa_node(address), node);
  }
}

TEST_F(NumaStartup, ARequestBeyondTheBoundNodesIsRefused) {
  REQUIRE(numa_max_node() > 0);
  restart_after([] { set_thread_policy(MPOL_BIND, 1); });
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_CODE(DART_ERR_NOMEM, dart_memalloc(get_numa_node_bytes(0), DART_TYPE_BYTE, &gptr));
  expect_accessible(GlobalBytes(kMiB).get_byte_gptr(get_next_rank(), 0));
}

TEST_F(NumaStartup, PlacementHoldsForMemoryThatWasUsedBefore) {
  for (int round = 0; round < 4; ++round) {
    const int node = round % 2 * numa_max_node();
    check_placement(DARTX_NUMA_LOCAL, expect_numa_local);
    check_placement(node, [&](void* address) { EXPECT_EQ(get_numa_node(address), node); });
  }
}

TEST_F(NumaStartup, ARequestBeyondTheNamedNodeIsRefused) {
  REQUIRE(numa_max_node() > 0);
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_CODE(DART_ERR_NOMEM, dartx_team_memalloc(DART_TEAM_ALL, get_numa_node_bytes(1), DART_TYPE_BYTE, 0, 1, &gptr));
  // Each part fits, but not all of them. Committing one is slow on a large machine.
  REQUIRE(get_node_count() == 1 && world_size() > 1 && get_numa_node_bytes(1) < 2 * kGiB);
  EXPECT_CODE(DART_ERR_NOMEM,
              dartx_team_memalloc(DART_TEAM_ALL, get_numa_node_bytes(1) / 2, DART_TYPE_BYTE, 0, 1, &gptr));
  check_placement(1, [](void* address) { EXPECT_EQ(get_numa_node(address), 1); });
}

}  // namespace
}  // namespace fletch::test
