#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

dart_gptr_t allocate_locally(size_t bytes) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_memalloc(bytes, kByte, &gptr));
  return gptr;
}

/// Sends `local_gptr` to the next rank and returns the pointer of the previous rank.
dart_gptr_t exchange_gptr(dart_gptr_t local_gptr) {
  dart_gptr_t remote_gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_sendrecv(&local_gptr, sizeof(local_gptr), kByte, 0, get_next_rank(), &remote_gptr, sizeof(remote_gptr),
                          kByte, 0, get_previous_rank()));
  return remote_gptr;
}

class Pool : NonCopyable {
 public:
  explicit Pool(size_t bytes, dart_team_t team = DART_TEAM_ALL) { EXPECT_OK(dart_allocator_new(bytes, team, &pool_)); }
  ~Pool() {
    EXPECT_OK(dart_allocator_destroy(&pool_));
    EXPECT_EQ(pool_, nullptr);
  }
  operator dart_allocator_t() const { return pool_; }

  /// Allocates blocks until the pool is full, frees them all, and returns their number.
  size_t measure_capacity(size_t block_bytes) {
    std::vector<dart_gptr_t> blocks;
    dart_gptr_t block{};
    dart_ret_t code = DART_OK;
    while (blocks.size() < 1000 && (code = dart_allocator_alloc(block_bytes, kByte, &block, pool_)) == DART_OK) {
      blocks.push_back(block);
    }
    EXPECT_CODE(DART_ERR_NOMEM, code);
    EXPECT_TRUE(DART_GPTR_ISNULL(block));
    for (dart_gptr_t& used : blocks) {
      EXPECT_OK(dart_allocator_free(&used, pool_));
      EXPECT_TRUE(DART_GPTR_ISNULL(used));
    }
    return blocks.size();
  }

 private:
  dart_allocator_t pool_ = nullptr;
};

TEST(LocalMemory, SmallBlocksOfANewHeapHaveAscendingOffsets) {
  restart_runtime();
  const dart_gptr_t first = allocate_locally(12);
  const dart_gptr_t second = allocate_locally(4);
  EXPECT_TRUE(DART_GPTR_EQUAL(
      first, (dart_gptr_t{my_rank(), 0, DART_SEGMENT_LOCAL, DART_TEAM_ALL, {first.addr_or_offs.offset}})));
  EXPECT_GE(second.addr_or_offs.offset, first.addr_or_offs.offset + 16);
  EXPECT_OK(dart_memfree(first));
  EXPECT_OK(dart_memfree(second));
}

TEST(LocalMemory, LiveBlocksAreAlignedAndNeverOverlap) {
  struct Block {
    dart_gptr_t gptr;
    Bytes content;
  };
  Random random(my_rank());
  std::vector<Block> blocks;
  for (int step = 0; step < 1000 || !blocks.empty(); ++step) {
    if (step < 1000 && (blocks.empty() || !random.draw_one_in(3))) {
      const size_t size = random.draw_below(size_t{2} << random.draw_below(15));
      blocks.push_back({allocate_locally(size), make_pattern(size, step)});
      auto* address = static_cast<unsigned char*>(get_local_address(blocks.back().gptr));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(address) % (size >= 16 ? 16 : 8), 0U);
      copy_bytes({address, size}, 0, blocks.back().content);
    } else {
      std::swap(random.draw_element(blocks), blocks.back());
      const Block& block = blocks.back();
      const std::span stored(static_cast<unsigned char*>(get_local_address(block.gptr)), block.content.size());
      EXPECT_SAME(stored, block.content);
      EXPECT_OK(dart_memfree(block.gptr));
      blocks.pop_back();
    }
  }
}

TEST(LocalMemory, TheHeapGrowsWithoutTheOtherUnits) {
  for (const size_t size : {size_t{64}, 3 * kMiB, 40 * kMiB, 200 * kMiB}) {
    const dart_gptr_t local_gptr = allocate_locally(size);
    const dart_gptr_t remote_gptr = exchange_gptr(local_gptr);
    put_word(remote_gptr, size);
    put_word(make_gptr_at(remote_gptr, get_previous_rank(), size - 8), size + 1);
    run_barrier();
    const auto* words = static_cast<uint64_t*>(get_local_address(local_gptr));
    EXPECT_EQ((Words{words[0], words[size / 8 - 1]}), (Words{size, size + 1}));
    EXPECT_OK(dart_memfree(local_gptr));
  }
}

TEST(LocalMemory, FreedBlocksStayReadable) {
  for (const size_t size : {size_t{8}, size_t{4096}, kMiB - 8, 4 * kMiB}) {
    const dart_gptr_t local_gptr = allocate_locally(size);
    put_word(local_gptr, 42);
    EXPECT_OK(dart_memfree(local_gptr));
    const uint64_t found = get_word(exchange_gptr(local_gptr));
    EXPECT_TRUE(found == 42 || (size >= kMiB && found == 0)) << found << " in a block of " << size;
    run_barrier();
  }
}

