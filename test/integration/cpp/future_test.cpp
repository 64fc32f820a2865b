#include <algorithm>
#include <memory>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

/// Element i of each unit holds 10 * rank + i.
class CppFutures : public ::testing::Test {
 protected:
  CppFutures() {
    std::iota(numbers_.local().begin(), numbers_.local().end(), 10L * my_rank());
    all_.barrier();
  }
  void TearDown() override { all_.barrier(); }

  dartx::Future<long> get_from_next(std::size_t index) { return numbers_.at(get_next_rank(), index).get_async(); }

  dartx::TeamView all_ = dartx::all_units();
  dartx::Allocation<long> numbers_{all_, 4};
  long next_base_ = 10L * get_next_rank();
};

/// A result that arrives when `is_ready` is set, or when the caller waits.
struct ManualResult final : dartx::PendingResult<int> {
  explicit ManualResult(bool& flag) : is_ready(flag) {}
  bool test() override { return is_ready; }
  int& wait() override {
    is_ready = true;
    return value;
  }

  bool& is_ready;
  int value = 7;
};

dartx::Future<int> make_manual_future(bool& is_ready) {
  return dartx::Future<int>(std::make_unique<ManualResult>(is_ready));
}

TEST_F(CppFutures, ContinuationRunsOnceAfterItsSourceIsReady) {
  bool is_ready = false;
  int call_count = 0;
  dartx::Future<std::string> text = make_manual_future(is_ready).then([&](int value) {
    ++call_count;
    return std::to_string(value);
  });
  EXPECT_FALSE(text.ready());
  EXPECT_EQ(call_count, 0);
  is_ready = true;
  EXPECT_TRUE(text.ready());
  EXPECT_EQ(text.get(), "7");
  EXPECT_EQ(text.get(), "7");
  EXPECT_EQ(call_count, 1);
}

TEST_F(CppFutures, ContinuationsChainFuturesVoidAndMoveOnlyResults) {
  long seen = -1;
  const auto result = get_from_next(2)
                          .then([&](long value) { return get_from_next(value % 10 + 1); })
                          .then([&](long value) { seen = value; })
                          .then([&] { return std::make_unique<long>(seen + 1); })
                          .get();
  EXPECT_EQ(*result, next_base_ + 4);
}

TEST_F(CppFutures, AnErrorSkipsLaterContinuations) {
  bool has_run = false;
  dartx::Future<> future =
      get_from_next(0).then([&](long) { return get_from_next(4); }).then([&](long) { has_run = true; });
  while (!future.ready()) {
  }
  EXPECT_THROWS(DART_ERR_INVAL, future.get());
  EXPECT_THROWS(DART_ERR_INVAL, future.get());
  EXPECT_FALSE(has_run);
}

TEST_F(CppFutures, WhenAllOmitsVoidResults) {
  bool is_ready = false;
  dartx::Future<std::tuple<long, int>> all =
      dartx::when_all(get_from_next(1), dartx::barrier_async(all_), make_manual_future(is_ready));
  EXPECT_FALSE(all.ready());
  EXPECT_EQ(all.get(), std::tuple(next_base_ + 1, 7));
  dartx::Future<> empty = dartx::when_all(dartx::Future<>(), dartx::when_all());
  EXPECT_TRUE(empty.ready());
}

TEST_F(CppFutures, WhenAllKeepsTheOrderOfAVector) {
  std::vector<dartx::Future<long>> futures;
  for (const std::size_t index : {3, 0, 2}) futures.push_back(get_from_next(index));
  dartx::Future<std::vector<long>> all = dartx::when_all(std::move(futures));
  while (!all.ready()) {
  }
  EXPECT_EQ(all.get(), (std::vector{next_base_ + 3, next_base_, next_base_ + 2}));
}

TEST_F(CppFutures, WhenAllEndsEveryOperationBeforeItThrows) {
  std::vector<long> received(4, -1);
  std::vector<dartx::Future<>> futures;
  futures.push_back(dartx::Future<long>().then([](long) {}));
  futures.push_back(numbers_.part(get_next_rank()).get_async(received));
  dartx::Future<> all = dartx::when_all(std::move(futures));
  EXPECT_THROWS(DART_ERR_INVAL, all.get());
  EXPECT_EQ(received[3], next_base_ + 3);
}

TEST_F(CppFutures, AsynchronousFetchesReturnEachTicketOnce) {
  constexpr long kFetchCount = 200;
  const dartx::AtomicRef counter(numbers_.at(0));
  std::vector<dartx::Future<long>> futures;
  futures.reserve(kFetchCount);
  for (long index = 0; index < kFetchCount; ++index) futures.push_back(counter.fetch_add_async(1));
  while (!futures.front().ready()) {
  }
  const std::vector<long> own_tickets = dartx::when_all(std::move(futures)).get();
  std::vector<long> tickets(kFetchCount * all_.size());
  dartx::allgather(all_, own_tickets, tickets);
  std::ranges::sort(tickets);
  std::vector<long> expected(tickets.size());
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(tickets, expected);
  EXPECT_THROWS(DART_ERR_INVAL, dartx::AtomicRef(numbers_.at(0, 4)).fetch_async(dartx::Op::kMax, 1));
}

TEST_F(CppFutures, AllreduceOfARangeKeepsItsFunction) {
  const std::vector<int> in(100, my_rank() + 1);
  std::vector<int> sums(100);
  std::vector<int> last_values(100);
  dartx::when_all(dartx::allreduce_async(all_, in, sums, dartx::Op::kSum),
                  dartx::allreduce_async(all_, std::span(in), last_values, [](int, int right) { return right; }))
      .get();
  EXPECT_EQ(sums, std::vector(100, all_.size() * (all_.size() + 1) / 2));
  EXPECT_EQ(last_values, std::vector(100, all_.size()));
  sums.resize(my_rank() == 0 ? 99 : 100);
  EXPECT_THROWS(DART_ERR_INVAL, dartx::allreduce_async(all_, in, sums, dartx::Op::kSum).get());
}

}  // namespace
}  // namespace fletch::test
