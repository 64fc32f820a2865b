// The calls that are another call under a second name, or with a fixed argument.

#include <armcix.h>

#include <array>
#include <numeric>

#include "test/integration/armci/fixtures.hpp"

namespace fletch::armci {
namespace {

using ArmciAliases = Armci;

TEST_F(ArmciAliases, ReduceAndBroadcast) {
  ARMCI_Group all;
  ARMCI_Group_get_default(&all);
  std::array<double, 2> doubles{};
  std::array<int, 3> ints{};
  doubles.fill(my_rank());
  ints.fill(my_rank());
  auto single = static_cast<float>(my_rank());
  long long wide = (1LL << 40) + my_rank();
  armci_msg_dgop(doubles.data(), 1, to_mutable_string("+"));
  armci_msg_group_dgop(&doubles[1], 1, to_mutable_string("max"), &all);
  armci_msg_group_fgop(&single, 1, to_mutable_string("+"), &all);
  armci_msg_group_llgop(&wide, 1, to_mutable_string("min"), &all);
  armci_msg_reduce(ints.data(), 1, to_mutable_string("+"), ARMCI_INT);
  armci_msg_reduce_scope(SCOPE_ALL, &ints[1], 1, to_mutable_string("max"), ARMCI_INT);
  armci_msg_bcast(&ints[2], sizeof(int), world_size() - 1);
  EXPECT_EQ(doubles, (std::array<double, 2>{1.0 * get_rank_sum(), world_size() - 1.0}));
  EXPECT_EQ(ints, (std::array{get_rank_sum(), world_size() - 1, world_size() - 1}));
  EXPECT_EQ(single, static_cast<float>(get_rank_sum()));
  EXPECT_EQ(wide, 1LL << 40);
}

TEST_F(ArmciAliases, DeviceMemoryOfAChildGroupIsHostMemory) {
  ARMCI_Group parent;
  ARMCI_Group child;
  ARMCI_Group_get_world(&parent);
  std::vector<int> ranks(world_size());
  std::iota(ranks.begin(), ranks.end(), 0);
  ARMCI_Group_create_child(world_size(), ranks.data(), &child, &parent);
  int size = 0;
  ARMCI_Group_size(&child, &size);
  EXPECT_EQ(size, world_size());
  EXPECT_EQ(ARMCI_Uses_shm_grp(&child), ARMCI_Uses_shm());

  ARMCI_Set_shm_limit(1);  // A hint, which limits nothing.
  std::vector<void*> plain(world_size());
  std::vector<void*> grouped(world_size());
  EXPECT_EQ(ARMCI_Malloc_memdev(plain.data(), sizeof(int), "gpu"), 0);
  EXPECT_EQ(ARMCI_Malloc_group_memdev(grouped.data(), sizeof(int), &child, "gpu"), 0);
  for (const std::vector<void*>& blocks : {plain, grouped}) {
    ARMCI_Access_begin(blocks[my_rank()]);
    *static_cast<int*>(blocks[my_rank()]) = my_rank() + 1;
    ARMCI_Access_end(blocks[my_rank()]);
    ARMCI_Barrier();
    ARMCIX_Progress();
    EXPECT_EQ(ARMCI_GetValueInt(blocks[get_next_rank()], get_next_rank()), get_next_rank() + 1);
  }
  EXPECT_EQ(ARMCI_Free_memdev(plain[my_rank()]), 0);
  EXPECT_EQ(ARMCI_Free_group(grouped[my_rank()], &child), 0);
  ARMCI_Group_free(&child);
}

TEST_F(ArmciAliases, InitWithAThreadLevelNests) {
  const double before = armci_timer();
  EXPECT_EQ(ARMCI_Init_thread(MPI_THREAD_SINGLE), 0);
  ARMCI_Finalize();
  EXPECT_NE(ARMCI_Initialized(), 0);
  EXPECT_GT(armci_timer(), before);
}

}  // namespace
}  // namespace fletch::armci
