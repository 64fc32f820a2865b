#include "dart-mpi/src/memory/heap.hpp"

#include <dash/dart/if/dartx.h>
#include <sys/mman.h>

#include <cstring>
#include <memory>

#include "test/support/residency.hpp"
#include "test/unit/common.hpp"
#include "test/unit/mock_file_tree.hpp"

namespace fletch {
namespace {

/// A unit with two heaps, whose retained pages are bounded by 8 MiB plus a block of at most 8 MiB.
class TestUnit {
 public:
  static constexpr std::size_t kCapacity = 256 * kMiB;
  static constexpr std::size_t kLimit = 64 * kMiB;

  explicit TestUnit(bool can_pin_pages, const MemoryEnvironment& environment = {.limit = {kLimit, "test limit"}})
      : quota(*shared_, environment) {
    if (can_pin_pages) quota.record_pinning();
    quota.record_peer_access();
    heap.set_sibling(&sibling);
  }

  [[nodiscard]] std::size_t count_resident_bytes() const { return test::count_resident_bytes(heap.data(), kCapacity); }

 private:
  struct Unmap {
    void operator()(std::byte* address) const { munmap(address, 2 * kCapacity); }
  };
  std::unique_ptr<MemoryQuota::SharedState> shared_ = std::make_unique<MemoryQuota::SharedState>();
  std::unique_ptr<std::byte, Unmap> mapping_{static_cast<std::byte*>(
      mmap(nullptr, 2 * kCapacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))};

 public:
  MemoryQuota quota;
  Heap heap{{mapping_.get(), kCapacity}, "test capacity", quota};
  Heap sibling{{mapping_.get() + kCapacity, kCapacity}, "test capacity", quota};
};

Heap::Allocation allocate_filled(Heap& heap, const Heap::Request& request) {
  Heap::Allocation block = heap.allocate(request);
  std::memset(block.data(), 1, block.size());
  return block;
}

bool is_filled_with(const Heap::Allocation& block, std::byte value) {
  return *block.data() == value && std::memcmp(block.data(), block.data() + 1, block.size() - 1) == 0;
}

void expect_out_of_memory(const std::function<void()>& body, std::string_view limit_name) {
  const Error error = capture_error(body);
  EXPECT_EQ(error.code(), DART_ERR_NOMEM);
  EXPECT_TRUE(std::string_view(error.what()).contains(limit_name)) << error.what();
}

TEST(Heap, RandomBlocksAreZeroedKeepTheirContentsAndAreCountedWhileResident) {
  for_each_seed(4, [](Random& random) {
    const bool can_pin_pages = random.draw_one_in(2);
    TestUnit unit(can_pin_pages, {.limit = {2 * TestUnit::kLimit, "test limit"}});
    Heap::Arena arena(unit.heap, {.size = 12 * kMiB});
    std::vector<std::pair<Heap::Allocation, std::byte>> blocks;
    std::size_t resident_bytes = 0;
    for (int step = 0; step < 300; ++step) {
      if (blocks.size() > random.draw_below(30)) {
        std::swap(random.draw_element(blocks), blocks.back());
        ASSERT_TRUE(is_filled_with(blocks.back().first, blocks.back().second));
        blocks.pop_back();
      } else {
        Heap::Request request{.size = random.draw_below(std::size_t{10} << random.draw_below(21)), .is_zeroed = true};
        std::optional<Heap::Allocation> block = random.draw_one_in(3) ? arena.try_allocate(request) : std::nullopt;
        if (random.draw_one_in(8)) request.placement = DARTX_NUMA_INTERLEAVED;
        if (!block) block = unit.heap.allocate(request);
        ASSERT_TRUE(is_filled_with(*block, std::byte{0}));
        std::memset(block->data(), step % 255 + 1, block->size());
        blocks.emplace_back(std::move(*block), static_cast<std::byte>(step % 255 + 1));
      }
      if (step % 30 != 0) continue;
      const std::size_t previous_bytes = std::exchange(resident_bytes, unit.count_resident_bytes());
      ASSERT_TRUE(!can_pin_pages || resident_bytes >= previous_bytes);
      ASSERT_LE(resident_bytes, unit.quota.get_charged_bytes());
      ASSERT_LE(unit.quota.get_charged_bytes(), resident_bytes + kMiB);
    }
  });
}

TEST(Heap, PagesThatMpiMayHavePinnedAreReusedAndStayCharged) {
  constexpr std::size_t kSize = 40 * kMiB;
  TestUnit unit(true);
  allocate_filled(unit.heap, {.size = kSize});
  EXPECT_EQ(unit.count_resident_bytes(), kSize);
  expect_out_of_memory([&] { unit.sibling.allocate({.size = kSize}); }, "test limit");
  const Heap::Allocation block = unit.heap.allocate({.size = kSize, .is_zeroed = true});
  EXPECT_EQ(unit.count_resident_bytes(), kSize);
  EXPECT_TRUE(is_filled_with(block, std::byte{0}));
}

TEST(Heap, APinnedRangeIsChargedOnce) {
  for (const bool can_pin_pages : {false, true}) {
    TestUnit unit(can_pin_pages);
    unit.heap.commit_for_pinning(0, 40 * kMiB);
    EXPECT_EQ(unit.quota.get_charged_bytes() / kMiB, can_pin_pages ? 40U : 0U);
    const Heap::Allocation block = unit.heap.allocate({.size = 50 * kMiB, .is_zeroed = true});
    EXPECT_EQ(unit.quota.get_charged_bytes() / kMiB, 50U);
    EXPECT_EQ(unit.count_resident_bytes(), 0U);
    const Error error = capture_error([&] { unit.heap.commit_for_pinning(0, 70 * kMiB); });
    EXPECT_EQ(error.code(), can_pin_pages ? DART_ERR_NOMEM : DART_OK);
  }
}

TEST(Heap, PinnedPagesAreReusedOnlyForTheirPlacement) {
  TestUnit unit(true);
  const Heap::Request plain{.size = kMiB};
  const Heap::Request interleaved{.size = kMiB, .placement = DARTX_NUMA_INTERLEAVED};
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(allocate_filled(unit.heap, plain).offset(), 0U);
    EXPECT_EQ(allocate_filled(unit.heap, interleaved).offset(), kMiB);
  }
  EXPECT_EQ(unit.heap.allocate({.size = 2 * kMiB}).offset(), 2 * kMiB);
}

TEST(Heap, RetainsTheMostRecentlyFreedPages) {
  TestUnit unit(false);
  std::vector<Heap::Allocation> blocks(100);
  for (Heap::Allocation& block : blocks) block = allocate_filled(unit.heap, {.size = 500000});
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    blocks[index] = {};
    EXPECT_EQ(unit.heap.data()[index * 500032 / 4096 * 4096], std::byte{1}) << index;
  }
  EXPECT_LE(unit.count_resident_bytes(), 9 * kMiB);
  EXPECT_GE(unit.count_resident_bytes(), PageTracker::kMinRetainedBytes);
}

