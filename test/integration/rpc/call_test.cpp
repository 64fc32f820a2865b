#include <dash/dart/if/dartx_rpc.hpp>

#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

struct Point {
  int x;
  double y;
  bool operator==(const Point&) const = default;
};

struct Record {
  std::string name;
  std::vector<Point> points;
  bool operator==(const Record&) const = default;
  void serialize(auto& archive) { archive(name, points); }
};

struct WithoutHook {
  std::string name;
};

static_assert(dartx::Serializable<Record> && dartx::Serializable<Point> && !dartx::Serializable<WithoutHook>);
static_assert(!dartx::Serializable<const char*> && !dartx::Serializable<std::span<int>>);

template <typename T>
void expect_round_trip(const T& value) {
  const dartx::Rpc echo(dartx::all_units(), [](char, const T& argument, short) { return argument; });
  EXPECT_TRUE(echo.call(get_next_rank(), 'a', value, 2).get() == value) << typeid(T).name();
}

TEST(RpcCall, ValuesSurviveARoundTrip) {
  expect_round_trip(Point{1, 2.5});
  expect_round_trip(std::vector<Point>());
  expect_round_trip(std::vector{true, false, true});
  expect_round_trip(std::map<std::string, std::tuple<Point, std::optional<std::string>, std::array<int, 2>>>{
      {"a", {{1, 2}, "b", {3, 4}}}, {"", {}}});
  expect_round_trip(std::pair(my_rank(), Record{"name", {{1, 2}, {3, 4}}}));
}

TEST(RpcCall, ArgumentsAndResultsHaveAnySize) {
  const dartx::Rpc echo(dartx::all_units(), [](std::string_view text) { return std::string(text); });
  std::string text(1 << 20, ' ');
  for (std::size_t index = 0; index < text.size(); ++index) text[index] = static_cast<char>(index % 251);
  for (const std::size_t center : {20, 254, 1000, 16350, (1 << 20) - 20}) {
    std::vector<dartx::Future<std::string>> results;
    const std::size_t step = center > 100000 ? 20 : 1;
    for (std::size_t size = center - 20; size <= center + 20; size += step) {
      results.push_back(echo.call(get_next_rank(), std::string_view(text).substr(0, size)));
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      EXPECT_TRUE(results[index].get() == text.substr(0, center - 20 + index * step)) << center << " " << index;
    }
  }
}

TEST(RpcCall, HandlersNeedNoArgumentOrResult) {
  int count = 0;
  const dartx::Rpc increment(dartx::all_units(), [&] { ++count; });
  for (int index = 0; index < 5; ++index) increment.send(get_next_rank());
  increment.call(get_next_rank()).get();
  for (auto future = increment.call(get_next_rank()); !future.ready();) {
  }
  dartx::rpc_barrier(dartx::all_units());
  EXPECT_EQ(count, 7);
}

TEST(RpcCall, ExceptionReachesTheFuture) {
  const dartx::Rpc divide(dartx::all_units(), [](int divisor) {
    if (divisor == 0) throw std::domain_error("division by zero");
    return 12 / divisor;
  });
  auto failed = divide.call(get_next_rank(), 0);
  EXPECT_EQ(divide.call(get_next_rank(), 4).get(), 3);
  EXPECT_TRUE(std::string(catch_error([&] { failed.get(); }).what()).contains("division by zero"));
  EXPECT_THROWS(DART_OK, dartx::rpc_barrier(dartx::all_units()));
  std::ignore = divide.call(get_next_rank(), 0);
  EXPECT_THROWS(DART_ERR_OTHER, dartx::rpc_barrier(dartx::all_units()));
}

