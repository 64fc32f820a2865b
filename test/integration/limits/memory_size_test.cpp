#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "dart-base/src/os/system_limits.hpp"
#include "test/integration/limits/common.hpp"
#include "test/support/residency.hpp"

namespace fletch::test {
namespace {

long get_page_fault_count() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

size_t get_local_unit_count() {
  return select_ranks([](int rank) { return get_node_leader(rank) == get_node_leader(my_rank()); }).size();
}

TEST(MemorySize, OneUnitCanAllocateAlmostAllMemory) {
  for (const size_t blocks : {1, 95}) {
    const size_t size = get_usable_memory() / 100 * 95 / blocks;
    std::vector<dart_gptr_t> gptrs(blocks, DART_GPTR_NULL);
    for (size_t block = 0; my_rank() == 0 && block < blocks; ++block) {
      EXPECT_OK(dart_memalloc(size, DART_TYPE_BYTE, &gptrs[block]));
    }
    EXPECT_OK(dart_bcast(gptrs.data(), blocks * sizeof(dart_gptr_t), DART_TYPE_BYTE, 0, DART_TEAM_ALL));
    for (const dart_gptr_t gptr : gptrs) {
      expect_accessible(make_gptr_at(gptr, 0, size - 1 - my_rank()));
    }
    dart_gptr_t rejected = DART_GPTR_NULL;
    EXPECT_CODE(DART_ERR_NOMEM,
                dart_team_memalloc_aligned(DART_TEAM_ALL, get_usable_memory() / 10, DART_TYPE_BYTE, &rejected));
    for (const dart_gptr_t gptr : gptrs) {
      EXPECT_OK(my_rank() == 0 ? dart_memfree(gptr) : DART_OK);
    }
  }
}

// An 8 MiB element needs a larger staging buffer, which the node leader allocates only after the argument check.
TEST(MemorySize, OutOfMemoryOnANodeLeaderFailsAReductionOnAllUnits) {
  REQUIRE(get_node_count() > 1 && get_node_leader(0) == get_node_leader(1));
  constexpr size_t kElement = 8 * kMiB;
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  dart_operation_t op = DART_OP_UNDEFINED;
  EXPECT_OK(dart_type_create_custom(kElement, &type));
  EXPECT_OK(dart_op_create([](const void*, void*, size_t, void*) {}, nullptr, true, type, false, &op));
  std::vector<dart_gptr_t> blocks;
  for (size_t size = get_usable_memory(); my_rank() == 0 && size > kMiB; size /= 2) {
    for (dart_gptr_t block; dart_memalloc(size, DART_TYPE_BYTE, &block) == DART_OK;) blocks.push_back(block);
  }
  run_barrier();
  Bytes data(kElement);
  EXPECT_CODE(DART_ERR_NOMEM, dart_allreduce(data.data(), data.data(), 1, type, op, DART_TEAM_ALL));
  for (const dart_gptr_t block : blocks) EXPECT_OK(dart_memfree(block));
  run_barrier();
  EXPECT_OK(dart_allreduce(data.data(), data.data(), 1, type, op, DART_TEAM_ALL));
  EXPECT_OK(dart_op_destroy(&op));
  EXPECT_OK(dart_type_destroy(&type));
}

TEST(MemorySize, TheLimitAppliesPerNode) {
  const size_t bytes_per_unit = get_usable_memory() / 10 * 6 / get_local_unit_count();
  for (int round = 0; round < 3; ++round) {
    const Team team = Team::clone();
    expect_accessible(make_gptr_at(allocate_bytes(bytes_per_unit, team), get_next_rank(), bytes_per_unit - 1));
    dart_gptr_t rejected = DART_GPTR_NULL;
    EXPECT_CODE(DART_ERR_NOMEM, dart_team_memalloc_aligned(team, bytes_per_unit, DART_TYPE_BYTE, &rejected));
  }
}

TEST(MemorySize, AllocationDoesNotCommitPages) {
  const size_t size = get_usable_memory() / 2 / world_size();
  EXPECT_OK(dart_team_memfree(allocate_bytes(size)));
  const long before = get_page_fault_count();
  for (int round = 0; round < 10; ++round) {
    dart_gptr_t local = DART_GPTR_NULL;
    EXPECT_OK(dart_team_memfree(allocate_bytes(size)));
    EXPECT_OK(dart_memalloc(size, DART_TYPE_BYTE, &local));
    EXPECT_OK(dart_memfree(local));
  }
  EXPECT_LT(get_page_fault_count() - before, 1000);
}

TEST(MemorySize, LargeFreedBlocksAreDecommitted) {
  constexpr size_t kSize = 128 * kMiB;
  for (const Memory memory : {Memory::kCollective, Memory::kLocal, Memory::kPooled}) {
    void* start = nullptr;
    {
      const GlobalBytes block(kSize, DART_TEAM_ALL, memory);
      start = block.data();
      std::fill_n(static_cast<char*>(start), kSize, 1);
      EXPECT_EQ(count_resident_bytes(start, kSize), kSize);
    }
    EXPECT_LT(count_resident_bytes(start, kSize), kMiB);
  }
}

TEST(MemorySize, CollectivesWorkWithAnExhaustedHeap) {
  EXPECT_OK(dart_exit());
  start_runtime();
  const Team team = Team::clone();
  dart_gptr_t gptr = DART_GPTR_NULL;
  for (size_t size = get_usable_memory(); size > 0; size /= 2) {
    while (dart_team_memalloc_aligned(team, size, DART_TYPE_BYTE, &gptr) == DART_OK) {
    }
  }
  for (const size_t count : {1, 100, 100000}) {
    std::vector<int> data(count, 1);
    std::vector<int> sums(count);
    EXPECT_OK(dart_bcast(data.data(), count, DART_TYPE_INT, 0, team));
    EXPECT_OK(dart_allreduce(data.data(), sums.data(), count, DART_TYPE_INT, DART_OP_SUM, team));
    EXPECT_SAME(sums, std::vector<int>(count, world_size()));
  }
}

TEST(MemorySize, DecommittingSmallBlocksPreservesAdjacentBlocks) {
  constexpr size_t kBlock = 200001;
  const Bytes content = make_pattern(kBlock, 1);
  const auto get_local_span = [](dart_gptr_t gptr) {
    return std::span(static_cast<unsigned char*>(get_local_address(make_gptr_at(gptr, my_rank()))), kBlock);
  };
  const Team team = Team::clone();
  std::vector<dart_gptr_t> blocks(500);
  for (dart_gptr_t& block : blocks) {
    block = allocate_bytes(kBlock, team);
    copy_bytes(get_local_span(block), 0, content);
  }
  std::vector<void*> freed;
  for (size_t index = 0; index < blocks.size(); ++index) {
    if (index % 10 != 0) {
      freed.push_back(get_local_span(blocks[index]).data());
      EXPECT_OK(dart_team_memfree(blocks[index]));
    }
  }
  size_t still_resident = 0;
  for (void* start : freed) {
    still_resident += count_resident_bytes(start, kBlock);
  }
  EXPECT_LT(still_resident, freed.size() * kBlock / 2);
  for (size_t index = 0; index < blocks.size(); index += 10) {
    EXPECT_SAME(get_local_span(blocks[index]), content);
  }
}

}  // namespace
}  // namespace fletch::test
