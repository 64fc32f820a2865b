#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "test/integration/limits/common.hpp"

namespace fletch::test {
namespace {

/// Calls dart_init with the rlimit `resource` set to `limit()` on the last unit. All units must get the same return
/// code, and the runtime must be usable afterwards. Returns true if dart_init succeeded.
bool try_init_with_limit(int resource, const std::function<rlim_t()>& limit) {
  EXPECT_OK(dart_exit());
  rlimit original{};
  getrlimit(resource, &original);
  const rlimit reduced{my_rank() == world_size() - 1 ? limit() : original.rlim_cur, original.rlim_max};
  EXPECT_EQ(setrlimit(resource, &reduced), 0);
  const dart_ret_t code = dart_init(nullptr, nullptr);
  setrlimit(resource, &original);
  EXPECT_EQ(allgather_world(code), std::vector<std::int64_t>(world_size(), code));
  if (!dart_initialized()) {
    start_runtime();
  }
  expect_accessible(GlobalBytes(8).get_byte_gptr(get_next_rank(), 0));
  return code == DART_OK;
}

class Startup : public testing::Test {
  void TearDown() override {
    EXPECT_OK(dart_exit());
    start_runtime();
  }
};

TEST_F(Startup, WithADescriptorLimit) {
  for (const int headroom : {0, 1, 2, 3, 20}) {
    const bool started = try_init_with_limit(RLIMIT_NOFILE, [&] {
      const int lowest_free = open("/dev/null", O_RDONLY);
      close(lowest_free);
      return lowest_free + headroom;
    });
    EXPECT_TRUE(started ? headroom > 0 : headroom < 20) << headroom;
  }
}

TEST_F(Startup, WithAnAddressSpaceLimit) {
  for (const size_t headroom : {size_t{0}, 128 * kKiB, 512 * kKiB, kMiB, 4 * kMiB, 30 * kMiB, 100 * kMiB, kGiB}) {
    const bool started = try_init_with_limit(
        RLIMIT_AS, [&] { return read_proc_field("/proc/self/status", "VmSize") * kKiB + headroom; });
    EXPECT_TRUE(started ? headroom > 4 * kMiB : headroom < kGiB) << headroom;
  }
}

TEST_F(Startup, EitherHeapCanUseMostOfAUnitsShareOfAnAddressSpaceLimit) {
  constexpr size_t kHeadroom = 2 * kGiB;
  REQUIRE(get_total_memory_bytes() > kHeadroom && world_size() == 2);
  EXPECT_TRUE(
      try_init_with_limit(RLIMIT_AS, [] { return read_proc_field("/proc/self/status", "VmSize") * kKiB + kHeadroom; }));
  const size_t share = kHeadroom / (world_size() / get_node_count());
  const size_t size = share / 3;
  for (const Memory memory : {Memory::kCollective, Memory::kLocal}) {
    dart_gptr_t gptr = DART_GPTR_NULL;
    EXPECT_OK(memory == Memory::kLocal ? dart_memalloc(size, DART_TYPE_BYTE, &gptr)
                                       : dart_team_memalloc_aligned(DART_TEAM_ALL, size, DART_TYPE_BYTE, &gptr));
    gptr.unitid = my_rank();
    std::vector<dart_gptr_t> gptrs(world_size());
    EXPECT_OK(dart_allgather(&gptr, gptrs.data(), sizeof(gptr), DART_TYPE_BYTE, DART_TEAM_ALL));
    expect_accessible(make_gptr_at(gptrs[get_next_rank()], get_next_rank(), size - 1));
    dart_gptr_t alias = DART_GPTR_NULL;
    auto* own_part = static_cast<char*>(get_local_address(gptr));
    EXPECT_OK(dart_team_memregister(DART_TEAM_ALL, 1, DART_TYPE_BYTE, own_part, &alias));
    expect_accessible(make_gptr_at(alias, get_next_rank()));
    run_barrier();
    EXPECT_TRUE(own_part != nullptr && own_part[0] == 42 && own_part[size - 1] == 42);
    EXPECT_OK(dart_team_memderegister(alias));
    EXPECT_OK(memory == Memory::kLocal ? dart_memfree(gptr) : dart_team_memfree(gptr));
  }
  dart_gptr_t rejected = DART_GPTR_NULL;
  EXPECT_CODE(DART_ERR_NOMEM, dart_memalloc(share / 2, DART_TYPE_BYTE, &rejected));
  EXPECT_TRUE(std::string_view(dartx_last_error()).contains("ulimit")) << dartx_last_error();
}

TEST_F(Startup, WithAFileSizeLimit) {
  for (const size_t limit : {size_t{0}, 64 * kKiB, kMiB, kGiB}) {
    const bool started = try_init_with_limit(RLIMIT_FSIZE, [&] { return limit; });
    EXPECT_EQ(started, limit == kGiB) << limit;
  }
}

TEST_F(Startup, RepeatsWithoutMemoryGrowth) {
  expect_no_memory_growth(200, [] {
    allocate_bytes(kMiB);
    return EXPECT_OK(dart_exit()) && EXPECT_OK(dart_init(nullptr, nullptr));
  });
}

}  // namespace
}  // namespace fletch::test
