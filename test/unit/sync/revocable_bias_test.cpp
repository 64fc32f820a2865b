// The threads signal with relaxed flags, so that only the RevocableBias orders their data for ThreadSanitizer.

#include "dart-base/src/sync/revocable_bias.hpp"

#include <chrono>

#include "dart-base/src/os/membarrier.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

TEST(RevocableBias, RevocationWaitsForRunningFastPaths) {
  if (!register_membarrier()) GTEST_SKIP() << "membarrier is unavailable";
  RevocableBias bias;
  bias.grant_bias();
  RevocableBias::EpochCounter epoch_counter{};
  std::atomic<bool> in_fast_path = false;
  int data = 0;
  run_in_threads(3, [&](int thread) {
    if (thread == 0) {
      EXPECT_TRUE(bias.try_fast_path(epoch_counter, [&] {
        in_fast_path.store(true, std::memory_order_relaxed);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        data = 1;
      }));
      return;
    }
    spin_until([&] { return in_fast_path.load(std::memory_order_relaxed); });
    if (thread == 1) bias.revoke_bias({&epoch_counter, 1});
    spin_until([&] { return bias.is_revoked(); });
    EXPECT_EQ(data, 1);
  });
  EXPECT_FALSE(bias.try_fast_path(epoch_counter, [&] { data = 2; }));
  EXPECT_EQ(data, 1);
}

}  // namespace
}  // namespace fletch
