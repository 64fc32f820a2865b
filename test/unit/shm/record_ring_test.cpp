#include "dart-base/src/shm/record_ring.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "test/support/random.hpp"

namespace fletch::test {
namespace {

std::vector<std::byte> draw_record(Random& random, std::size_t capacity) {
  const std::size_t limit = random.draw_one_in(3) ? RecordRing::get_max_record_bytes(capacity) : 56;
  // No byte is 0, so stale data would pass for a length.
  std::vector record(random.draw_between(1, limit), static_cast<std::byte>(random.draw_between(1, 255)));
  return record;
}

TEST(RecordRing, ThreadsTransferRecordsInOrderAcrossWrapArounds) {
  constexpr std::size_t kCapacity = 4096;
  constexpr int kRecordCount = 20000;
  std::vector<std::uint64_t> memory(RecordRing::get_footprint(kCapacity) / sizeof(std::uint64_t));
  auto* base = reinterpret_cast<std::byte*>(memory.data());
  const std::jthread producer([&] {
    RecordRing ring(base, kCapacity);
    Random random(1);
    for (int count = 0; count < kRecordCount; ++count) {
      const std::vector record = draw_record(random, kCapacity);
      while (!ring.try_push(record)) std::this_thread::yield();
    }
  });
  RecordRing ring(base, kCapacity);
  Random random(1);
  int mismatch_count = 0;
  for (int count = 0; count < kRecordCount; ++count) {
    while (ring.front().empty()) std::this_thread::yield();
    mismatch_count += std::ranges::equal(ring.front(), draw_record(random, kCapacity)) ? 0 : 1;
    ring.pop(ring.front());
  }
  EXPECT_EQ(mismatch_count, 0);
  EXPECT_TRUE(ring.front().empty());
}

}  // namespace
}  // namespace fletch::test
