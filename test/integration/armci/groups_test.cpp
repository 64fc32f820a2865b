// Lifetime, memory, groups, domains, mutexes and messages.

#include <armcix.h>
#include <dash/dart/if/dart.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "test/integration/armci/fixtures.hpp"
#include "test/support/checks.hpp"

namespace {
int profiled_fences = 0;
}

// Interposes ARMCI_AllFence, as a profiling tool does.
void ARMCI_AllFence() {
  ++profiled_fences;
  PARMCI_AllFence();
}

namespace fletch::armci {
namespace {

TEST(ArmciLifetime, FinalizesDartOnlyIfItInitializedDart) {
  ARMCI_Init();
  ARMCI_Finalize();
  EXPECT_TRUE(dart_initialized());

  dart_exit();
  ARMCI_Init();
  ARMCI_Init_args(nullptr, nullptr);
  // Left for the last ARMCI_Finalize to free.
  std::vector<void*> blocks(world_size());
  ARMCI_Malloc(blocks.data(), 64);
  ARMCI_Create_mutexes(1);
  ARMCI_PutValueInt(1, blocks[get_next_rank()], get_next_rank());
  ARMCI_Finalize();
  EXPECT_TRUE(ARMCI_Initialized() != 0 && dart_initialized());
  ARMCI_Finalize();
  EXPECT_FALSE(ARMCI_Initialized() != 0 || dart_initialized());
  EXPECT_EQ(ARMCI_Finalize(), 0);
  test::start_runtime();
}

TEST(ArmciLifetime, TakesItsRanksFromTheCommunicator) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() % 2, -my_rank(), &half);
  ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, half);
  const int size = (world_size() + 1 - my_rank() % 2) / 2;
  EXPECT_EQ(armci_msg_nproc(), size);
  EXPECT_EQ(armci_msg_me(), size - 1 - my_rank() / 2);
  std::vector<void*> blocks(size);
  ARMCI_Malloc(blocks.data(), sizeof(int));
  *static_cast<int*>(blocks[armci_msg_me()]) = my_rank();
  ARMCI_Barrier();
  EXPECT_EQ(ARMCI_GetValueInt(blocks[size - 1], size - 1), my_rank() % 2);
  ARMCI_Finalize();
  MPI_Comm_free(&half);
}

/// Starts ARMCI on the processes that pass the same `color`, in reverse order, and accesses each one's memory.
void run_on_subcommunicator(int color) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, color, -my_rank(), &comm);
  EXPECT_EQ(ARMCI_Init_mpi_comm(comm), color != MPI_UNDEFINED ? 1 : 0);
  EXPECT_EQ(dart_initialized(), color != MPI_UNDEFINED);
  if (color == MPI_UNDEFINED) return;
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Comm_free(&comm);
  EXPECT_EQ(armci_msg_me(), rank);
  EXPECT_EQ(armci_msg_nproc(), size);
  std::vector<void*> blocks(size);
  ARMCI_Malloc(blocks.data(), sizeof(int));
  int previous = 0;
  for (int proc = 0; proc < size; ++proc) ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &previous, blocks[proc], rank + 1, proc);
  ARMCI_Barrier();
  EXPECT_EQ(*static_cast<int*>(blocks[rank]), size * (size + 1) / 2);
  ARMCI_Finalize();
  EXPECT_FALSE(dart_initialized());
}

TEST(ArmciLifetime, StartsOnSubcommunicatorsWithoutTheOtherProcesses) {
  dart_exit();
  run_on_subcommunicator(my_rank() > 0 ? 0 : MPI_UNDEFINED);
  run_on_subcommunicator(my_rank() % 2);
  run_on_subcommunicator(my_rank() > 0 ? 0 : MPI_UNDEFINED);
  run_on_subcommunicator(0);
  test::start_runtime();
}

