#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

struct Flag {
  char flag;
};
struct Key {
  long key;
};
struct ListNode : Flag, Key {
  int values[3];  // NOLINT(*-avoid-c-arrays)
  dartx::GlobalPtr<ListNode> next;
};

class CppPointers : public ::testing::Test {
 protected:
  void TearDown() override { all_.barrier(); }

  dartx::TeamView all_ = dartx::all_units();
};

static_assert(dartx::Plain<std::tuple<int, std::pair<char, double>>> && !dartx::Plain<std::pair<int, std::string>>);

TEST_F(CppPointers, PairsArePlain) {
  const dartx::Allocation<std::pair<int, int>> pairs(all_, 1);
  pairs.at(get_next_rank()).put({my_rank(), 5});
  all_.barrier();
  EXPECT_EQ(pairs.local()[0], std::pair(get_previous_rank(), 5));
  EXPECT_EQ(pairs.at(get_next_rank()).member(&std::pair<int, int>::second).get(), 5);
  const auto get_max = [](const auto& left, const auto& right) { return std::max(left, right); };
  EXPECT_EQ(dartx::allreduce(all_, pairs.local()[0], get_max), std::pair(all_.size() - 1, 5));
}

TEST_F(CppPointers, DifferenceCountsElementsWithinOnePart) {
  const dartx::Allocation<ListNode> nodes(all_, 4);
  const dartx::Allocation<ListNode> others(all_, 4);
  auto last = nodes.at(0, 4);
  EXPECT_EQ(--last - nodes.at(0), 3);
  EXPECT_EQ(nodes.at(0) - ++last, -4);
  EXPECT_THROWS(DART_ERR_INVAL, nodes.at(0) - nodes.at(1));
  EXPECT_THROWS(DART_ERR_INVAL, nodes.at(0) - others.at(0));
}

TEST_F(CppPointers, MemberReachesFieldsOfBasesAndArrays) {
  const dartx::Allocation<ListNode> nodes(all_, 2);
  const auto node = nodes.at(get_next_rank(), 1);
  dartx::AtomicRef(node.member(&ListNode::key)).fetch_add(my_rank() + 1);
  (node.member(&ListNode::values) + 2).put(9);
  all_.barrier();
  const ListNode& own = nodes.local()[1];
  EXPECT_EQ(std::tuple(own.flag, own.key, own.values[1], own.values[2]), std::tuple(0, get_previous_rank() + 1, 0, 9));
}

TEST_F(CppPointers, ConcurrentPushesOnAListLoseNoNode) {
  constexpr long kNodesPerUnit = 50;
  const dartx::Allocation<dartx::GlobalPtr<ListNode>> heads(all_, 1);
  const dartx::AtomicRef head(heads.at(0));
  std::vector<dartx::GlobalPtr<ListNode>> own_nodes;
  dartx::GlobalPtr<ListNode> expected_head;
  for (long index = 0; index < kNodesPerUnit; ++index) {
    const auto node = own_nodes.emplace_back(dartx::allocate<ListNode>());
    node.member(&ListNode::key).put(my_rank() * kNodesPerUnit + index);
    do {
      node.member(&ListNode::next).put(expected_head);
    } while (!head.compare_exchange(expected_head, node));
  }
  all_.barrier();
  std::vector<long> keys;
  for (auto node = head.load(); node; node = node.get().next) keys.push_back(node.get().key);
  std::ranges::sort(keys);
  std::vector<long> expected_keys(kNodesPerUnit * all_.size());
  std::iota(expected_keys.begin(), expected_keys.end(), 0);
  EXPECT_EQ(keys, expected_keys);
  all_.barrier();
  EXPECT_EQ(dartx::allreduce(all_, head.exchange({}) ? 1 : 0, dartx::Op::kSum), 1);
  for (const auto node : own_nodes) dartx::deallocate(node);
  EXPECT_THROWS(DART_ERR_INVAL, dartx::deallocate(own_nodes.front()));
}

TEST_F(CppPointers, LocalAllocationIsReachableUntilItIsDestroyed) {
  dartx::LocalAllocation<int> numbers(3);
  std::ranges::fill(numbers.local(), my_rank());
  dartx::GlobalSpan<int> shared = numbers.global();
  dartx::broadcast(all_, shared, all_.size() - 1);
  std::vector<int> received(3);
  shared.get(received);
  EXPECT_EQ(received, std::vector(3, all_.size() - 1));
  all_.barrier();
  const dartx::GlobalPtr<int> first = numbers.global().data();
  numbers = {};
  EXPECT_TRUE(numbers.local().empty());
  EXPECT_THROWS(DART_ERR_INVAL, dartx::deallocate(first));
  EXPECT_NE(catch_error([] { dartx::LocalAllocation<long>((std::size_t{1} << 61) + 1); }).code(), DART_OK);
}

}  // namespace
}  // namespace fletch::test
