#include <cstdlib>
#include <vector>

#include "test/integration/limits/common.hpp"

namespace fletch::test {
namespace {

// Each allocation is too large for the start-up window, so its team needs a window of its own.
TEST(WindowCount, AllocationsBeyondTheLimitUseTheDynamicWindow) {
  REQUIRE(std::getenv("DART_RDMA_MIB") != nullptr && get_node_count() > 1);
  constexpr size_t kBytes = 256 * kKiB;
  std::vector<dart_team_t> teams(260);
  std::vector<dart_gptr_t> allocations;
  testing::internal::CaptureStderr();
  for (dart_team_t& team : teams) {
    EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
    allocations.push_back(allocate_bytes(kBytes, team));
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr().contains("256 windows"), my_rank() == 0);
  for (const dart_gptr_t gptr : allocations) expect_accessible(make_gptr_at(gptr, get_next_rank(), kBytes - 1));
  for (size_t index = 0; index < teams.size(); index += 2) EXPECT_OK(dart_team_destroy(&teams[index]));
  // dart_exit frees the other windows.
}

}  // namespace
}  // namespace fletch::test
