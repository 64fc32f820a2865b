// Counts the cache lines and page tables that small collectives use on large nodes, by tracing the protocol's accesses.

#include <map>
#include <optional>
#include <set>

#include "dart-base/src/shm/eager_log.hpp"
#include "test/unit/common.hpp"
#include "test/unit/shm/access_tracer.hpp"
#include "test/unit/shm/synthetic_node.hpp"

namespace fletch {
namespace {

struct CountedMachine {
  const char* description;
  int unit_count;
  const char* placement;
  int node_count;
};

class LineCounts : public testing::TestWithParam<CountedMachine> {
 protected:
  void SetUp() override {
    if (!AccessTracer::kIsSupported) GTEST_SKIP() << "tracing needs x86-64";
  }

  /// Calls `advance(unit)` for the units in turn until each has returned true, and checks the accesses.
  void expect_few_accesses(const std::function<bool(int)>& advance) {
    AccessTracer tracer(node_.memory());
    std::vector<bool> is_done(node_.size());
    for (int round = 0; std::ranges::contains(is_done, false); ++round) {
      for (int index = 0; index < node_.size(); ++index) {
        const int unit = round % 2 == 0 ? node_.size() - 1 - index : index;
        tracer.set_unit(unit);
        is_done[unit] = is_done[unit] || advance(unit);
      }
    }

    std::set<std::pair<int, std::size_t>> unit_lines;
    std::set<std::pair<int, std::size_t>> page_tables;
    std::map<std::size_t, std::set<int>> users_by_line;
    std::map<std::size_t, int> writer_by_line;
    std::set<int> numa_domains;
    for (const AccessTracer::Access& access : tracer.get_accesses()) {
      const std::size_t line = access.offset / kCacheLine;
      unit_lines.emplace(access.unit, line);
      page_tables.emplace(access.unit, access.offset >> 21);
      page_tables.emplace(access.unit, ~(access.offset >> 30));
      users_by_line[line].insert(access.unit);
      numa_domains.insert(node_.get_numa_domain(access.unit));
      EXPECT_TRUE(!access.is_store || writer_by_line.try_emplace(line, access.unit).first->second == access.unit);
    }
    // Each reader in another NUMA domain fetches the line, and the writer takes it back once.
    std::size_t transfer_count = 0;
    for (const auto& [line, writer] : writer_by_line) {
      const auto reader_count = std::ranges::count_if(
          users_by_line[line], [&](int unit) { return node_.get_numa_domain(unit) != node_.get_numa_domain(writer); });
      transfer_count += reader_count + (reader_count > 0 ? 1 : 0);
    }
    const double lines_per_unit = static_cast<double>(unit_lines.size()) / node_.size();
    std::printf("%.2f lines per unit, %zu transfers between %zu NUMA domains, %zu KiB of page tables\n", lines_per_unit,
                transfer_count, numa_domains.size(), 4 * page_tables.size());
    EXPECT_GE(lines_per_unit, 2);
    EXPECT_LE(lines_per_unit, 6);
    EXPECT_GE(transfer_count, numa_domains.size() - 1);
    EXPECT_LE(transfer_count, 4 * numa_domains.size());
    EXPECT_LE(4 * kKiB * page_tables.size(), 8 * kMiB);  // For each of the 4 kinds of record.
  }

  CallHistory make_history(int unit) {
    return {node_.get_record<CallHistory::Word>(FlagLayout::Kind::kHistory, unit), 0};
  }

  void count_allreduce(std::size_t word_count) {
    const CollectiveDescriptor descriptor(Collective::kAllreduce);
    std::vector<std::array<std::uint64_t, 4>> data(node_.size(), {1, 1, 1, 1});
    std::vector<std::optional<ShmAllreduce>> steps(node_.size());
    expect_few_accesses([&](int unit) {
      if (!steps[unit]) {
        make_history(unit).record_step(descriptor);
        node_[unit].lines.start_step();
        steps[unit].emplace(node_[unit].lines, node_[unit].topology,
                            AllreduceArgs{descriptor, data[unit].data(), data[unit].data(), 8 * word_count,
                                          find_reduction(DART_OP_SUM, DART_TYPE_ULONG, 1)},
                            ShmAllreduce::Staging{});
      }
      return advance_on_node(*steps[unit]);
    });
    for (const auto& words : data) EXPECT_EQ(words[0], word_count == 0 ? 1U : static_cast<std::uint64_t>(node_.size()));
  }

  SyntheticNode node_{GetParam().description, GetParam().unit_count, GetParam().placement, GetParam().node_count};
};

TEST_P(LineCounts, Barrier) { count_allreduce(0); }

// The 4 words are those of a collective allocation.
TEST_P(LineCounts, SmallAllreduce) { count_allreduce(4); }

TEST_P(LineCounts, SmallBroadcast) {
  const int root = node_.size() - 2;
  const auto get_log = [&](int unit) { return node_.get_record<LogLine>(FlagLayout::Kind::kEagerLog, unit).data(); };
  std::vector<std::uint64_t> values(node_.size());
  values[root] = 42;
  expect_few_accesses([&](int unit) {
    CallHistory history = make_history(unit);
    history.record_call(CollectiveDescriptor(Collective::kBcast));
    const TeamTopology& topology = node_[unit].topology;
    const std::span data = std::as_writable_bytes(std::span(&values[unit], 1));
    if (unit != root && !try_read_log_lines(get_log(topology.get_broadcast_source(root)), history.get_stamp(), 0, data))
      return false;
    if (unit == root || topology.forwards_broadcast()) write_log_lines(get_log(unit), history.get_stamp(), data);
    return true;
  });
  EXPECT_EQ(values, std::vector<std::uint64_t>(node_.size(), 42));
}

INSTANTIATE_TEST_SUITE_P(, LineCounts,
                         testing::Values(CountedMachine{"package:2 [numa] l3:1 core:28 pu:1", 56, "compact", 1},
                                         CountedMachine{"package:2 l3:1 group:2 [numa] core:14 pu:1", 56, "spread", 3},
                                         CountedMachine{"package:2 numa:4 l3:4 core:8 pu:1", 56, "spread", 1},
                                         CountedMachine{"package:2 numa:4 l3:4 core:8 pu:1", 256, "compact", 1},
                                         CountedMachine{"package:2 [numa] l3:1 core:128 pu:1", 256, "spread", 3}));

TEST(FlagLayout, RecordsAreAlignedAndDisjoint) {
  constexpr std::size_t kUnitCount = 3;
  const FlagLayout layout(kUnitCount);
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  for (const FlagLayout::Kind kind : {FlagLayout::Kind::kBlockingSlot, FlagLayout::Kind::kNonBlockingSlot,
                                      FlagLayout::Kind::kHistory, FlagLayout::Kind::kEagerLog}) {
    for (std::size_t id = 0; id < IdPool::kLimit; id += id < 600 || id > IdPool::kLimit - 200 ? 1 : 97) {
      const FlagLayout::Records records = layout.locate(kind, id);
      for (std::size_t unit = 0; unit < kUnitCount; ++unit)
        ranges.emplace_back(records.offset + unit * records.stride, records.bytes);
    }
  }
  std::ranges::sort(ranges);
  std::size_t end = 0;
  for (const auto& [offset, bytes] : ranges) {
    ASSERT_TRUE(offset >= end && offset % (2 * kCacheLine) == 0) << offset;
    end = offset + bytes;
  }
  EXPECT_LE(end, layout.size());
}

}  // namespace
}  // namespace fletch
