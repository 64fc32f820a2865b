#include <algorithm>
#include <array>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

using dartx::Op;

class CppMemory : public ::testing::Test {
 protected:
  void TearDown() override { all_.barrier(); }

  dartx::TeamView all_ = dartx::all_units();
  dartx::Allocation<long> words_{all_, 4};
  dartx::GlobalSpan<long> right_ = words_.part(get_next_rank());
};

static_assert(dartx::Plain<dartx::GlobalPtr<int>> && sizeof(dartx::GlobalPtr<int>) == sizeof(dart_gptr_t));
static_assert(!std::is_copy_constructible_v<dartx::Allocation<int>> && !std::is_copy_constructible_v<dartx::Team>);

TEST_F(CppMemory, PointersCountElements) {
  EXPECT_FALSE(dartx::GlobalPtr<long>());
  EXPECT_EQ(words_.at(0) + 3 - 1, words_.at(0, 2));
  EXPECT_EQ(words_.at(0, 2).handle().addr_or_offs.offset, 2 * sizeof(long));
  EXPECT_EQ(words_.at(0, 2).on(get_next_rank()).rank(), get_next_rank());
  (right_.data() + 2).put(my_rank() + 1);
  all_.barrier();
  EXPECT_EQ(words_.local()[2], get_previous_rank() + 1);
  EXPECT_EQ((right_.data() + 2).get(), my_rank() + 1);
}

TEST_F(CppMemory, NewAllocationsHoldNullPointers) {
  const dartx::Allocation<dartx::GlobalPtr<long>> links(all_, 1);
  const dartx::GlobalPtr<long> zeroed = links.at(get_next_rank()).get();
  EXPECT_FALSE(zeroed);
  EXPECT_EQ(zeroed, dartx::GlobalPtr<long>());
  EXPECT_THROW(zeroed.put(1), dartx::Error);
  EXPECT_TRUE(words_.at(0));
}

TEST_F(CppMemory, UnevenPartsHaveTheirOwnSizes) {
  const dartx::Allocation<long> uneven(all_, 3 * static_cast<std::size_t>(my_rank()));
  for (const int rank : get_all_ranks()) EXPECT_EQ(uneven.part(rank).size(), 3U * rank);
  uneven.part(get_next_rank()).put(std::vector<long>(3 * static_cast<std::size_t>(get_next_rank()), 7));
  all_.barrier();
  EXPECT_EQ(std::ranges::count(uneven.local(), 7), 3 * my_rank());
}

TEST_F(CppMemory, PointersLinkMemoryAcrossUnits) {
  const dartx::Allocation<dartx::GlobalPtr<long>> links(all_, 1);
  links.local()[0] = words_.at(my_rank(), 1);
  words_.local()[1] = 100 + my_rank();
  all_.barrier();
  EXPECT_EQ(links.at(get_next_rank()).get().get(), 100 + get_next_rank());
  all_.barrier();
}

TEST_F(CppMemory, SpansMoveRanges) {
  const std::array<long, 2> sent{my_rank() + 1, 9};
  right_.subspan(1, 2).put(sent);
  right_.subspan(2, 2).accumulate(sent, Op::kSum);
  words_.flush();
  std::vector<long> received(4);
  right_.get(received);
  EXPECT_EQ(received, (std::vector<long>{0, my_rank() + 1, my_rank() + 10, 9}));
}

TEST_F(CppMemory, RejectsOutOfBoundsAccess) {
  std::vector<long> three(3, 1);
  EXPECT_THROWS(DART_ERR_INVAL, right_.put(three));
  EXPECT_THROWS(DART_ERR_INVAL, right_.get(three));
  EXPECT_THROWS(DART_ERR_INVAL, right_.subspan(2, 3));
  EXPECT_THROWS(DART_ERR_INVAL, right_.subspan(5, 0));
  EXPECT_THROWS(DART_ERR_INVAL, right_.subspan(1, SIZE_MAX));
  EXPECT_THROWS(DART_ERR_INVAL, words_.at(0, 4).put(1));
  EXPECT_THROWS(DART_ERR_INVAL, (words_.at(0) - 1).put(1));
  EXPECT_THROWS(DART_ERR_INVAL, words_.at(0, std::size_t{1} << 61).put(1));
  EXPECT_THROWS(DART_ERR_INVAL, words_.at(world_size()).put(1));
  EXPECT_THROWS(DART_ERR_INVAL, words_.at(1 << 24).put(1));
  EXPECT_THROWS(DART_ERR_INVAL, dartx::GlobalSpan(words_.at(my_rank()), 5).direct());
  all_.barrier();
  EXPECT_EQ(std::vector(words_.local().begin(), words_.local().end()), std::vector<long>(4));
}

TEST_F(CppMemory, MapsExactlyTheNodesParts) {
  words_.local()[3] = my_rank() + 1;
  all_.barrier();
  for (int rank = 0; rank < all_.size(); ++rank) {
    const std::span<long> part = words_.part(rank).direct();
    EXPECT_EQ(part.empty() ? 0 : part[3], get_node_leader(rank) == get_node_leader(my_rank()) ? rank + 1 : 0);
  }
}

