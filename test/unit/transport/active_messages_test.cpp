#include <gtest/gtest.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <print>
#include <ranges>
#include <thread>

#include "dart-base/src/util/arithmetic.hpp"
#include "test/unit/transport/simulated_members.hpp"

namespace fletch::test {
namespace {

using namespace std::chrono_literals;

/// Sends random items, and compares what arrives with a queue for each source and target.
class RandomTraffic {
 public:
  RandomTraffic(const std::vector<int>& node_ids, std::size_t budget_bytes, std::chrono::nanoseconds gateway_timeout)
      : members(node_ids, budget_bytes, gateway_timeout, std::bind_front(&RandomTraffic::check_items, this)) {}

  void send_item(Random& random, int source, int target) {
    const auto stream = static_cast<std::uint32_t>(random.draw_one_in(4) ? random.draw_below(3) : 0);
    ByteBuffer item(random.draw_between(1, random.draw_one_in(50) ? 20000 : 100));
    std::ranges::fill(item, static_cast<std::byte>(random.draw_bits()));
    item.back() = static_cast<std::byte>(random.draw_bits());
    members.get_member(source).append(target, stream, item);
    expected_items_[{source, target}].emplace_back(stream, std::move(item));
    ++outstanding_count;
  }

  /// Flushes and polls `ranks` until all items have arrived, or a bounded number of times.
  void drain(std::span<const int> ranks) {
    for (int round = 0; outstanding_count != 0 && round < 10000; ++round) {
      for (const int rank : ranks) {
        members.get_member(rank).flush();
        members.poll(rank);
      }
    }
  }

  SimulatedMembers members;
  int outstanding_count = 0;

 private:
  void check_items(int target, std::uint32_t stream, int source, ByteView items) {
    for (auto& queue = expected_items_[{source, target}]; !items.empty(); queue.pop_front(), --outstanding_count) {
      ASSERT_FALSE(queue.empty());
      const auto& [expected_stream, expected] = queue.front();
      ASSERT_EQ(stream, expected_stream);
      ASSERT_GE(items.size(), expected.size());
      ASSERT_EQ(std::memcmp(items.data(), expected.data(), expected.size()), 0);
      items = items.subspan(expected.size());
    }
  }

  std::map<std::pair<int, int>, std::deque<std::pair<std::uint32_t, ByteBuffer>>> expected_items_;
};

TEST(ActiveMessages, ItemsArriveOnceAndInOrderOnEveryRoute) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    std::vector<int> node_ids(random.draw_between(1, 17));
    const std::size_t node_count = random.draw_between(1, 4);
    for (int& id : node_ids) id = static_cast<int>(random.draw_below(node_count));
    // A timeout of 0 duplicates nearly every bundle; without one, only full rings do.
    RandomTraffic traffic(node_ids, seed % 4 == 0 ? 32 * kMiB : 64 * kKiB, seed % 2 == 0 ? 1h : 0h);
    const auto ranks = std::views::iota(0, static_cast<int>(node_ids.size())) | std::ranges::to<std::vector>();
    for (int step = 0; step < 2000; ++step) {
      const int rank = random.draw_element(ranks);
      traffic.send_item(random, rank, random.draw_one_in(3) ? 0 : random.draw_element(ranks));
      if (random.draw_one_in(10)) traffic.members.poll(rank);
      if (random.draw_one_in(50)) traffic.members.get_member(rank).flush();
    }
    traffic.drain(ranks);
    EXPECT_EQ(traffic.outstanding_count, 0);
  }
}

TEST(ActiveMessages, GatewayThatNeverPollsBlocksNoOtherTarget) {
  const std::vector node_ids{0, 0, 0, 1, 1, 1};
  const MessagePlan plan(node_ids, 0, 64 * kKiB);
  ASSERT_TRUE(plan.is_routed);
  ASSERT_EQ(plan.get_gateway(1), 3);
  RandomTraffic traffic(node_ids, 64 * kKiB, 0h);
  Random random(1);
  for (int count = 0; count < 1000; ++count) traffic.send_item(random, 0, 4 + count % 2);
  traffic.drain(std::array{0, 4, 5});
  EXPECT_EQ(traffic.outstanding_count, 0);
  EXPECT_EQ(traffic.members.inboxes[3].size(), 1U);
}

