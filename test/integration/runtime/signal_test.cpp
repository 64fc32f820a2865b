#include <chrono>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

SUITE_FOR_EVERY_MEMORY(Signals);

TEST_P(Signals, DataIsVisibleBeforeTheSignal) {
  const ByteArray data(kByteCounts.back(), DART_TEAM_ALL, GetParam());
  const Array<uint64_t> signals(2, DART_TEAM_ALL, GetParam());
  uint64_t round = 0;
  for (const size_t size : kByteCounts) {
    for (const dart_operation_t op : {DART_OP_SUM, DART_OP_REPLACE}) {
      SCOPED_TRACE(size);
      Bytes source = make_pattern(size, ++round);
      const Bytes expected = source;
      EXPECT_OK(dartx_put_signal(data.at(get_next_rank()), source.data(), size, kByte, signals.at(get_next_rank()),
                                 op == DART_OP_SUM ? 1 : round, op));
      copy_bytes(source, 0, Bytes(size));
      EXPECT_OK(dartx_wait_until(signals.at(my_rank()), DARTX_CMP_EQ, round, DARTX_WAIT_FOREVER, nullptr));
      EXPECT_SAME(data.local().first(size), expected);
      EXPECT_OK(dartx_put_signal(data.at(get_previous_rank()), nullptr, 0, kByte, signals.at(get_previous_rank(), 1), 1,
                                 DART_OP_SUM));
      EXPECT_OK(dartx_wait_until(signals.at(my_rank(), 1), DARTX_CMP_GE, round, DARTX_WAIT_FOREVER, nullptr));
    }
  }
}

TEST_P(Signals, AddUpWithAtomicsAndArriveWithoutAFlush) {
  const Team team = make_shuffled_team();
  const Array<int> data(world_size(), team, GetParam());
  const Array<uint64_t> signal(1);
  const int target = get_team_members(team).front();
  const int me = my_rank();
  fetch_word(signal.at(target), DART_OP_SUM, 1);
  EXPECT_OK(dartx_put_signal(data.at(0, me), &me, 1, kInt, signal.at(target), 1, DART_OP_SUM));
  if (me == target) {
    EXPECT_OK(dartx_wait_until(signal.at(me), DARTX_CMP_EQ, 2 * world_size(), DARTX_WAIT_FOREVER, nullptr));
    EXPECT_EQ(data.copy(), get_all_ranks());
  }
  run_world_barrier();
}

TEST_P(Signals, CompareAsUnsignedNumbersOnAnyUnit) {
  constexpr uint64_t kStored = uint64_t{1} << 63;
  const Array<uint64_t> signal(1, DART_TEAM_ALL, GetParam());
  signal[0] = kStored;
  run_barrier();
  for (const uint64_t value : {kStored - 1, kStored, kStored + 1}) {
    const std::array holds{kStored == value, kStored != value,  (kStored > value),
                           kStored >= value, (kStored < value), kStored <= value};
    for (size_t cmp = 0; cmp < holds.size(); ++cmp) {
      uint64_t seen = 0;
      EXPECT_CODE(holds[cmp] ? DART_OK : DART_PENDING,
                  dartx_wait_until(signal.at(cmp % 2 == 0 ? my_rank() : get_next_rank()), static_cast<dartx_cmp_t>(cmp),
                                   value, 0, &seen));
      EXPECT_EQ(seen, kStored);
    }
  }
}

TEST(SignalWait, BlocksUntilTheTimeout) {
  const Array<uint64_t> signal(1);
  const auto start = std::chrono::steady_clock::now();
  EXPECT_CODE(DART_PENDING, dartx_wait_until(signal.at(my_rank()), DARTX_CMP_NE, 0, 0.02, nullptr));
  EXPECT_TRUE(std::chrono::steady_clock::now() - start >= std::chrono::milliseconds(20));
}

TEST(SignalWait, AcceptsHugeAndInfiniteTimeouts) {
  const Array<uint64_t> signal(1);
  uint64_t round = 0;
  for (const double seconds : {1e300, std::numeric_limits<double>::infinity()}) {
    sleep_ms(my_rank() == 0 ? 5 : 0);
    fetch_word(signal.at(get_next_rank()), DART_OP_SUM, 1);
    EXPECT_OK(dartx_wait_until(signal.at(my_rank()), DARTX_CMP_GE, ++round, seconds, nullptr));
  }
}

}  // namespace
}  // namespace fletch::test