TEST(LocalMemory, AnInvalidFreeIsAnError) {
  const Array<uint64_t> collective(1);
  const dart_gptr_t block = allocate_locally(64);
  EXPECT_INVAL(dart_memfree(make_gptr_at(block, my_rank(), 8)));
  EXPECT_INVAL(dart_memfree(make_gptr_at(block, my_rank(), INT64_MAX)));
  EXPECT_INVAL(dart_memfree(make_gptr_at(block, my_rank() + 1)));
  EXPECT_INVAL(dart_memfree(collective.at(my_rank())));
  EXPECT_OK(dart_memfree(block));
  EXPECT_INVAL(dart_memfree(block));
}

TEST(LocalMemory, ExhaustionGivesANullPointer) {
  dart_gptr_t gptr{};
  EXPECT_CODE(DART_ERR_NOMEM, dart_memalloc(get_total_memory_bytes() + 1, kByte, &gptr));
  EXPECT_TRUE(DART_GPTR_ISNULL(gptr));
  EXPECT_OK(dart_memfree(allocate_locally(8)));
}

TEST(Pools, HaveNoOverheadAndMergeFreedBlocks) {
  Pool pool(4096);
  EXPECT_EQ(pool.measure_capacity(4096), 1U);
  EXPECT_EQ(pool.measure_capacity(32), 128U);
  EXPECT_EQ(pool.measure_capacity(4096), 1U);
  EXPECT_EQ(pool.measure_capacity(4097), 0U);
}

TEST(Pools, RoundTheirMemoryUpToAPowerOfTwo) {
  for_each_team([](dart_team_t team) {
    const Pool pool(5000, team);
    dart_gptr_t block = DART_GPTR_NULL;
    EXPECT_OK(dart_allocator_alloc(1024, kWord, &block, pool));
    EXPECT_EQ(+block.unitid, get_team_rank(team));
    put_word(make_gptr_at(block, (get_team_rank(team) + 1) % get_team_size(team), 8184), 9);
    run_barrier(team);
    EXPECT_EQ(static_cast<uint64_t*>(get_local_address(block))[1023], 9U);
  });
}

TEST(Pools, AnInvalidFreeIsAnError) {
  const Pool pool(4096);
  const Pool other(4096);
  dart_gptr_t block = DART_GPTR_NULL;
  dart_gptr_t other_block = DART_GPTR_NULL;
  EXPECT_OK(dart_allocator_alloc(64, kByte, &block, pool));
  EXPECT_OK(dart_allocator_alloc(64, kByte, &other_block, other));
  for (dart_gptr_t invalid : {make_gptr_at(block, my_rank(), 8), make_gptr_at(block, my_rank() + 1), other_block}) {
    EXPECT_INVAL(dart_allocator_free(&invalid, pool));
  }
  dart_gptr_t stale = block;
  EXPECT_OK(dart_allocator_free(&block, pool));
  EXPECT_INVAL(dart_allocator_free(&stale, pool));
}

TEST(Pools, APoolThatOutlivesItsTeamDoesNotAffectTheNextTeam) {
  dart_allocator_t stale = nullptr;
  EXPECT_OK(dart_allocator_new(4096, Team::clone(), &stale));
  const Team successor = Team::clone();
  const Array<uint64_t> cells(1, successor);
  dart_gptr_t block = DART_GPTR_NULL;
  EXPECT_INVAL(dart_allocator_alloc(8, kByte, &block, stale));
  EXPECT_OK(dart_allocator_destroy(&stale));
  EXPECT_EQ(get_word(cells.at(get_next_rank())), 0U);
}

TEST(LocalMemory, OneTransferMaySpanHeapGrowthIncrements) {
  constexpr size_t kCount = 17 * kMiB / sizeof(uint64_t);
  const Array<uint64_t> array(my_rank() == get_last_rank() ? kCount : 1, DART_TEAM_ALL, Memory::kLocal);
  if (my_rank() == 0) {
    const Bytes sent = make_pattern(kCount * sizeof(uint64_t), 1);
    Bytes fetched(sent.size());
    const dart_gptr_t block = array.at(get_last_rank());
    EXPECT_OK(dart_put_blocking(block, sent.data(), kCount, kWord, kWord));
    EXPECT_OK(dart_get_blocking(fetched.data(), block, kCount, kWord, kWord));
    EXPECT_SAME(fetched, sent);
    EXPECT_OK(dart_accumulate(block, sent.data(), kCount, kWord, DART_OP_BXOR));
    EXPECT_OK(dart_flush(block));
  }
  run_barrier();
  EXPECT_SAME(array.local(), Bytes(array.local().size_bytes()));
}

}  // namespace
}  // namespace fletch::test