TEST_F(CppMemory, FuturesCompleteTransfers) {
  const std::vector<long> sent{1, 2, 3, my_rank()};
  {
    const dartx::Future<> dropped = right_.put_async(sent);
  }
  std::vector<dartx::Future<long>> pending;
  pending.push_back(right_.data().get_async());
  pending.push_back(right_.data().get_async());
  pending[1] = (right_.data() + 3).get_async();
  while (!pending[0].ready()) {
  }
  EXPECT_EQ(pending[0].get(), 1);
  EXPECT_EQ(pending[1].get(), my_rank());

  std::vector<long> received(4);
  right_.get_async(received).get();
  EXPECT_EQ(received, sent);
  EXPECT_THROWS(DART_ERR_INVAL, dartx::Future<long>().get());
}

TEST_F(CppMemory, CompletedPutIsOrderedBeforeALaterGet) {
  // Store-buffering test: two units on a node each set a flag and read the other's. Without a fence, both can read 0.
  constexpr std::size_t kRounds = 2000;
  constexpr std::size_t kFlagStride = 8;
  const dartx::Team node = all_.split_locality(DART_LOCALITY_SCOPE_NODE);
  const dartx::Team pair = node.split(node.rank() / 2);
  if (pair.size() < 2) return;
  const dartx::Allocation<long> flags(pair, kRounds * kFlagStride);
  std::vector<long> seen(kRounds);
  for (std::size_t round = 0; round < kRounds; ++round) {
    const long flag_value = 1;
    const auto own_flag = flags.at(pair.rank(), round * kFlagStride);
    const auto other_flag = flags.at(1 - pair.rank(), round * kFlagStride);
    seen[round] = other_flag.get();  // Puts the cache line in shared state, which delays the other's store.
    pair.barrier();
    dartx::GlobalSpan(own_flag, 1).put_async({&flag_value, 1}).get();
    seen[round] = other_flag.get();
  }
  std::vector<long> seen_by_either(kRounds);
  dartx::allreduce(pair, seen, seen_by_either, Op::kMax);
  EXPECT_EQ(std::ranges::count(seen_by_either, 0), 0);
}

TEST_F(CppMemory, AtomicsReturnTheOldValue) {
  const dartx::AtomicRef word(right_.data());
  word.store(5);
  EXPECT_EQ(word.fetch_add(2), 5);
  EXPECT_EQ(word.fetch(Op::kProduct, 3), 7);
  EXPECT_EQ(word.exchange(8), 21);
  long expected = 9;
  EXPECT_FALSE(word.compare_exchange(expected, 1));
  EXPECT_EQ(expected, 8);
  EXPECT_TRUE(word.compare_exchange(expected, 1));
  word.apply(Op::kBitOr, 4);
  words_.flush();
  EXPECT_EQ(word.load(), 5);
}

TEST_F(CppMemory, PendingUpdatesKeepTheirOperands) {
  const dartx::AtomicRef word(right_.data());
  for (long value = 1; value <= 100; ++value) {
    word.apply(Op::kSum, value);
  }
  words_.flush();
  EXPECT_EQ(word.load(), 5050);
}

TEST_F(CppMemory, DataIsVisibleBeforeItsSignal) {
  const dartx::Allocation<std::uint64_t> signals(all_, 1);
  EXPECT_FALSE(dartx::wait_until(signals.at(my_rank()), DARTX_CMP_NE, 0, 0.001));
  all_.barrier();
  right_.put_signal(std::vector<long>(4, my_rank() + 1), signals.at(get_next_rank()), 3);
  EXPECT_TRUE(dartx::wait_until(signals.at(my_rank()), DARTX_CMP_EQ, 3));
  EXPECT_EQ(words_.local()[3], get_previous_rank() + 1);
  EXPECT_THROWS(DART_ERR_INVAL, dartx::wait_until({}, DARTX_CMP_EQ, 3));
}

TEST_F(CppMemory, AllocationsSupportAlignmentAndUnequalSizes) {
  struct alignas(4096) Page {
    char first;
  };
  const dartx::Allocation<Page> pages(all_, my_rank());
  EXPECT_EQ(pages.local().size(), static_cast<std::size_t>(my_rank()));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pages.local().data()) % alignof(Page), 0U);
}

TEST_F(CppMemory, AnImpossibleAllocationThrowsOnAllUnits) {
  // In bytes, this count wraps around to 8.
  const std::size_t count = my_rank() == 0 ? (std::size_t{1} << 61) + 1 : 1;
  EXPECT_NE(catch_error([&] { dartx::Allocation<long>(all_, count); }).code(), DART_OK);
}

TEST_F(CppMemory, AllocationsHaveOneOwner) {
  const auto replaced = words_.at(0);
  {
    dartx::Allocation<long> moved(all_, 1);
    words_ = std::move(moved);
  }
  EXPECT_THROWS(DART_ERR_INVAL, replaced.get());
  EXPECT_EQ(words_.at(0).get(), 0);
}

TEST_F(CppMemory, StaleAllocationDoesNotFreeMemoryOfAReusedTeamId) {
  dartx::Allocation<int> numbers;
  for (int round = 0; round < 2; ++round) {
    const dartx::Team team = all_.clone();
    numbers = dartx::Allocation<int>(team, 1);
    EXPECT_EQ(numbers.at(0).get(), 0);
  }
}

}  // namespace
}  // namespace fletch::test