TEST(ActiveMessages, TargetThatNeverPollsCongestsItsRouteWithinTheBudget) {
  for (const std::size_t budget_bytes : {64 * kKiB, 4 * kMiB}) {
    for (const int target : {0, 1, 3}) {
      SimulatedMembers members({0, 0, 1, 1}, budget_bytes, 0h, {});
      ActiveMessages& sender = members.get_member(0);
      const ByteBuffer item(100);
      std::size_t sent_bytes = 0;
      for (; !sender.router().is_congested(target) && sent_bytes < budget_bytes; sent_bytes += item.size()) {
        if (sender.append(target, 0, item)) sender.router().advance_sends();
      }
      EXPECT_LT(sent_bytes, budget_bytes / 2) << "target=" << target;
    }
  }
}

TEST(ActiveMessages, AppendReportsCongestionThatFlushesHaveCaused) {
  for (const int target : {1, 3}) {
    SimulatedMembers members({0, 0, 1, 1}, 64 * kKiB, 0h, {});
    ActiveMessages& sender = members.get_member(0);
    int item_count = 0;
    for (; item_count < 1000 && !sender.append(target, 0, ByteBuffer(8)); ++item_count) sender.flush();
    EXPECT_LT(item_count, 1000) << "target=" << target;
    EXPECT_TRUE(sender.router().is_congested(target));
  }
}

TEST(ActiveMessages, SmallRoutedPacketsShareAPoll) {
  constexpr int kTarget = 63;
  constexpr std::size_t kItemCount = 10000;
  std::vector<int> node_ids(kTarget + 1);
  std::ranges::fill(node_ids | std::views::drop(32), 1);
  std::size_t received_bytes = 0;
  SimulatedMembers members(node_ids, 64 * kKiB, 1h,
                           [&](int, std::uint32_t, int, ByteView items) { received_bytes += items.size(); });
  const ByteBuffer item(32);
  std::size_t poll_count = 0;
  for (std::size_t count = 0; count < kItemCount; ++count) {
    if (!members.get_member(0).append(kTarget, 0, item)) continue;
    ++poll_count;
    members.poll(0);
    members.poll(kTarget);
  }
  EXPECT_LT(poll_count, kItemCount * item.size() / (2 * kKiB));
  EXPECT_GT(received_bytes, kItemCount * item.size() * 9 / 10);
}

/// Rank 0 has a bundle for ranks 4 and 5 in flight to their gateway, rank 3.
struct BundleInFlight {
  explicit BundleInFlight(std::chrono::nanoseconds gateway_timeout)
      : members({0, 0, 0, 1, 1, 1}, 64 * kKiB, gateway_timeout, [](int, std::uint32_t, int, ByteView) {}) {
    send_bundle();
  }

  void send_bundle() {
    for (const int target : {4, 5}) members.get_member(0).append(target, 0, ByteBuffer(500));
    members.get_member(0).flush();
  }

  SimulatedMembers members;
};

TEST(ActiveMessages, AnswerThatHasArrivedPreventsARetransmission) {
  BundleInFlight fixture(1ms);
  ActiveMessages& sender = fixture.members.get_member(0);
  fixture.members.poll(3);
  std::this_thread::sleep_for(2ms);
  sender.flush();
  sender.router().advance_without_receiving();
  while (fixture.members.poll(0)) {
  }
  EXPECT_EQ(fixture.members.message_count, 2U);
  EXPECT_FALSE(sender.has_unsent_items());
}

TEST(ActiveMessages, GatewayTimesOutInAWaitThatDoesNotReceive) {
  BundleInFlight fixture(0h);
  fixture.members.get_member(0).router().advance_without_receiving();
  EXPECT_EQ(fixture.members.inboxes[4].size(), 1U);
  EXPECT_EQ(fixture.members.inboxes[5].size(), 1U);
}

