#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

using Ints = std::vector<int>;

/// A string of digits. Joining two is associative but not commutative.
struct Digits {
  long value;
  long scale;
  bool operator==(const Digits&) const = default;
};

Digits make_digit(int rank) { return {rank % 9 + 1, 10}; }
Digits concatenate(Digits a, Digits b) { return {a.value * b.scale + b.value, a.scale * b.scale}; }

Digits concatenate_ranks_below(int end) {
  Digits joined{0, 1};
  for (int rank = 0; rank < end; ++rank) {
    joined = concatenate(joined, make_digit(rank));
  }
  return joined;
}

static_assert(dartx::Range<std::string> && dartx::Range<int[3]> && !dartx::Range<std::vector<std::string>>);
static_assert(!dartx::Combines<dartx::Op, Digits>);

class CppCollectives : public ::testing::Test {
 protected:
  dartx::TeamView all_ = dartx::all_units();
  int last_ = all_.size() - 1;
};

TEST_F(CppCollectives, BroadcastsAnyPlainType) {
  std::string text = my_rank() == last_ ? "root" : "....";
  dartx::broadcast(all_, text, last_);
  EXPECT_EQ(text, "root");
}

TEST_F(CppCollectives, GathersAndScatters) {
  const int input[] = {my_rank()};
  Ints ranks(all_.size());
  dartx::allgather(all_, input, ranks);
  EXPECT_EQ(ranks, get_all_ranks());

  Ints at_root(my_rank() == last_ ? all_.size() : 0);
  dartx::gather(all_, input, at_root, last_);
  int received[] = {-1};
  dartx::scatter(all_, at_root, received, last_);
  EXPECT_EQ(received[0], my_rank());
}

TEST_F(CppCollectives, ExchangesBlocks) {
  Ints received(all_.size());
  dartx::alltoall(all_, Ints(all_.size(), my_rank()), received);
  EXPECT_EQ(received, get_all_ranks());

  // Rank r gets r elements from each.
  std::vector<std::size_t> counts;
  std::vector<Digits> sent;
  std::vector<Digits> expected;
  for (int rank = 0; rank < all_.size(); ++rank) {
    counts.push_back(rank);
    sent.insert(sent.end(), rank, {my_rank(), rank});
    expected.insert(expected.end(), my_rank(), {rank, my_rank()});
  }
  EXPECT_EQ(dartx::alltoallv(all_, sent, counts), expected);
}

TEST_F(CppCollectives, ReducesWithPredefinedOperations) {
  EXPECT_EQ(dartx::allreduce(all_, my_rank() + 0.5, dartx::Op::kMax), last_ + 0.5);
  Ints sums(my_rank() == last_ ? 2 : 0);
  dartx::reduce(all_, Ints{1, 2}, sums, dartx::Op::kSum, last_);
  EXPECT_EQ(sums, (my_rank() == last_ ? Ints{all_.size(), 2 * all_.size()} : Ints{}));
}

TEST_F(CppCollectives, FunctionsSeeRanksInOrder) {
  const std::vector<Digits> input(3000, make_digit(my_rank()));
  std::vector<Digits> result(input.size(), concatenate_ranks_below(0));
  dartx::exclusive_scan(all_, input, result, concatenate);
  EXPECT_EQ(result, std::vector(input.size(), concatenate_ranks_below(my_rank())));
  dartx::inclusive_scan(all_, input, result, concatenate);
  EXPECT_EQ(result, std::vector(input.size(), concatenate_ranks_below(my_rank() + 1)));
  dartx::allreduce(all_, input, result, concatenate);
  EXPECT_EQ(result, std::vector(input.size(), concatenate_ranks_below(all_.size())));
}

TEST_F(CppCollectives, FuturesKeepTheirOperandsAndLambdas) {
  const auto start = [&] {
    const Ints extra{100};
    return dartx::allreduce_async(all_, 1, [extra](int a, int b) { return a + b + extra[0]; });
  };
  dartx::Future<int> sum = start();
  dartx::Future<Digits> joined = dartx::allreduce_async(all_, make_digit(my_rank()), concatenate);
  Ints data(2, my_rank());
  dartx::Future<> copied = dartx::broadcast_async(all_, data, last_);
  dartx::barrier_async(all_).get();
  copied.get();
  EXPECT_EQ(data, Ints(2, last_));
  EXPECT_EQ(joined.get(), concatenate_ranks_below(all_.size()));
  EXPECT_EQ(sum.get(), all_.size() + 100 * last_);
}

TEST_F(CppCollectives, ScalarsBroadcastAndScan) {
  double value = my_rank();
  dartx::broadcast(all_, value, last_);
  EXPECT_EQ(value, last_);
  EXPECT_EQ(dartx::exclusive_scan(all_, 3, dartx::Op::kSum), 3 * my_rank());
  EXPECT_EQ(dartx::inclusive_scan(all_, make_digit(my_rank()), concatenate), concatenate_ranks_below(my_rank() + 1));
}

TEST_F(CppCollectives, SizeMismatchOnOneUnitThrowsOnAll) {
  const std::size_t units = all_.size();
  const std::size_t error = my_rank() == last_ ? 1 : 0;
  const Ints one{1};
  Ints out(units - error);
  Ints single(1 + error);
  const auto expect_error_by_next_barrier = [&](auto rooted_call) {
    const dart_ret_t code = catch_error(rooted_call).code();
    const dart_ret_t barrier_code = dart_barrier(DART_TEAM_ALL);
    EXPECT_EQ(code != DART_OK || error != 0 ? code : barrier_code, DART_ERR_INVAL);
  };
  EXPECT_THROWS(DART_ERR_INVAL, dartx::allgather(all_, one, out));
  EXPECT_THROWS(DART_ERR_INVAL, dartx::alltoall(all_, Ints(units), out));
  expect_error_by_next_barrier([&] { dartx::gather(all_, one, out, last_); });
  expect_error_by_next_barrier([&] { dartx::scatter(all_, Ints(units), single, last_); });
  EXPECT_THROWS(DART_ERR_INVAL, dartx::allreduce(all_, one, single, dartx::Op::kSum));
  expect_error_by_next_barrier([&] { dartx::reduce(all_, one, single, dartx::Op::kSum, last_); });
  expect_error_by_next_barrier([&] { dartx::inclusive_scan(all_, one, single, dartx::Op::kSum); });
  EXPECT_THROWS(DART_ERR_INVAL, dartx::alltoallv(all_, Ints(units), std::vector<std::size_t>(units, 1 + error)));
  EXPECT_THROWS(DART_ERR_INVAL, dartx::alltoallv(all_, Ints(), std::vector<std::size_t>(units - error)));
  EXPECT_EQ(dartx::allreduce(all_, 1, dartx::Op::kSum), all_.size());
}

}  // namespace
}  // namespace fletch::test
