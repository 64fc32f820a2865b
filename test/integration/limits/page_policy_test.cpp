#include <dlfcn.h>
#include <sys/mman.h>

#include <atomic>
#include <cstring>

#include "test/integration/limits/common.hpp"

namespace {
std::atomic<long> decommit_count = 0;
}

/// Interposes the C library's function.
extern "C" int madvise(void* address, size_t length, int advice) noexcept {
  static const auto next = reinterpret_cast<decltype(&madvise)>(dlsym(RTLD_NEXT, "madvise"));
  if (advice == MADV_REMOVE) ++decommit_count;
  return next(address, length, advice);
}

namespace fletch::test {
namespace {

class PagePolicy : public testing::Test {
  void SetUp() override {
    EXPECT_OK(dart_exit());
    start_runtime();
    decommit_count = 0;
  }
};

dart_gptr_t allocate_filled_locally(size_t bytes) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  EXPECT_OK(dart_memalloc(bytes, DART_TYPE_BYTE, &gptr));
  std::memset(get_local_address(gptr), 1, bytes);
  return gptr;
}

TEST_F(PagePolicy, TemporaryArraysAreZeroedWithoutDecommitting) {
  for (const size_t size : {65 * kKiB, kMiB + 1, 2 * kMiB, 64 * kMiB}) {
    REQUIRE(size < get_total_memory_bytes() / 32 / world_size());
    for (int round = 0; round < 3; ++round) {
      const dart_gptr_t gptr = allocate_bytes(size);
      auto* data = static_cast<char*>(get_local_address(make_gptr_at(gptr, my_rank())));
      EXPECT_TRUE(data[0] == 0 && std::memcmp(data, data + 1, size - 1) == 0);
      std::memset(data, 1, size);
      EXPECT_OK(dart_team_memfree(gptr));
      EXPECT_OK(dart_memfree(allocate_filled_locally(size)));
    }
    EXPECT_EQ(decommit_count, 0) << size;
  }
}

TEST_F(PagePolicy, TheDecommitCountDoesNotGrowWithTheFreeExtents) {
  const Team team = Team::clone();
  std::vector<dart_gptr_t> blocks(2000);
  for (size_t index = 0; index < blocks.size(); ++index) blocks[index] = allocate_bytes(index % 2 ? 70000 : 64, team);
  for (size_t index = 1; index < blocks.size(); index += 2) EXPECT_OK(dart_team_memfree(blocks[index]));
  for (int round = 0; round < 4; ++round) {
    decommit_count = 0;
    std::vector<dart_gptr_t> temporaries(40);
    for (dart_gptr_t& temporary : temporaries) temporary = allocate_bytes(1000000, team);
    for (const dart_gptr_t temporary : temporaries) EXPECT_OK(dart_team_memfree(temporary));
  }
  EXPECT_LE(decommit_count, 4);
}

TEST_F(PagePolicy, FreedLocalBlocksAreDecommitted) {
  const std::int64_t before = read_proc_field("/proc/self/status", "RssShmem");
  std::vector<dart_gptr_t> blocks(256);
  for (dart_gptr_t& block : blocks) block = allocate_filled_locally(512 * kKiB);
  for (const dart_gptr_t block : blocks) EXPECT_OK(dart_memfree(block));
  EXPECT_LT((read_proc_field("/proc/self/status", "RssShmem") - before) * kKiB, 40 * kMiB);
}

}  // namespace
}  // namespace fletch::test
