// The protocols of large collectives: against a sequential model under random schedules, with threads as units so that
// ThreadSanitizer can check the memory orders, and their counts at 56 and 256 units.

#include <set>

#include "dart-base/src/shm/fragment_reduction.hpp"
#include "dart-base/src/shm/fragment_scan.hpp"
#include "test/unit/shm/workspace_node.hpp"

namespace fletch {
namespace {

using ByteView = std::span<const std::byte>;
using Buffers = std::vector<std::span<std::byte>>;

/// `bytes` of test data at a random offset. Every word is odd, so that it affects the result of `compose_affine_maps`.
ByteView draw_test_data(Random& random, std::size_t bytes) {
  static const std::vector<std::uint64_t> words = [] {
    Random generator(1);
    std::vector<std::uint64_t> drawn(kMiB / 2);
    for (std::uint64_t& word : drawn) word = generator.draw_bits() | 1;
    return drawn;
  }();
  const ByteView all = std::as_bytes(std::span(words));
  return all.subspan(round_down(random.draw_below(all.size() - bytes), 8), bytes);
}

void expect_equal_and_overwrite(std::span<std::byte> actual, ByteView expected, int unit) {
  if (expected.empty()) return;
  EXPECT_EQ(std::memcmp(actual.data(), expected.data(), expected.size()), 0)
      << "unit " << unit << ", " << expected.size() << " bytes";
  std::memset(actual.data(), 0, actual.size());
}

/// Selects whether each buffer of a collective is in shared memory.
enum class BufferPlacement : std::uint8_t { kPrivate, kShared, kMixed };

std::span<std::byte> draw_buffer(WorkspaceNode& node, Random& random, BufferPlacement placement, ByteView contents) {
  return node.make_buffer(
      contents, placement == BufferPlacement::kMixed ? random.draw_one_in(2) : placement == BufferPlacement::kShared);
}

struct TestBlocks final : BlockMap {
  [[nodiscard]] ByteView get_send_block(int receiver) const override { return sent[receiver]; }
  [[nodiscard]] std::span<std::byte> get_receive_block(int sender) const override { return received[sender]; }

