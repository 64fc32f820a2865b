// Threads simulate units, so that ThreadSanitizer can check the protocols' memory orders.

#include "dart-base/src/shm/shm_allreduce.hpp"

#include <algorithm>
#include <array>

#include "dart-base/src/shm/eager_log.hpp"
#include "test/unit/common.hpp"
#include "test/unit/shm/synthetic_node.hpp"

namespace fletch {
namespace {

constexpr const char* kDeepMachine = "package:2 numa:2 l3:2 core:2 pu:1";
constexpr std::size_t kMaxStepWords = 12;

/// Composes the maps x -> high * x + low, which does not commute.
std::uint64_t compose_affine(std::uint64_t lower, std::uint64_t upper) {
  return (lower >> 32) * (upper >> 32) << 32 | static_cast<std::uint32_t>((upper >> 32) * lower + upper);
}

void combine_affine(const void* lower, void* upper, std::size_t count, void* /*user_data*/) {
  auto* result = static_cast<std::uint64_t*>(upper);
  std::transform(static_cast<const std::uint64_t*>(lower), static_cast<const std::uint64_t*>(lower) + count, result,
                 result, compose_affine);
}

/// Runs random steps: sums, ordered reductions and broadcasts, in lines and in staging buffers, some with a mismatch.
void run_random_steps(SyntheticNode& node) {
  using Words = std::array<std::uint64_t, kMaxStepWords>;
  std::vector<Words> staging(2 * static_cast<std::size_t>(node.size()));
  run_in_threads(node.size(), [&](int me) {
    Random random(node.size());
    Random delays(me);
    for (std::uint64_t step_index = 0; step_index < 150; ++step_index) {
      const auto get_operand = [&](int unit) { return mix_hash(step_index, unit) | std::uint64_t{1} << 32; };
      const std::size_t word_count = random.draw_below(kMaxStepWords + 1);
      const std::size_t kind = random.draw_below(3);
      const int root = kind == 2 ? static_cast<int>(random.draw_below(node.size())) : -1;
      const int faulty_unit = random.draw_one_in(8) ? static_cast<int>(random.draw_below(node.size())) : -1;
      std::uint64_t expected = get_operand(std::max(root, 0));
      for (int unit = 1; root < 0 && unit < node.size(); ++unit)
        expected = kind == 0 ? expected + get_operand(unit) : compose_affine(expected, get_operand(unit));

      Words data;
      data.fill(get_operand(me));
      const AllreduceArgs args{CollectiveDescriptor(Collective::kAllreduce, me == faulty_unit ? 1 : 0),
                               data.data(),
                               data.data(),
                               8 * word_count,
                               kind == 0 ? find_reduction(DART_OP_SUM, DART_TYPE_ULONG, 1)
                                         : ReductionOp{combine_affine, nullptr, 8, 8, kind != 1},
                               root};
      auto* buffer = reinterpret_cast<std::byte*>(&staging[std::size_t{2} * me + step_index % 2]);
      node[me].lines.start_step();
      ShmAllreduce step(
          node[me].lines, node[me].topology, args,
          {reinterpret_cast<std::byte*>(staging.data()), args.bytes > ControlLine::kDataBytes ? buffer : nullptr});
      if (delays.draw_one_in(8)) std::this_thread::yield();
      spin_until([&] { return advance_on_node(step); });

      const ArgumentCheckResult& result = step.check_result();
      EXPECT_EQ(result.is_consistent(), faulty_unit < 0);
      EXPECT_TRUE(faulty_unit < 0 || (result.first.count == 1 ? result.first_unit : result.second_unit) == faulty_unit);
      for (std::size_t index = 0; index < kMaxStepWords; ++index)
        EXPECT_EQ(data[index], faulty_unit < 0 && index < word_count ? expected : get_operand(me));
    }
  });
}

TEST(ShmAllreduceThreads, Flat) {
  SyntheticNode node(kDeepMachine, 4, "compact", 1);
  ASSERT_TRUE(node[0].topology.is_flat);
  run_random_steps(node);
}

TEST(ShmAllreduceThreads, TreesInAndOutOfRankOrder) {
  for (const int node_count : {1, 2}) {
    for (const char* placement : {"compact", "0,8,4,12,1,9,2,14,5,10,3"}) {
      SyntheticNode node(kDeepMachine, 11, placement, node_count);
      ASSERT_EQ(node[0].topology.tree.preserves_order, std::string_view(placement) == "compact");
      run_random_steps(node);
    }
  }
}

TEST(EagerLogThreads, AReaderGetsAnyRangeOfWhatWasWritten) {
  constexpr std::size_t kMaxBytes = 200;
  constexpr std::size_t kCallCount = 500;
  std::vector<LogLine> log(kCallCount * LogLine::get_line_count(kMaxBytes));
  run_in_threads(2, [&](int me) {
    Random random(1);
    LogLine* lines = log.data();
    for (std::uint64_t stamp = 1; stamp <= kCallCount; ++stamp) {
      const std::vector<std::byte> data = make_random_bytes(random, random.draw_between(1, kMaxBytes));
      const std::size_t offset = random.draw_below(data.size());
      std::vector<std::byte> received(random.draw_between(1, data.size() - offset));
      if (me == 0) {
        write_log_lines(lines, stamp, data);
      } else {
        spin_until([&] { return try_read_log_lines(lines, stamp, offset, received); });
        EXPECT_TRUE(std::ranges::equal(received, std::span(data).subspan(offset, received.size())));
        EXPECT_FALSE(try_read_log_lines(lines, stamp + 1, offset, received));
      }
      lines += LogLine::get_line_count(data.size());
    }
  });
}

TEST(CallHistoryThreads, ASnapshotNeverMixesEpochs) {
  constexpr std::uint64_t kEpochCount = 3000;
  std::vector<CallHistory::Word> words(32);
  std::atomic<std::uint64_t> current_epoch{1};
  run_in_threads(2, [&](int me) {
    if (me == 0) {
      for (CallHistory history(words, 1); history.epoch() < kEpochCount; history.start_epoch()) {
        while (!history.is_full()) history.record_call(CollectiveDescriptor(Collective::kBcast, history.epoch()));
        history.record_step(CollectiveDescriptor(Collective::kBarrier, history.epoch()));
        current_epoch.store(history.epoch() + 1, std::memory_order_relaxed);
      }
    }
    CallHistory::Snapshot snapshot;
    for (std::uint64_t epoch = 0; epoch < kEpochCount; epoch = current_epoch.load(std::memory_order_relaxed)) {
      snapshot.read(words);
      for (const CollectiveDescriptor& call : snapshot.get_calls(epoch)) EXPECT_EQ(call.count, epoch);
    }
  });
}

TEST(CallHistory, FindsTheFirstCallThatDiffersInTheSameEpoch) {
  std::vector<CallHistory::Word> own_words(32);
  std::vector<CallHistory::Word> peer_words(32);
  CallHistory own(own_words, 7);
  CallHistory peer(peer_words, 7);
  for (const int count : {1, 2, 3}) own.record_call(CollectiveDescriptor(Collective::kBcast, count));
  CallHistory::Snapshot snapshot;
  const auto compare = [&] {
    snapshot.read(peer_words);
    return own.find_mismatch(own.call_count(), 5, snapshot, 4);
  };
  peer.record_call(CollectiveDescriptor(Collective::kBcast, 1));
  EXPECT_FALSE(compare());
  peer.record_step(CollectiveDescriptor(Collective::kBarrier));
  const ArgumentCheckResult mismatch = compare().value_or(ArgumentCheckResult());
  EXPECT_EQ(mismatch.first.call, Collective::kBarrier);
  EXPECT_EQ(mismatch.first_unit, 4);
  EXPECT_EQ(mismatch.second.count, 2U);
  peer.start_epoch();
  peer.record_call(CollectiveDescriptor(Collective::kReduce));
  EXPECT_FALSE(compare());
}

}  // namespace
}  // namespace fletch