TEST(Heap, RetainedPagesOfBothHeapsYieldToAnAllocation) {
  TestUnit unit(false);
  allocate_filled(unit.sibling, {.size = 8 * kMiB});
  EXPECT_GE(unit.quota.get_charged_bytes(), 8 * kMiB);
  EXPECT_EQ(capture_error([&] { unit.heap.allocate({.size = TestUnit::kLimit - 6 * kMiB}); }).code(), DART_OK);
}

TEST(Heap, AnErrorNamesTheLimitOfTheAddressRange) {
  TestUnit unit(false, {.limit = {2 * TestUnit::kCapacity, "test limit"}});
  expect_out_of_memory([&] { unit.heap.allocate({.size = TestUnit::kCapacity + 1}); }, "test capacity");
}

TEST(Heap, StrictOvercommitRefusesWhatCannotBeCommittedAndCommitsTheRest) {
  const MockFileTree tree;
  tree.write_file("/proc/meminfo", "CommitLimit:    102400 kB\nCommitted_AS:    81920 kB");
  TestUnit unit(false, {.limit = {TestUnit::kLimit, "test limit"}, .is_overcommit_strict = true, .root = tree.root()});
  expect_out_of_memory([&] { unit.heap.allocate({.size = 21 * kMiB}); }, "vm.overcommit_memory=2");
  EXPECT_LE(unit.quota.get_charged_bytes(), kMiB);
  const Heap::Allocation block = unit.heap.allocate({.size = 20 * kMiB});
  EXPECT_EQ(unit.count_resident_bytes(), 20 * kMiB);
}

TEST(Heap, AUnitConfinedToNumaNodesIsLimitedByTheirFreeMemory) {
  const MockFileTree tree;
  tree.write_file("/sys/devices/system/node/node1/meminfo", "Node 1 MemTotal: 65536 kB\nNode 1 MemFree: 32768 kB");
  TestUnit unit(false, {.limit = {TestUnit::kLimit, "test limit"}, .confining_numa_nodes = {1}, .root = tree.root()});
  for (int round = 0; round < 2; ++round) {
    const Heap::Allocation block = unit.heap.allocate({.size = 20 * kMiB});
    expect_out_of_memory([&] { unit.sibling.allocate({.size = 20 * kMiB}); }, "cpuset.mems");
  }
}

}  // namespace
}  // namespace fletch