  Buffers sent;
  Buffers received;
  std::vector<ByteView> expected;
};

using BlockSize = std::function<std::size_t(int sender, int receiver)>;

/// An allgather if `options` is empty. Its `get_size` must not depend on the receiver.
TestCollective make_data_movement(WorkspaceNode& node, Random& random, BufferPlacement placement,
                                  const BlockSize& get_size, std::optional<FragmentExchange::Options> options) {
  const int size = node.size();
  const auto all = std::make_shared<std::vector<TestBlocks>>(size);
  for (TestBlocks& blocks : *all) {
    blocks.sent.resize(size);
    blocks.received.resize(size);
    blocks.expected.resize(size);
  }
  for (int sender = 0; sender < size; ++sender) {
    ByteView data;
    for (int receiver = 0; receiver < size; ++receiver) {
      if (options || receiver == 0) {
        data = draw_test_data(random, get_size(sender, receiver));
        if (!data.empty()) (*all)[sender].sent[receiver] = draw_buffer(node, random, placement, data);
      }
      if (sender == receiver || data.empty()) continue;
      (*all)[receiver].expected[sender] = data;
      (*all)[receiver].received[sender] = draw_buffer(node, random, placement, draw_test_data(random, data.size()));
    }
  }
  for (int unit = 0; options && options->is_in_place && unit < size; ++unit) (*all)[unit].received = (*all)[unit].sent;
  const auto start = [=](Workspace& workspace) {
    const TestBlocks& blocks = (*all)[workspace.my_index()];
    return options ? ProtocolHandle::create<FragmentExchange>(workspace, blocks, *options)
                   : ProtocolHandle::create<StreamAllgather>(workspace, blocks, blocks.sent[0]);
  };
  const auto verify = [=](int unit) {
    const TestBlocks& blocks = (*all)[unit];
    for (int peer = 0; peer < size; ++peer) {
      expect_equal_and_overwrite(blocks.received[peer], blocks.expected[peer], unit);
      if (!blocks.sent[peer].empty()) std::memset(blocks.sent[peer].data(), 0, blocks.sent[peer].size());
    }
  };
  return {FragmentExchange::get_workspace_bytes(size), start, verify};
}

TestCollective make_stream_broadcast(WorkspaceNode& node, Random& random, BufferPlacement placement, std::size_t bytes,
                                     int root) {
  const ByteView data = draw_test_data(random, bytes);
  Buffers buffers;
  for (int unit = 0; unit < node.size(); ++unit) {
    buffers.push_back(draw_buffer(node, random, placement, unit == root ? data : draw_test_data(random, bytes)));
  }
  const auto start = [=](Workspace& workspace) -> ProtocolHandle {
    if (workspace.my_index() == root) return ProtocolHandle::create<StreamWriter>(workspace, buffers[root]);
    const auto reader = std::make_shared<StreamReader>(workspace, root);
    reader->set_destination(buffers[workspace.my_index()]);
    return {[=] { return reader->advance(); }, [=] { return reader->is_done(); }};
  };
  return {.start = start, .verify = [=](int unit) { expect_equal_and_overwrite(buffers[unit], data, unit); }};
}

void add_test_words(const void* lower, void* upper, std::size_t count, void* /*unused*/) {
  const auto* left = static_cast<const std::uint64_t*>(lower);
  auto* right = static_cast<std::uint64_t*>(upper);
  for (std::size_t index = 0; index < count; ++index) right[index] += left[index];
}

/// Associative but not commutative: a word is the map x -> low half * x + high half.
void compose_affine_maps(const void* lower, void* upper, std::size_t count, void* /*unused*/) {
  const auto* left = static_cast<const std::uint64_t*>(lower);
  auto* right = static_cast<std::uint64_t*>(upper);
  for (std::size_t index = 0; index < count; ++index) {
    const std::uint64_t factor = left[index] & UINT32_MAX;
    const std::uint64_t summand = factor * (right[index] >> 32) + (left[index] >> 32);
    right[index] = summand << 32 | (factor * right[index] & UINT32_MAX);
  }
}

ReductionOp make_test_operation(bool commutes, std::size_t granularity_bytes = 8) {
  return {commutes ? add_test_words : compose_affine_maps, nullptr, 8, granularity_bytes, commutes};
}

enum class ReductionKind : std::uint8_t { kAllreduce, kReduce, kScan, kExscan };

/// The model uses `make_test_operation(combine.commutes)`, so `combine` may wrap that to count its calls.
TestCollective make_test_reduction(WorkspaceNode& node, Random& random, BufferPlacement placement, ReductionKind kind,
                                   std::size_t bytes, ReductionOp combine) {
  const int size = node.size();
  const bool is_scan = kind == ReductionKind::kScan || kind == ReductionKind::kExscan;
  const int root = static_cast<int>(random.draw_below(size));
  Buffers inputs;
  Buffers outputs;
  Buffers prefixes;
  for (int unit = 0; unit < size; ++unit) {
    const ByteView data = draw_test_data(random, bytes);
    inputs.push_back(draw_buffer(node, random, placement, data));
    const bool has_output = kind == ReductionKind::kReduce ? unit == root : kind != ReductionKind::kExscan || unit != 0;
    outputs.push_back(has_output ? inputs.back() : std::span<std::byte>());
    if (has_output && !random.draw_one_in(3))
      outputs.back() = draw_buffer(node, random, placement, draw_test_data(random, bytes));
    prefixes.push_back(node.make_buffer(data, false));
    if (unit > 0) make_test_operation(combine.commutes)(prefixes[unit - 1].data(), prefixes[unit].data(), bytes);
  }
  const FragmentLayout layout(bytes, combine.granularity_bytes, size);
  const auto start = [=](Workspace& workspace) {
    const std::byte* in = inputs[workspace.my_index()].data();
    std::byte* out = outputs[workspace.my_index()].data();
    if (is_scan) {
      return ProtocolHandle::create<FragmentScan>(
          workspace, layout, FragmentScan::Arguments{in, out, combine, kind == ReductionKind::kScan});
    }
    return ProtocolHandle::create<FragmentReduction>(workspace, layout,
                                                     FragmentReduction::Arguments{in, out, combine, true});
  };
  const auto verify = [=](int unit) {
    const int last_unit = is_scan ? unit - (kind == ReductionKind::kExscan ? 1 : 0) : size - 1;
    if (!outputs[unit].empty()) expect_equal_and_overwrite(outputs[unit], prefixes[last_unit], unit);
    std::memset(inputs[unit].data(), 0, bytes);
  };
  return {layout.get_workspace_bytes(), start, verify};
}

std::size_t draw_block_size(Random& random, std::size_t max_bytes) {
  return 1 + random.draw_below(std::max<std::size_t>(max_bytes >> 3 * random.draw_below(3), 1));
}

/// A random collective in which a member sends or receives up to about `max_bytes`.
TestCollective draw_test_collective(WorkspaceNode& node, Random& random, std::size_t max_bytes) {
  const auto placement = static_cast<BufferPlacement>(random.draw_below(3));
  const int root = static_cast<int>(random.draw_below(node.size()));
  const std::size_t bytes = draw_block_size(random, max_bytes);
  const auto draw_sparse_size = [&](int, int) {
    return random.draw_below(node.size()) < 2 ? draw_block_size(random, max_bytes) : random.draw_below(2) * 100;
  };
  switch (const std::size_t choice = random.draw_below(9)) {
    case 4:
      return make_stream_broadcast(node, random, placement, bytes, root);
    case 5:
      return make_data_movement(node, random, placement, draw_sparse_size, std::nullopt);
    case 6:
      return make_data_movement(node, random, placement, draw_sparse_size, FragmentExchange::Options{});
    case 7:
      return make_data_movement(
          node, random, placement, [&](int, int receiver) { return receiver == root ? bytes : 0; },
          FragmentExchange::Options{.uniform_bytes = bytes, .prefers_push = true});
    case 8: {
      const std::size_t block = divide_up(2 * bytes, node.size());
      return make_data_movement(
          node, random, placement, [&](int, int) { return block; },
          FragmentExchange::Options{.uniform_bytes = block, .is_in_place = random.draw_one_in(2)});
    }
    default: {
      const std::array granularities{std::size_t{8}, std::size_t{24}, round_up(max_bytes / 6, 8)};
      const std::size_t granularity = random.draw_element(granularities);
      return make_test_reduction(node, random, placement, static_cast<ReductionKind>(choice),
                                 divide_up(bytes, granularity) * granularity,
                                 make_test_operation(random.draw_one_in(2), granularity));
    }
  }
}

TEST(FragmentProtocols, MatchTheModelUnderRandomSchedules) {
  for_each_seed(36, [](Random& random) {
    constexpr std::array kUnitCounts{1, 2, 2, 3, 3, 5, 8, 9, 12, 17};
    WorkspaceNode node(random.draw_element(kUnitCounts));
    for (int round = 0; round < 8; ++round)
      node.run_interleaved(draw_test_collective(node, random, 700 * kKiB), random);
  });
}

TEST(FragmentProtocols, MatchTheModelWithThreadsAsUnits) {
  Random random(1);
  for (const auto [unit_count, collective_count, max_bytes] :
       {std::array{2, 40, 700'000}, {3, 30, 700'000}, {10, 15, 400'000}, {56, 8, 40'000}, {256, 4, 10'000}}) {
    WorkspaceNode node(unit_count);
    std::vector<TestCollective> collectives(collective_count);
    std::ranges::generate(collectives, [&] { return draw_test_collective(node, random, max_bytes); });
    node.run_threaded(collectives);
  }
}

/// Counts the calls of a reduction operation.
struct OperationCounts {
  OperationCounts(int unit_count, bool is_commutative) : bytes_by_unit(unit_count), commutes(is_commutative) {}

  ReductionOp make_operation() {
    const auto count_and_combine = [](const void* lower, void* upper, std::size_t count, void* self) {
      auto& counts = *static_cast<OperationCounts*>(self);
      counts.bytes_by_unit[WorkspaceNode::current_unit] += 8 * count;
      counts.min_bytes = std::min(counts.min_bytes, 8 * count);
      counts.accumulators.insert(static_cast<const std::byte*>(upper));
      make_test_operation(counts.commutes)(lower, upper, 8 * count);
    };
    return {count_and_combine, this, 8, 8, commutes};
  }

  std::vector<std::size_t> bytes_by_unit;
  bool commutes;
  std::size_t min_bytes = SIZE_MAX;
  std::set<const std::byte*> accumulators;
};

using FragmentCounts = testing::TestWithParam<int>;
INSTANTIATE_TEST_SUITE_P(, FragmentCounts, testing::Values(56, 256), testing::PrintToStringParamName());

TEST_P(FragmentCounts, AllreduceSpreadsWorkAndBuffersInFragmentsOf4KiB) {
  constexpr std::size_t kBytes = 288 * kKiB;
  for (const bool commutes : {true, false}) {
    Random random(1);
    WorkspaceNode node(GetParam());
    OperationCounts counts(node.size(), commutes);
    TestCollective collective = make_test_reduction(node, random, BufferPlacement::kPrivate, ReductionKind::kAllreduce,
                                                    kBytes, counts.make_operation());
    std::vector<const std::byte*> rings;
    collective.start = [&, start = collective.start](Workspace& workspace) {
      rings.push_back(workspace.own().data());
      return start(workspace);
    };
    node.run_interleaved(collective, random);
    EXPECT_GE(counts.min_bytes, 4 * kKiB);
    EXPECT_LE(std::ranges::max(counts.bytes_by_unit), kBytes * 5 / 4);
    for (const std::byte* ring : rings) {
      const auto hosted_count = std::distance(counts.accumulators.lower_bound(ring),
                                              counts.accumulators.lower_bound(ring + Workspace::kRingBytes));
      EXPECT_GE(hosted_count, 1);
      EXPECT_LE(static_cast<std::size_t>(hosted_count), 2 * counts.accumulators.size() / rings.size());
    }
  }
}

TEST_P(FragmentCounts, AllreduceHasNoBarrierBetweenFragments) {
  Random random(1);
  WorkspaceNode node(GetParam());
  OperationCounts counts(node.size(), true);
  const TestCollective collective = make_test_reduction(node, random, BufferPlacement::kPrivate,
                                                        ReductionKind::kAllreduce, 160 * kKiB, counts.make_operation());
  // Unit 0 reduces its share of 32 fragments before the last unit has taken any step.
  node.run_interleaved(collective, random, node.size() - 1, [&] { EXPECT_GE(counts.bytes_by_unit[0], 112 * kKiB); });
}

TEST_P(FragmentCounts, AStreamHasFragmentsOf4KiBAndRunsAheadOfAStalledReader) {
  for (const std::size_t bytes : {8 * kKiB, 320 * kKiB}) {
    Random random(1);
    WorkspaceNode node(GetParam());
    TestCollective collective = make_stream_broadcast(node, random, BufferPlacement::kPrivate, bytes, 0);
    std::size_t produced = 0;
    collective.start = [&, start = collective.start](Workspace& workspace) {
      ProtocolHandle protocol = start(workspace);
      if (workspace.my_index() != 0) return protocol;
      protocol.advance = [&, advance = protocol.advance] {
        if (!advance()) return false;
        EXPECT_GE(workspace.own().produced - produced, 4 * kKiB);
        produced = workspace.own().produced;
        return true;
      };
      return protocol;
    };
    node.run_interleaved(collective, random, 1, [&] { EXPECT_EQ(produced, std::min(bytes, Workspace::kRingBytes)); });
  }
}

TEST_P(FragmentCounts, ScanNeedsLinearWorkAndMemory) {
  constexpr std::size_t kBytes = 288 * kKiB;
  Random random(1);
  WorkspaceNode node(GetParam());
  OperationCounts counts(node.size(), false);
  node.run_interleaved(make_test_reduction(node, random, BufferPlacement::kPrivate, ReductionKind::kScan, kBytes,
                                           counts.make_operation()),
                       random);
  EXPECT_GE(counts.min_bytes, 4 * kKiB);
  EXPECT_LE(std::ranges::max(counts.bytes_by_unit), 3 * kBytes);
  EXPECT_LE(node.get_shared_bytes(), node.size() * 2 * kMiB);
}

TEST_P(FragmentCounts, OneLargePairOfAnAlltoallvUsesFullFragmentsAndDelaysNoOtherUnit) {
  Random random(1);
  WorkspaceNode node(GetParam());
  const auto get_size = [](int sender, int receiver) { return sender == 3 && receiver == 7 ? 2 * kMiB : 8; };
  TestCollective collective =
      make_data_movement(node, random, BufferPlacement::kPrivate, get_size, FragmentExchange::Options{});
  int done_count = 0;
  std::size_t sender_step_count = 0;
  collective.verify = [&, verify = collective.verify](int unit) {
    ++done_count;
    verify(unit);
  };
  collective.start = [&, start = collective.start](Workspace& workspace) {
    ProtocolHandle protocol = start(workspace);
    if (workspace.my_index() != 3) return protocol;
    protocol.advance = [&, advance = protocol.advance] { return advance() && ++sender_step_count != 0; };
    return protocol;
  };
  node.run_interleaved(collective, random, 7, [&] { EXPECT_EQ(done_count, node.size() - 2); });
  EXPECT_LE(sender_step_count, 2 * kMiB / Workspace::kMaxFragmentBytes + 2);
}

TEST(FragmentProtocols, BuffersInSharedMemoryAreNotStaged) {
  constexpr std::size_t kBytes = 100 * kKiB;
  Random random(1);
  WorkspaceNode node(3);
  const auto get_size = [](int, int) { return kBytes; };
  for (TestCollective collective :
       {make_stream_broadcast(node, random, BufferPlacement::kShared, kBytes, 1),
        make_data_movement(node, random, BufferPlacement::kShared, get_size, std::nullopt),
        make_data_movement(node, random, BufferPlacement::kShared, get_size, FragmentExchange::Options{}),
        make_test_reduction(node, random, BufferPlacement::kShared, ReductionKind::kAllreduce, kBytes,
                            make_test_operation(true))}) {
    std::vector<ByteView> rings;
    collective.start = [&, start = collective.start](Workspace& workspace) {
      rings.emplace_back(workspace.own().data(), Workspace::kRingBytes);
      return start(workspace);
    };
    node.run_interleaved(collective, random);
    for (const ByteView ring : rings) EXPECT_TRUE(std::ranges::equal(ring, std::vector<std::byte>(ring.size())));
  }
}

}  // namespace
}  // namespace fletch
