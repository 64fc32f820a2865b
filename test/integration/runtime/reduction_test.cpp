#include <algorithm>
#include <cmath>

#include "test/integration/runtime/arithmetic.hpp"

namespace fletch::test {
namespace {

constexpr std::array<size_t, 8> kWordCounts{0, 1, 5, 6, 257, 2048, 2049, 20011};

Bytes compute_reduction(const BasicType& type, dart_operation_t op, size_t count, int ranks) {
  Bytes total = type.make_operands(count, 0);
  for (int rank = 1; rank < ranks; ++rank) {
    type.combine(op, total, type.make_operands(count, rank));
  }
  return total;
}

void expect_allreduce(const BasicType& type, dart_operation_t op, size_t count, dart_team_t team) {
  SCOPED_TRACE(describe_case(type, op, count));
  Bytes result(count * type.size);
  EXPECT_OK(
      dart_allreduce(type.make_operands(count, get_team_rank(team)).data(), result.data(), count, type.id, op, team));
  EXPECT_SAME(type.canonicalize(result), compute_reduction(type, op, count, get_team_size(team)));
}

/// Runs the four reductions on words. `get_expected(n)` is the reduction over the first n ranks.
void expect_reductions(dart_team_t team, dart_operation_t op, const Words& operand,
                       const std::function<Words(int)>& get_expected) {
  const size_t count = operand.size();
  SCOPED_TRACE(count);
  const int me = get_team_rank(team);
  const int root = static_cast<int>(count % get_team_size(team));
  const Words untouched(count, 77);
  const Words total = get_expected(get_team_size(team));
  std::vector<Words> out(4, untouched);
  EXPECT_OK(dart_allreduce(operand.data(), out[0].data(), count, kWord, op, team));
  EXPECT_OK(dart_reduce(operand.data(), me == root || count % 2 == 0 ? out[1].data() : nullptr, count, kWord, op, root,
                        team));
  EXPECT_OK(dartx_scan(operand.data(), out[2].data(), count, kWord, op, team));
  EXPECT_OK(dartx_exscan(operand.data(), out[3].data(), count, kWord, op, team));
  EXPECT_SAME(out[0], total);
  EXPECT_SAME(out[1], me == root ? total : untouched);
  EXPECT_SAME(out[2], get_expected(me + 1));
  EXPECT_SAME(out[3], me == 0 ? untouched : get_expected(me));
}

TEST(Reductions, SupportEveryTypeAndOperation) {
  for (const BasicType& type : get_basic_types()) {
    for (const dart_operation_t op : type.get_operations()) {
      for (const size_t count : {size_t{2}, size_t{67}, 17000 / type.size}) {
        expect_allreduce(type, op, count, DART_TEAM_ALL);
      }
    }
    for (const dart_operation_t op : {DART_OP_MAX, DART_OP_SUM}) {
      expect_allreduce(type, op, 140001 / type.size, DART_TEAM_ALL);
    }
  }
}

TEST(Reductions, NeverSplitAMinimumFromItsMaximum) {
  for (const BasicType& type : get_basic_types()) {
    for (const size_t pairs : {size_t{1}, size_t{33}, 70000 / type.size | 1}) {
      expect_allreduce(type, DART_OP_MINMAX, 2 * pairs, DART_TEAM_ALL);
    }
  }
}

TEST(Reductions, SumOverAllOrSomeRanks) {
  for_each_team([](dart_team_t team) {
    for (const size_t count : kWordCounts) {
      const auto make_scaled_operand = [&](uint64_t factor) {
        Words words = AffineComposition::make_operand(0, count);
        std::ranges::for_each(words, [&](uint64_t& word) { word *= factor; });
        return words;
      };
      expect_reductions(team, DART_OP_SUM, make_scaled_operand(get_team_rank(team) + 1),
                        [&](int n) { return make_scaled_operand(n * (n + 1) / 2); });
    }
  });
}

TEST(Reductions, NonCommutativeOperationsFollowTeamOrder) {
  const AffineComposition op;
  for_each_team([&](dart_team_t team) {
    for (const size_t count : kWordCounts) {
      expect_reductions(team, op, AffineComposition::make_operand(get_team_rank(team), count),
                        [&](int ranks) { return AffineComposition::compute_result(ranks, count); });
    }
  });
}

TEST(Reductions, AllreduceWorksInPlace) {
  const AffineComposition composition;
  for_each_team([&](dart_team_t team) {
    const int ranks = static_cast<int>(get_team_members(team).size());
    for (const size_t count : kWordCounts) {
      Words words = AffineComposition::make_operand(get_team_rank(team), count);
      EXPECT_OK(dart_allreduce(words.data(), words.data(), count, kWord, composition, team));
      EXPECT_SAME(words, AffineComposition::compute_result(ranks, count));
      Words expected = words;
      std::ranges::for_each(expected, [&](uint64_t& word) { word *= ranks; });
      EXPECT_OK(dart_allreduce(words.data(), words.data(), count, kWord, DART_OP_SUM, team));
      EXPECT_SAME(words, expected);
    }
  });
}

TEST(Reductions, CustomOperationsGetWholeElementsAndTheirData) {
  const dart_operator_t add_bytes = [](const void* in, void* inout, size_t count, void* element_bytes) {
    const auto* left = static_cast<const unsigned char*>(in);
    auto* right = static_cast<unsigned char*>(inout);
    std::transform(left, left + count * *static_cast<size_t*>(element_bytes), right, right, std::plus());
  };
  const BasicType& bytes = get_basic_types().front();
  for (auto [element_bytes, count] : {std::pair<size_t, size_t>{3, 1}, {24, 7001}, {70001, 3}, {1100000, 1}}) {
    SCOPED_TRACE(element_bytes);
    const size_t size = element_bytes * count;
    dart_operation_t op = DART_OP_UNDEFINED;
    {
      const Type type = Type::create_custom(element_bytes);
      EXPECT_OK(dart_op_create(add_bytes, &element_bytes, true, type, count == 1, &op));
      Bytes result(size);
      EXPECT_OK(
          dart_allreduce(bytes.make_operands(size, my_rank()).data(), result.data(), count, type, op, DART_TEAM_ALL));
      EXPECT_SAME(result, compute_reduction(bytes, DART_OP_SUM, size, world_size()));
    }
    EXPECT_OK(dart_op_destroy(&op));
    EXPECT_TRUE(op == DART_OP_UNDEFINED);
  }
}

TEST(Reductions, CustomHandlesMayDifferBetweenUnits) {
  std::vector<std::unique_ptr<AffineComposition>> skew(my_rank() % 3);
  std::ranges::generate(skew, std::make_unique<AffineComposition>);
  expect_reductions(DART_TEAM_ALL, AffineComposition(), AffineComposition::make_operand(my_rank(), 3),
                    [](int ranks) { return AffineComposition::compute_result(ranks, 3); });
}

TEST(Reductions, ResultsAreBitwiseReproducible) {
  for (const size_t count : kWordCounts) {
    Random random(my_rank());
    std::vector<double> values(count);
    std::ranges::generate(values, [&] { return std::sin(random.draw_below(1000)) * std::exp2(random.draw_below(40)); });
    for (size_t round = 0, first = 0; round < 3; ++round) {
      std::string sum(count * sizeof(double), '\0');
      sleep_ms(static_cast<int>(round % world_size()) == my_rank() ? 1 : 0);
      EXPECT_OK(dart_allreduce(values.data(), sum.data(), count, DART_TYPE_DOUBLE, DART_OP_SUM, DART_TEAM_ALL));
      const size_t hash = std::hash<std::string>()(sum);
      first = round == 0 ? hash : first;
      EXPECT_EQ(hash, first);
      expect_equal_on_all_units(static_cast<std::int64_t>(hash));
    }
  }
}

}  // namespace
}  // namespace fletch::test
