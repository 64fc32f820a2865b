#include "dart-base/src/shm/node_atomics.hpp"

#include <array>
#include <barrier>
#include <memory>
#include <thread>

#include "dart-base/src/os/membarrier.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

// Threads simulate units. Each round has a new bias, which the bulk update revokes while the others use the fast path.
TEST(NodeAtomics, BulkAndSingleUpdatesAreAtomicAtAnyAlignment) {
  constexpr std::size_t kCount = 1500;
  constexpr std::uint64_t kRounds = 100;
  constexpr int kUnits = 3;
  const Kernel& sum = kKernels[DART_TYPE_ULONG][DART_OP_SUM];
  const std::vector<std::uint64_t> ones(kCount, 1);
  const auto stripes = std::make_unique<AtomicStripes>();
  std::array<RevocableBias::EpochCounter, kUnits> epoch_counters{};
  for (const bool use_bias : {false, register_membarrier()}) {
    for (const std::size_t misalignment : {0, 3}) {
      std::vector<std::byte> memory(8 * kCount + misalignment);
      std::vector<AtomicsState> states(kRounds);
      for (std::size_t round = 0; round < kRounds; round += 2) states[round].bias.grant_bias();
      std::barrier next_round(kUnits);
      const auto get_element = [&](std::size_t index) { return &memory[misalignment + 8 * index]; };
      run_in_threads(kUnits, [&](int unit) {
        NodeAtomics atomics(*stripes, epoch_counters, unit, use_bias);
        for (AtomicsState& state : states) {
          if (unit == 0) {
            EXPECT_TRUE(atomics.accumulate(state, sum, get_element(0), reinterpret_cast<const std::byte*>(ones.data()),
                                           kCount, 8));
          }
          for (std::size_t index = 0; unit != 0 && index < kCount; ++index) {
            std::uint64_t observed = 0;
            if (unit == 1) {
              EXPECT_TRUE(atomics.fetch(state, sum, get_element(index), 8, ones.data(), &observed));
            }
            for (std::uint64_t expected = 1; unit == 2 && observed != expected;) {
              expected = observed;
              const std::uint64_t next = expected + 1;
              EXPECT_TRUE(atomics.compare_and_swap(state, get_element(index), 8, &next, &expected, &observed));
            }
          }
          next_round.arrive_and_wait();
        }
      });
      for (std::size_t index = 0; index < kCount; ++index) {
        std::uint64_t total = 0;
        stripes->read(get_element(index), 8, &total);
        ASSERT_EQ(total, kUnits * kRounds) << index;
      }
    }
  }
}

// Only the revocation of a granted bias calls membarrier.
TEST(NodeAtomics, OnlyManySingleUpdatesBeforeAnyBulkUpdateGrantTheBias) {
  if (!register_membarrier()) GTEST_SKIP() << "membarrier is unavailable";
  const auto stripes = std::make_unique<AtomicStripes>();
  std::array<RevocableBias::EpochCounter, 1> epoch_counters{};
  NodeAtomics atomics(*stripes, epoch_counters, 0, true);
  std::array<std::uint64_t, 2> words{};
  const auto is_biased_after = [&](AtomicsState& state, std::uint32_t update_count, std::size_t element_count) {
    const std::array<std::uint64_t, 2> ones{1, 1};
    for (std::uint32_t update = 0; update < update_count; ++update) {
      EXPECT_TRUE(atomics.accumulate(state, kKernels[DART_TYPE_ULONG][DART_OP_SUM],
                                     reinterpret_cast<std::byte*>(words.data()),
                                     reinterpret_cast<const std::byte*>(ones.data()), element_count, 8));
    }
    return state.bias.try_fast_path(epoch_counters[0], [] {});
  };
  AtomicsState single_first;
  EXPECT_FALSE(is_biased_after(single_first, NodeAtomics::kUpdatesBeforeBias - 1, 1));
  EXPECT_TRUE(is_biased_after(single_first, 1, 1));
  EXPECT_FALSE(is_biased_after(single_first, 1, 2));
  AtomicsState bulk_first;
  EXPECT_FALSE(is_biased_after(bulk_first, 1, 2));
  EXPECT_FALSE(is_biased_after(bulk_first, 2 * NodeAtomics::kUpdatesBeforeBias, 1));
}

