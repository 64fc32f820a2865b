#include "dart-base/src/datatype/batch.hpp"

#include <cstring>

#include "dart-base/src/datatype/datatype.hpp"
#include "dart-base/src/datatype/kernels.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

constexpr std::uint64_t kBatchBase = 0x7fff'ffff'ff00;  // Adding an offset carries into the high bits.

/// Calls `visit(offset, data, size)` for each remote block of a coalesced batch, in the order of sending.
void for_each_block(Batch& batch, const std::function<void(std::size_t, std::byte*, std::size_t)>& visit) {
  for (Batch::Message& message : batch.coalesce_operations()) {
    std::uint64_t previous_end = 0;
    std::size_t data_offset = 0;
    for (std::size_t block = 0; block < message.sizes.size(); ++block) {
      ASSERT_GE(message.addresses[block], previous_end) << "MPI forbids a location twice in one transfer";
      visit(message.addresses[block] - kBatchBase, &message.data[data_offset], message.sizes[block]);
      previous_end = message.addresses[block] + message.sizes[block];
      data_offset += message.sizes[block];
    }
    EXPECT_EQ(data_offset, message.data.size());
  }
}

/// Offsets and sizes in whole elements within `memory_size` bytes. A small `memory_size` makes them overlap.
std::vector<std::pair<std::size_t, std::size_t>> draw_accesses(Random& random, std::size_t memory_size,
                                                               std::size_t element_bytes) {
  const std::size_t max_elements = random.draw_one_in(2) ? 1 : 4;
  std::vector<std::pair<std::size_t, std::size_t>> accesses(random.draw_between(1, 100));
  for (auto& [offset, size] : accesses) {
    size = element_bytes * random.draw_between(1, max_elements);
    offset = element_bytes * random.draw_below((memory_size - size) / element_bytes + 1);
  }
  return accesses;
}

TEST(Batch, WritesHaveTheEffectOfProgramOrder) {
  using Kind = Batch::Kind;
  const std::array<Batch::Key, 7> keys{{{Kind::kPut, DART_TYPE_BYTE, DART_OP_REPLACE},
                                        {Kind::kAccumulate, DART_TYPE_INT, DART_OP_REPLACE},
                                        {Kind::kAccumulate, DART_TYPE_SHORT, DART_OP_SUM},
                                        {Kind::kAccumulate, DART_TYPE_LONG, DART_OP_MIN},
                                        {Kind::kAccumulate, DART_TYPE_BYTE, DART_OP_LXOR},
                                        {Kind::kAccumulate, DART_TYPE_ULONG, DART_OP_PROD},
                                        {Kind::kAccumulate, DART_TYPE_FLOAT, DART_OP_SUM}}};
  for_each_seed(400, [&](Random& random) {
    const Batch::Key key = random.draw_element(keys);
    const std::size_t element_bytes = kBasicSizes[key.type];
    const dart_operator_t apply = kKernels[key.type][key.op].combine;
    std::vector<std::byte> actual(32 << random.draw_below(8));
    std::vector<std::byte> expected = actual;
    Batch batch(key);
    for (const auto& [offset, size] : draw_accesses(random, actual.size(), element_bytes)) {
      std::vector<std::byte> operand = make_random_bytes(random, size);
      for (std::size_t start = 0; key.type == DART_TYPE_FLOAT && start < size; start += element_bytes) {
        const float inexact = 1.0F / static_cast<float>(random.draw_between(1, 1000));
        std::memcpy(&operand[start], &inexact, element_bytes);
      }
      batch.add_write(kBatchBase + offset, operand.data(), size);
      apply(operand.data(), &expected[offset], size / element_bytes, nullptr);
    }
    for_each_block(batch, [&](std::size_t offset, std::byte* data, std::size_t size) {
      apply(data, &actual[offset], size / element_bytes, nullptr);
    });
    EXPECT_TRUE(actual == expected);
  });
}

TEST(Batch, ReadsReachTheirDestinations) {
  for_each_seed(200, [](Random& random) {
    const std::vector<std::byte> memory = make_random_bytes(random, 32 << random.draw_below(8));
    const auto accesses = draw_accesses(random, memory.size(), random.draw_between(1, 8));
    std::vector<std::vector<std::byte>> fetched;
    Batch batch({Batch::Kind::kGet});
    for (const auto& [offset, size] : accesses) {
      batch.add_read(kBatchBase + offset, fetched.emplace_back(size).data(), size);
    }
    for_each_block(batch, [&](std::size_t offset, std::byte* data, std::size_t size) {
      std::memcpy(data, &memory[offset], size);
    });
    batch.unpack_results();
    for (std::size_t read = 0; read < accesses.size(); ++read) {
      EXPECT_TRUE(std::equal(fetched[read].begin(), fetched[read].end(), &memory[accesses[read].first]));
    }
  });
}

TEST(Batch, BecomesFullByEntryCountAndByBytes) {
  const std::vector<std::byte> operand(Batch::kMaxOperationBytes);
  for (const std::size_t size : {std::size_t{1}, operand.size()}) {
    Batch batch({});
    for (std::size_t cost = 0; cost < kMiB && !batch.is_full(); cost += size + 16) {
      batch.add_write(cost, operand.data(), size);
    }
    EXPECT_TRUE(batch.is_full());
  }
}

}  // namespace
}  // namespace fletch