TEST_F(Armci, MessagesMayBeReceivedOutOfOrder) {
  if (world_size() == 1) GTEST_SKIP() << "a blocking send to the caller itself need not return";
  constexpr int kTagCount = 20;
  if (my_rank() == 0) {
    for (int tag = 0; tag < kTagCount; ++tag) armci_msg_snd(tag, &tag, sizeof tag, world_size() - 1);
  }
  for (int tag = kTagCount - 1; my_rank() == world_size() - 1 && tag >= 0; --tag) {
    int value = -1;
    if (tag % 2 == 1) {
      armci_msg_rcv(tag, &value, sizeof value, nullptr, 0);
    } else {
      EXPECT_EQ(armci_msg_rcvany(tag, &value, sizeof value, nullptr), 0);  // This message has already arrived.
    }
    EXPECT_EQ(value, tag);
  }
}

TEST_F(Armci, ProfilerCanInterposeACall) {
  const int before = profiled_fences;
  ARMCI_AllFence();
  ARMCI_Barrier();
  EXPECT_EQ(profiled_fences, before + 1);
}

TEST_F(Armci, BlocksMayBeEmpty) {
  const Blocks<int> last(my_rank() == world_size() - 1 ? 1 : 0);
  const Blocks<int> none(0);
  for (int proc = 0; proc < world_size(); ++proc) {
    EXPECT_EQ(last.get_block(proc) != nullptr, proc == world_size() - 1);
    EXPECT_EQ(none.get_block(proc), nullptr);
  }
  EXPECT_EQ(ARMCI_Put(nullptr, nullptr, 0, 0), 0);
  EXPECT_EQ(ARMCI_Malloc_local(0), nullptr);
}

TEST_F(Armci, MallocFailsOnAllIfOneIsOutOfMemory) {
  std::vector<void*> blocks(world_size(), this);
  EXPECT_EQ(ARMCI_Malloc(blocks.data(), my_rank() == 0 ? 1L << 50 : 8), 1);
  EXPECT_EQ(blocks, std::vector<void*>(world_size()));
  EXPECT_NE(Blocks<int>(1).get_own_block(), nullptr);
}

TEST_F(Armci, DomainsAreRankRangesWithSharedMemory) {
  const Blocks<int> blocks(1);
  *blocks.get_own_block() = my_rank();
  ARMCI_Barrier();
  int length = world_size();
  for (int proc = 1; proc < world_size(); ++proc) {
    if (test::get_node_leader(proc) != test::get_node_leader(proc - 1)) length = std::gcd(length, proc);
  }
  int domain = -1;
  int index = 0;
  for (int proc = 0; proc < world_size(); ++proc, ++index) {
    if (proc % length == 0) {
      ++domain;
      index = 0;
    }
    EXPECT_EQ(armci_domain_id(ARMCI_DOMAIN_SMP, proc), domain);
    EXPECT_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, domain, index), proc);
    EXPECT_EQ(armci_domain_same_id(ARMCI_DOMAIN_SMP, proc), domain == armci_domain_my_id(ARMCI_DOMAIN_SMP));
    const bool is_local_peer = test::get_node_leader(proc) == test::get_node_leader(my_rank());
    EXPECT_EQ(ARMCI_Same_node(proc), is_local_peer);
    EXPECT_TRUE(!is_local_peer || *blocks.get_block(proc) == proc);
  }
  EXPECT_EQ(armci_domain_count(ARMCI_DOMAIN_SMP), domain + 1);
  EXPECT_EQ(ARMCI_Uses_shm(), domain + 1 < world_size());

  const int first = armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, -1, 0);
  int in_domain = 1;
  int masters = 1;
  int leader = my_rank();
  armci_msg_gop_scope(SCOPE_NODE, &in_domain, 1, to_mutable_string("+"), ARMCI_INT);
  armci_msg_gop_scope(SCOPE_MASTERS, &masters, 1, to_mutable_string("+"), ARMCI_INT);
  armci_msg_bcast_scope(SCOPE_NODE, &leader, sizeof leader, first);
  EXPECT_EQ(in_domain, armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1));
  EXPECT_EQ(masters, my_rank() == first ? domain + 1 : 1);
  EXPECT_EQ(leader, first);
}