TEST(NodeAtomics, NoUpdateRunsAfterDisable) {
  constexpr std::size_t kCount = 8192;
  const auto stripes = std::make_unique<AtomicStripes>();
  std::array<RevocableBias::EpochCounter, 3> epoch_counters{};
  const std::vector<std::uint64_t> ones(kCount, 1);
  const bool use_bias = register_membarrier();
  for (int round = 0; round < 20; ++round) {
    AtomicsState state;
    state.bias.grant_bias();
    std::vector<std::uint64_t> words(kCount);
    std::vector<std::uint64_t> snapshot;
    std::atomic<std::uint64_t> update_count = 0;
    run_in_threads(3, [&](int unit) {
      NodeAtomics atomics(*stripes, epoch_counters, unit, use_bias);
      if (unit == 0) {
        spin_until([&] { return update_count.load(std::memory_order_relaxed) > 10; });
        atomics.disable(state);
        snapshot = words;
        return;
      }
      while (atomics.accumulate(
          state, kKernels[DART_TYPE_ULONG][DART_OP_SUM], reinterpret_cast<std::byte*>(words.data()),
          reinterpret_cast<const std::byte*>(ones.data()), unit == 1 && round % 2 == 0 ? kCount : 1, 8)) {
        update_count.fetch_add(1, std::memory_order_relaxed);
      }
    });
    ASSERT_EQ(snapshot, words);
    ASSERT_EQ(words[0], update_count);
  }
}

// A caller that is sent to MPI takes no stripe lock, so it must not overlap a bulk update that is still running.
TEST(NodeAtomics, NoCallerIsSentToMpiDuringABulkUpdate) {
  constexpr std::size_t kCount = 2048;
  struct Progress {
    AtomicsState state;
    std::atomic<bool> is_running = false;
    std::size_t updated_count = 0;
  } progress;
  const Kernel slow_kernel{[](const void*, void*, std::size_t count, void* data) {
    Progress& shared = *static_cast<Progress*>(data);
    shared.is_running = true;
    spin_until([&] { return shared.state.is_disabled.load(); });
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    shared.updated_count += count;
  }};
  const auto stripes = std::make_unique<AtomicStripes>();
  std::array<RevocableBias::EpochCounter, 3> epoch_counters{};
  std::vector<std::byte> memory(8 * kCount);
  run_in_threads(3, [&](int unit) {
    NodeAtomics atomics(*stripes, epoch_counters, unit, false);
    if (unit == 0) {
      EXPECT_TRUE(atomics.accumulate_blocks(progress.state, slow_kernel, memory.data(), memory.data(),
                                            {1, memory.size(), 0, 0}, 8, &progress));
    } else if (unit == 1) {
      spin_until([&] { return progress.is_running.load(); });
      atomics.disable(progress.state);
    } else {
      spin_until([&] { return progress.state.is_disabled.load(); });
      EXPECT_FALSE(atomics.update_one(progress.state, &memory[8 * (kCount - 1)], 8, [] {}));
      EXPECT_EQ(progress.updated_count, kCount);
    }
  });
}

TEST(NodeAtomics, BlocksWithAnyStrideMatchAPlainLoop) {
  const auto stripes = std::make_unique<AtomicStripes>();
  for_each_seed(200, [&](Random& random) {
    const std::size_t size = 8 * random.draw_between(1, random.draw_one_in(2) ? 3 : 1500);
    const UniformBlocks blocks{random.draw_below(40), size, random.draw_below(2 * size),
                               size + random.draw_below(size * 2)};
    const std::size_t misalignment = random.draw_below(5000);
    const std::vector<std::byte> values = make_random_bytes(random, blocks.count * blocks.source_stride + size);
    std::vector<std::byte> actual = make_random_bytes(random, misalignment + blocks.count * blocks.target_stride + 1);
    std::vector<std::byte> expected = actual;
    const Kernel& sum = kKernels[DART_TYPE_ULONG][DART_OP_SUM];
    stripes->accumulate(sum, &actual[misalignment], values.data(), blocks, 8, nullptr, false);
    for (std::size_t block = 0; block < blocks.count; ++block) {
      sum.combine(&values[block * blocks.source_stride], &expected[misalignment + block * blocks.target_stride],
                  size / 8, nullptr);
    }
    ASSERT_TRUE(actual == expected);
  });
}

TEST(NodeAtomics, AReadComesAfterAnUpdateThatHasBegun) {
  const auto stripes = std::make_unique<AtomicStripes>();
  std::uint64_t word = 0;
  std::atomic<bool> begun = false;
  run_in_threads(2, [&](int unit) {
    if (unit == 0) {
      const std::scoped_lock guard(stripes->get_lock(&word));
      begun.store(true, std::memory_order_relaxed);
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      word = 1;
      return;
    }
    spin_until([&] { return begun.load(std::memory_order_relaxed); });
    std::uint64_t observed = 0;
    stripes->read(reinterpret_cast<const std::byte*>(&word), sizeof word, &observed);
    EXPECT_EQ(observed, 1U);
  });
}

}  // namespace
}  // namespace fletch