TEST(RpcCall, ExceptionOfASendReachesEveryBarrierAndLosesNoOtherCall) {
  int sum = 0;
  const dartx::Rpc add(dartx::all_units(), [&](int value) {
    if (value == 2) throw std::invalid_argument("value=2");
    sum += value;
  });
  for (const int value : {1, 2, 3}) add.send(world_size() - 1, value);
  const dartx::Error error = catch_error([] { dartx::rpc_barrier(dartx::all_units()); });
  EXPECT_TRUE(std::string(error.what()).contains(std::format("rank {} of team 0: value=2", world_size() - 1)));
  EXPECT_EQ(sum, my_rank() == world_size() - 1 ? 4 * world_size() : 0);
  EXPECT_THROWS(DART_OK, dartx::rpc_barrier(dartx::all_units()));
}

TEST(RpcCall, BlockingCallInAHandlerIsAnError) {
  const dartx::TeamView all = dartx::all_units();
  const dartx::Allocation<std::uint64_t> words(all, 1);
  dartx::Lock lock(all);
  const dartx::Rpc identity(all, [](int value) { return value; });
  const dartx::Rpc block(all, [&] {
    int value = 0;
    EXPECT_THROWS(DART_ERR_INVAL, identity.call(0, 1).get());
    EXPECT_THROWS(DART_ERR_INVAL, dartx::rpc_barrier(all));
    EXPECT_THROWS(DART_ERR_INVAL, all.barrier());
    EXPECT_THROWS(DART_ERR_INVAL, dartx::allreduce(all, 1, dartx::Op::kSum));
    EXPECT_THROWS(DART_ERR_INVAL, all.clone());
    EXPECT_THROWS(DART_ERR_INVAL, dartx::Allocation<int>(all, 1));
    EXPECT_THROWS(DART_ERR_INVAL, dartx::Rpc(all, [] {}));
    EXPECT_THROWS(DART_ERR_INVAL, lock.lock());
    EXPECT_THROWS(DART_ERR_INVAL, dartx::wait_until(words.at(0), DARTX_CMP_EQ, 999));
    EXPECT_INVAL(dart_recv(&value, 1, DART_TYPE_INT, 0, 0));
    EXPECT_INVAL(dart_exit());
    dartx::AtomicRef(words.at(0)).fetch_add(1);  // One-sided calls need nothing of another program.
  });
  if (my_rank() == 0) block.send(get_next_rank());
  dartx::rpc_barrier(all);
  EXPECT_EQ(words.at(0).get(), 1U);
}

TEST(RpcCall, BadArgumentsAreErrors) {
  dartx::Rpc identity(dartx::all_units(), [](int value) { return value; });
  identity.send(0, 1);
  EXPECT_THROWS(DART_ERR_INVAL, identity.send(-1, 1));
  EXPECT_THROWS(DART_ERR_INVAL, identity.call(world_size(), 1));
  const int item = 0;
  EXPECT_INVAL(dartx_rpc_send(identity.handle(), 0, DARTX_RPC_KINDS, &item, sizeof(item)));
  EXPECT_INVAL(dartx_rpc_send(identity.handle(), 0, 0, &item, 0));
  EXPECT_INVAL(dartx_rpc_send(identity.handle(), 0, 0, nullptr, 1));
  EXPECT_INVAL(dartx_rpc_wait(identity.handle(), 0, nullptr));
  EXPECT_INVAL(dartx_rpc_barrier(DART_TEAM_NULL));
  dartx_rpc_t rpc = nullptr;
  const dartx_rpc_handler_t handler = [](void*, int, int, const void*, std::size_t) {};
  EXPECT_INVAL(dartx_rpc_create(DART_TEAM_ALL, my_rank() == 0 ? nullptr : handler, nullptr, &rpc));
  EXPECT_INVAL(dartx_rpc_create(DART_TEAM_ALL, handler, nullptr, my_rank() == 0 ? nullptr : &rpc));
  const dartx::Rpc moved = std::move(identity);
  EXPECT_THROWS(DART_ERR_INVAL, identity.send(0, 1));  // NOLINT(bugprone-use-after-move)
  EXPECT_EQ(moved.call(0, 5).get(), 5);
}

}  // namespace
}  // namespace fletch::test