TEST_F(Armci, AGroupKeepsItsOrderAndItsMemoryOutlivesIt) {
  std::vector<int> procs;
  for (int proc = world_size() - 1; proc >= 0; proc -= 2) procs.push_back(proc);
  const int size = static_cast<int>(procs.size());
  ARMCI_Group group;
  ARMCI_Group_create(size, procs.data(), &group);
  int rank = 0;
  if (ARMCI_Group_rank(&group, &rank) != 0) {
    EXPECT_EQ(std::count(procs.begin(), procs.end(), my_rank()), 0);
    EXPECT_TRUE(group.comm == MPI_COMM_NULL);
    return ARMCI_Group_free(&group);
  }
  int mpi_rank = -1;
  MPI_Comm_rank(group.comm, &mpi_rank);
  EXPECT_EQ(mpi_rank, rank);
  for (int i = 0; i < size; ++i) EXPECT_EQ(ARMCI_Absolute_id(&group, i), procs[i]);
  int value = my_rank();
  armci_msg_group_bcast_scope(SCOPE_ALL, &value, sizeof value, procs.back(), &group);
  EXPECT_EQ(value, procs.back());

  // Ranks are those of the default group, and only the members need call.
  ARMCI_Group_set_default(&group);
  ARMCI_Group singleton_group;
  ARMCI_Group_create(1, &rank, &singleton_group);
  EXPECT_EQ(ARMCI_Absolute_id(&singleton_group, 0), my_rank());

  std::vector<void*> blocks(size);
  ARMCI_Malloc_group(blocks.data(), sizeof(int), &group);
  ARMCI_Group_free(&group);
  const int next = (rank + 1) % size;
  ARMCI_PutValueInt(5, blocks[next], procs[next]);
  EXPECT_EQ(ARMCI_GetValueInt(blocks[next], procs[next]), 5);
  ARMCI_Free_group(blocks[rank], &group);
}

TEST_F(Armci, ThreadsAllocateOnDifferentGroups) {
  REQUIRE(test::is_multithreaded());
  std::array<ARMCI_Group, 3> groups{};
  int me = my_rank();
  for (ARMCI_Group& group : groups) ARMCI_Group_create(1, &me, &group);
  test::run_threads(groups.size(), [&](int thread) {
    for (int round = 0; round < 3000; ++round) {
      void* block = nullptr;
      ARMCI_Malloc_group(&block, sizeof(int), &groups[thread]);
      ARMCI_PutValueInt(round, block, me);
      EXPECT_EQ(*static_cast<int*>(block), round);
      ARMCI_Free_group(block, &groups[thread]);
    }
  });
}

TEST_F(Armci, MutexesProvideMutualExclusion) {
  constexpr int kRounds = 20;
  const int host = world_size() - 1;
  const int threads = test::is_multithreaded() ? 2 : 1;
  const Blocks<int> counter(1);
  ARMCI_Create_mutexes(my_rank() == host ? 3 : 0);
  test::run_threads(threads, [&](int /*thread*/) {
    for (int round = 0; round < kRounds; ++round) {
      ARMCI_Lock(2, host);
      ARMCI_PutValueInt(ARMCI_GetValueInt(counter.get_block(0), 0) + 1, counter.get_block(0), 0);
      ARMCI_Unlock(2, host);
    }
  });
  ARMCI_Destroy_mutexes();
  EXPECT_EQ(ARMCI_GetValueInt(counter.get_block(0), 0), kRounds * threads * world_size());
}

