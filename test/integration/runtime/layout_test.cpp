#include <algorithm>

#include "test/integration/runtime/completion_modes.hpp"

namespace fletch::test {
namespace {

/// One period of a layout, in base elements. Without blocks it is contiguous; with a stride it is strided.
struct BlockLayout {
  Sizes lengths;
  Sizes offsets;
  size_t stride = 0;

  [[nodiscard]] size_t get_period() const {
    return std::max<size_t>(1, std::accumulate(lengths.begin(), lengths.end(), size_t{0}));
  }

  /// Returns the offsets of the first `count` elements, in base elements.
  [[nodiscard]] Sizes get_element_offsets(size_t count) const {
    Sizes first;
    for (size_t block = 0; block < lengths.size(); ++block) {
      for (size_t i = 0; i < lengths[block]; ++i) {
        first.push_back(offsets[block] + i);
      }
    }
    first.resize(get_period());
    const auto [lowest, highest] = std::ranges::minmax_element(first);
    const size_t extent = stride != 0 ? stride : *highest + 1 - *lowest;
    Sizes all(count);
    for (size_t i = 0; i < count; ++i) {
      all[i] = i / first.size() * extent + first[i % first.size()];
    }
    return all;
  }

  [[nodiscard]] Type create_type(dart_datatype_t base) const {
    return stride != 0 ? Type::create_strided(base, stride, lengths[0]) : Type::create_indexed(base, lengths, offsets);
  }
};

BlockLayout make_random_layout(Random& random) {
  const size_t max_length = random.draw_one_in(4) ? 40 : 4;
  const size_t length = random.draw_between(1, max_length);
  if (random.draw_one_in(4)) {
    return {};
  }
  if (random.draw_one_in(2)) {
    return {{length}, {0}, length + random.draw_below(4)};
  }
  BlockLayout blocks;
  for (size_t count = random.draw_between(1, 5); count > 0; --count) {
    blocks.lengths.push_back(random.draw_between(1, max_length));
    blocks.offsets.push_back(random.draw_below(4 * max_length));
  }
  return blocks;
}

struct CopyCase {
  BlockLayout source;
  BlockLayout target;
  size_t count;
  dart_datatype_t base;
  size_t element_bytes;
};

/// Runs a put and a get as `copy` specifies, and compares each whole destination with an element-wise reference.
void expect_copy(const CopyCase& copy, CompletionMode mode, int distance, Memory memory) {
  const Sizes from = copy.source.get_element_offsets(copy.count);
  const Sizes to = copy.target.get_element_offsets(copy.count);
  const size_t element = copy.element_bytes;
  const Bytes source = make_pattern((*std::ranges::max_element(from) + 1) * element, 1);
  const Bytes before = make_pattern((*std::ranges::max_element(to) + 1) * element, 2);
  Bytes expected = before;
  for (size_t i = 0; i < copy.count; ++i) {
    std::memcpy(&expected[to[i] * element], &source[from[i] * element], element);
  }

  // Both arrays end with the last element moved, so a bounds check that rounds up to whole strides would fail.
  const ByteArray read(source.size(), DART_TEAM_ALL, memory);
  const ByteArray written(before.size(), DART_TEAM_ALL, memory);
  copy_bytes(read.local(), 0, source);
  copy_bytes(written.local(), 0, before);
  run_barrier();
  const auto transfer = [&](dart_datatype_t source_type, dart_datatype_t target_type) {
    const int peer = (my_rank() + distance) % world_size();
    Bytes fetched = before;
    get_and_complete(mode, fetched.data(), read.at(peer), copy.count, source_type, target_type);
    EXPECT_SAME(fetched, expected);
    put_and_complete(mode, written.at(peer), source.data(), copy.count, source_type, target_type);
  };
  const auto transfer_from = [&](dart_datatype_t type) {
    copy.target.lengths.empty() ? transfer(type, copy.base) : transfer(type, copy.target.create_type(copy.base));
  };
  copy.source.lengths.empty() ? transfer_from(copy.base) : transfer_from(copy.source.create_type(copy.base));
  run_barrier();
  EXPECT_SAME(written.local(), expected);
}

SUITE_FOR_EVERY_MEMORY(Layouts);

TEST_P(Layouts, AnyPairOfLayoutsMatchesTheModel) {
  const Type odd = Type::create_custom(3);
  const std::array<std::pair<dart_datatype_t, size_t>, 5> bases{
      {{kByte, 1}, {kInt, 4}, {kWord, 8}, {DART_TYPE_LONG_DOUBLE, sizeof(long double)}, {odd, 3}}};
  Random random(static_cast<int>(GetParam()));
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    const auto [base, bytes] = random.draw_element(bases);
    CopyCase copy{make_random_layout(random), make_random_layout(random), 0, base, bytes};
    const size_t period = std::lcm(copy.source.get_period(), copy.target.get_period());
    const bool may_overlap = copy.target.lengths.size() > 1;  // Across nodes, each block then takes a round trip.
    copy.count = period * (random.draw_one_in(6) && !may_overlap ? 1 + 20000 / period : random.draw_between(1, 3));
    const CompletionMode mode = random.draw_element(kCompletionModes);
    expect_copy(copy, mode, static_cast<int>(random.draw_below(world_size())), GetParam());
  }
}

TEST_P(Layouts, LaterBlocksOverwriteOverlappingOnes) {
  const BlockLayout overlapping{{4, 4, 2}, {3, 1, 4}};
  expect_copy({{}, overlapping, 30, kInt, 4}, CompletionMode::kBlocking, 1, GetParam());
  expect_copy({overlapping, overlapping, 10, kInt, 4}, CompletionMode::kWait, 1, GetParam());
  expect_copy({{}, {{3000, 3000}, {1000, 0}}, 12000, kInt, 4}, CompletionMode::kFlush, 1, GetParam());
}

TEST_P(Layouts, LargeIndexedTransfersMatchTheModel) {
  const BlockLayout descending{{2, 1, 3}, {14, 9, 5}};
  const BlockLayout one_size{{2, 2, 2, 2}, {3, 12, 7, 9}};
  const BlockLayout strided{{3}, {0}, 5};
  for (const auto& [source, target] :
       {std::pair{BlockLayout{}, descending}, {one_size, BlockLayout{}}, {descending, one_size}, {strided, one_size}}) {
    expect_copy({source, target, 36000, kWord, 8}, CompletionMode::kWait, 1, GetParam());
  }
}

TEST_P(Layouts, EmptyBlocksMoveNothing) {
  expect_copy({{{2, 0, 1}, {0, 2, 4}}, {}, 9, kInt, 4}, CompletionMode::kBlocking, 1, GetParam());
}

TEST_P(Layouts, ATypeMayBeDestroyedWhileItsTransferIsPending) {
  const Array<int> array(2000, DART_TEAM_ALL, GetParam());
  std::iota(array.local().begin(), array.local().end(), 0);
  run_barrier();
  Ranks fetched(3000, -1);
  Ranks expected = fetched;
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dart_get_handle(fetched.data(), array.at(get_next_rank()), 1000, Type::create_strided(kInt, 2, 1),
                            Type::create_strided(kInt, 3, 1), &handle));
  const Type successor = Type::create_strided(kInt, 5, 4);
  EXPECT_OK(dart_wait(&handle));
  for (int i = 0; i < 1000; ++i) {
    expected[3 * i] = 2 * i;
  }
  EXPECT_SAME(fetched, expected);
}

TEST(Types, BasesAreBasicOrCustom) {
  const size_t one = 1;
  const Type strided = Type::create_strided(kInt, 2, 1);
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  EXPECT_INVAL(dart_type_create_strided(strided, 2, 1, &type));
  EXPECT_INVAL(dart_type_create_indexed(strided, 1, &one, &one, &type));
}

TEST(Types, ADerivedTypeOutlivesItsBase) {
  const Type pairs = Type::create_strided(Type::create_custom(2), 2, 1);
  const ByteArray array(6);
  EXPECT_OK(dart_put_blocking(array.at(get_next_rank()), Bytes{1, 2, 3, 4, 5, 6}.data(), 2, pairs, pairs));
  run_barrier();
  EXPECT_SAME(array.local(), Bytes{1, 2, 0, 0, 5, 6});
}

TEST(Types, OnlyLiveDerivedTypesCanBeDestroyed) {
  const dart_datatype_t destroyed = Type::create_custom(4);
  for (dart_datatype_t type : {kInt, destroyed}) {
    EXPECT_INVAL(dart_type_destroy(&type));
    EXPECT_NE(type, DART_TYPE_UNDEFINED);
  }
}

}  // namespace
}  // namespace fletch::test