TEST(ActiveMessages, GatewayTimesOutWhileMessagesKeepArriving) {
  BundleInFlight fixture(0h);
  const PacketHeader empty_packet{.source = 5, .target = 0};
  for (int poll = 0; poll < 2000 && fixture.members.inboxes[4].empty(); ++poll) {
    fixture.members.inboxes[0].resize(9, {5, false, view_header(empty_packet) | std::ranges::to<ByteBuffer>()});
    fixture.members.poll(0);
  }
  EXPECT_EQ(fixture.members.inboxes[4].size(), 1U);
}

TEST(ActiveMessages, OnlyRejectedPacketsAreRetransmitted) {
  BundleInFlight fixture(1h);
  for (int round = 0; round < 20; ++round) {
    for (const int rank : {3, 4, 0}) fixture.members.poll(rank);  // The ring of rank 5 fills.
    fixture.send_bundle();
    ASSERT_TRUE(fixture.members.inboxes[4].empty()) << "round=" << round;
  }
  EXPECT_FALSE(fixture.members.inboxes[5].empty());
}

std::size_t get_allocated_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// One sender of 400 x 56, with gateways that answer at once. By symmetry, its counts are those of every member.
TEST(ActiveMessages, UniformTrafficAt400By56HasLargeMessagesAndFitsTheBudget) {
  constexpr int kNodeCount = 400;
  constexpr int kUnitsPerNode = 56;
  constexpr std::size_t kBudgetBytes = 32 * kMiB;
  std::vector<int> node_ids(kNodeCount * kUnitsPerNode);
  for (int rank = 0; rank < std::ssize(node_ids); ++rank) node_ids[rank] = rank / kUnitsPerNode;
  const MessagePlan plan(node_ids, 0, kBudgetBytes);
  SimulatedMembers members(node_ids, kBudgetBytes, 1h, [](int, std::uint32_t, int, ByteView) {});
  const std::size_t initial_bytes = get_allocated_bytes();
  ActiveMessages& sender = members.get_member(0);
  // The simulation also holds the other local members' rings.
  const std::size_t foreign_bytes = (kUnitsPerNode - 1) * PacketRouter::get_ring_area_bytes(plan);

  std::size_t peak_bytes = 0;
  std::size_t answer_count = 0;
  const auto answer_bundles = [&] {
    peak_bytes = std::max(peak_bytes, get_allocated_bytes());
    for (int node = 1; node < kNodeCount; ++node) {
      const PacketHeader answer{.source = plan.get_gateway(node), .target = PacketHeader::kAnswer};
      if (std::exchange(members.inboxes[answer.source], {}).empty()) continue;
      members.inboxes[0].push_back({answer.source, false, view_header(answer) | std::ranges::to<ByteBuffer>()});
      ++answer_count;
    }
    while (members.poll(0)) {
    }
  };
  Random random(1);
  const ByteBuffer item(32);
  for (int count = 1; count <= 1'000'000; ++count) {
    sender.append(static_cast<int>(random.draw_below(node_ids.size())), 0, item);
    if (count % 50'000 == 0) answer_bundles();
  }
  sender.flush();
  for (int round = 0; round < 5; ++round) answer_bundles();

  const std::size_t mean_bytes = members.message_bytes / (members.message_count + answer_count);
  std::println("mean message size with answers: {} bytes", mean_bytes);
  EXPECT_GE(mean_bytes, 4 * kKiB);
  EXPECT_FALSE(sender.has_unsent_items());
  if (peak_bytes < foreign_bytes) return;  // A sanitizer's allocator has no mallinfo2.
  std::println("peak memory: {} KiB", (peak_bytes - initial_bytes - foreign_bytes) / kKiB);
  EXPECT_LE(peak_bytes - initial_bytes - foreign_bytes, kBudgetBytes);
}

}  // namespace
}  // namespace fletch::test