TEST_F(Armci, ExactlyOneTryLockSucceeds) {
  ARMCI_Group world;
  ARMCI_Group half;
  ARMCI_Group copy;
  ARMCI_Group_get_world(&world);
  ARMCIX_Group_split(&world, my_rank() % 2, 0, &half);
  ARMCIX_Group_dup(&half, &copy);
  armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(1, &copy);
  const int host = my_rank() % 2;
  const bool won = ARMCIX_Trylock_hdl(set, 0, host) == 0;
  int winners = won ? 1 : 0;
  armci_msg_group_igop(&winners, 1, to_mutable_string("+"), &half);
  EXPECT_EQ(winners, 1);
  if (won) ARMCIX_Unlock_hdl(set, 0, host);
  ARMCIX_Lock_hdl(set, 0, host);
  ARMCIX_Unlock_hdl(set, 0, host);
  ARMCIX_Destroy_mutexes_hdl(set);
}

TEST_F(Armci, ReducesWithEveryOperation) {
  using Fold = long (*)(long, long);
  const std::vector<std::pair<const char*, Fold>> operations{
      {"+", [](long a, long b) { return a + b; }},
      {"*", [](long a, long b) { return a * b; }},
      {"min  ", [](long a, long b) { return std::min(a, b); }},
      {"max", [](long a, long b) { return std::max(a, b); }},
      {"absmin", [](long a, long b) { return std::min(std::abs(a), std::abs(b)); }},
      {"absmax", [](long a, long b) { return std::max(std::abs(a), std::abs(b)); }},
      {"&&", [](long a, long b) -> long { return a != 0 && b != 0; }},
      {"||", [](long a, long b) -> long { return a != 0 || b != 0; }},
      {"&", [](long a, long b) { return a & b; }},
      {"or", [](long a, long b) { return a | b; }}};
  const auto get_value = [](int rank) { return rank % 2 == 0 ? rank + 1L : -2L * rank; };
  for (const auto& [name, fold] : operations) {
    long expected = get_value(0);
    for (int rank = 1; rank < world_size(); ++rank) expected = fold(expected, get_value(rank));
    long long value = get_value(my_rank());
    armci_msg_llgop(&value, 1, to_mutable_string(name));
    EXPECT_EQ(value, expected) << name;
  }

  std::vector<float> many(300000);  // Larger than one segment of the allreduce.
  std::iota(many.begin(), many.end(), -static_cast<float>(my_rank()));
  armci_msg_fgop(many.data(), static_cast<int>(many.size()), to_mutable_string("max"));
  for (size_t i = 0; i < many.size(); i += 997) EXPECT_EQ(many[i], i);
}

TEST_F(Armci, SelectsAmongContributors) {
  const int last = world_size() - 1;
  std::array<double, 2> record{-1.0 * my_rank(), 100.0 + my_rank()};
  armci_msg_sel(record.data(), sizeof record, to_mutable_string("min"), ARMCI_DOUBLE,
                my_rank() == 0 || my_rank() != last);
  EXPECT_EQ(record[1], 100 + std::max(last - 1, 0));
}

TEST_F(Armci, MessagesReduceOverTheBinaryTree) {
  int root = 0;
  int up = 0;
  std::array<int, 2> children{};
  armci_msg_bintree(SCOPE_ALL, &root, &up, children.data(), &children[1]);
  int sum = my_rank();
  for (const int child : children) {
    if (child < 0) continue;
    std::array<int, 2> buffer{};
    int bytes = 0;
    const int sender = armci_msg_rcvany(9, buffer.data(), sizeof buffer, &bytes);
    EXPECT_TRUE(sender == children[0] || sender == children[1]);
    EXPECT_EQ(bytes, 4);
    sum += buffer[0];
  }
  if (up >= 0) armci_msg_snd(9, &sum, sizeof sum, up);
  armci_msg_brdcst(&sum, sizeof sum, root);
  EXPECT_EQ(sum, get_rank_sum());
}

}  // namespace
}  // namespace fletch::armci
