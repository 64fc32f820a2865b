#include <dash/dart/if/dartx_containers.hpp>

#include <chrono>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"
#include "test/support/random.hpp"

namespace fletch::test {
namespace {

using dartx::Distribution;
using dartx::Op;

TEST(RpcArray, DivisorAgreesWithDivision) {
  Random random(1);
  for (int count = 0; count < 10000; ++count) {
    const std::uint64_t divisor = std::max<std::uint64_t>(random.draw_bits() >> random.draw_below(64), 1);
    const std::uint64_t value = count % 2 == 0 ? UINT64_MAX / divisor * divisor : random.draw_bits() >> count % 64;
    const auto [quotient, remainder] = dartx::detail::Divisor(divisor).divide(value);
    EXPECT_EQ(std::pair(quotient, remainder), std::pair(value / divisor, value % divisor));
  }
}

void check_array(std::size_t size, Distribution distribution) {
  const dartx::TeamView all = dartx::all_units();
  dartx::DistributedArray<long> array(all, size, distribution);
  EXPECT_EQ(dartx::allreduce(all, array.local().size(), Op::kSum), size);
  for (std::size_t offset = 0; offset < array.local().size(); ++offset) {
    EXPECT_EQ(array.get_owner(array.get_global_index(offset)), all.rank());
  }
  for (std::size_t index = get_next_rank(); index < size; index += all.size()) array.set(index, 10 * index);
  all.barrier();

  // Every member draws all members' updates, to keep a model.
  std::vector<long> model(size);
  for (std::size_t index = 0; index < size; ++index) model[index] = 10 * index;
  for (int rank = 0; size != 0 && rank < all.size(); ++rank) {
    Random random(rank);
    std::vector<std::size_t> indices(300);
    for (std::size_t& index : indices) model[index = random.draw_below(size)] += rank + 1;
    if (rank == all.rank()) array.update(indices, std::vector<long>(indices.size(), rank + 1), Op::kSum);
  }
  dartx::rpc_barrier(all);
  std::vector<std::size_t> indices(size);
  std::iota(indices.rbegin(), indices.rend(), 0);
  std::vector<long> results(size);
  array.gather(indices, results);
  EXPECT_EQ(results, std::vector(model.rbegin(), model.rend()));
  for (std::size_t index = 0; index < size; index += 7) EXPECT_EQ(array.get(index), model[index]);
  for (std::size_t offset = 0; offset < array.local().size(); ++offset) {
    EXPECT_EQ(array.local()[offset], model[array.get_global_index(offset)]);
  }
}

TEST(RpcArray, OperationsAgreeWithAModel) {
  for (const std::size_t size : {0, 1, 101}) {
    check_array(size, Distribution::kBlock);
    check_array(size, Distribution::kCyclic);
  }
}

TEST(RpcArray, FloodOfFetchesGivesEachValueOnce) {
  const dartx::TeamView all = dartx::all_units();
  const std::size_t count = 30000 * get_option("scale", 1) / all.size() * 2;
  dartx::DistributedArray<std::uint64_t> counters(all, all.size());
  std::vector<std::uint64_t> previous(count);
  counters.fetch(std::vector<std::size_t>(count, 0), std::vector<std::uint64_t>(count, 1), Op::kSum, previous);
  dartx::rpc_barrier(all);
  EXPECT_TRUE(std::ranges::is_sorted(previous));
  const std::uint64_t total = count * all.size();
  EXPECT_EQ(dartx::allreduce(all, std::reduce(previous.begin(), previous.end()), Op::kSum), total * (total - 1) / 2);
}

TEST(RpcArray, EveryOperationApplies) {
  dartx::DistributedArray<short> array(dartx::all_units(), world_size());
  const std::array<std::size_t, 1> index{static_cast<std::size_t>(get_next_rank())};
  for (const auto& [op, expected] : {std::pair{Op::kMin, -3},
                                     {Op::kMax, 6},
                                     {Op::kSum, 3},
                                     {Op::kProduct, -18},
                                     {Op::kBitAnd, 4},
                                     {Op::kBitOr, -1},
                                     {Op::kBitXor, -5},
                                     {Op::kAnd, 1},
                                     {Op::kOr, 1},
                                     {Op::kXor, 0},
                                     {Op::kReplace, -3}}) {
    std::array<short, 1> result{};
    array.scatter(index, std::array<short, 1>{6});
    array.update(index, std::array<short, 1>{-3}, op);
    array.fetch(index, result, Op::kReplace, result);
    EXPECT_EQ(result[0], expected) << static_cast<int>(op);
  }
}

TEST(RpcArray, BadArgumentsChangeNothing) {
  const dartx::TeamView all = dartx::all_units();
  dartx::DistributedArray<double> array(all, 4);
  std::vector values{1.0, 2.0};
  EXPECT_THROWS(DART_ERR_INVAL, array.get(4));
  EXPECT_THROWS(DART_ERR_INVAL, array.set(SIZE_MAX, 1));
  EXPECT_THROWS(DART_ERR_INVAL, array.scatter(std::vector<std::size_t>{0, 4}, values));
  EXPECT_THROWS(DART_ERR_INVAL, array.gather(std::vector<std::size_t>{0}, values));
  EXPECT_THROWS(DART_ERR_INVAL, array.update(std::vector<std::size_t>{0, 1}, values, Op::kBitOr));
  dartx::rpc_barrier(all);
  EXPECT_EQ(array.get(0), 0);
  EXPECT_THROWS(all.size() > 1 ? DART_ERR_INVAL : DART_OK, dartx::DistributedArray<double>(all, all.rank()));
}

TEST(RpcMap, FloodOfSkewedKeysIsCounted) {
  const dartx::TeamView all = dartx::all_units();
  const long count = 20000 * get_option("scale", 1) / all.size();
  dartx::DistributedMap<std::string, long> map(all);
  std::map<std::string, long> model;
  Random random(1);
  for (long index = 0; index < count; ++index) {
    const std::string key = std::to_string(random.draw_bits() >> random.draw_between(44, 63));
    map.insert_or_combine(key, 1, std::plus());
    model[key] += all.size();
  }
  EXPECT_EQ(map.size(), model.size());
  for (const auto& [key, value] : map.local()) {
    EXPECT_EQ(std::pair(map.get_owner(key), value), std::pair(all.rank(), model[key]));
  }
  std::vector<std::string> keys{"absent"};
  std::vector<std::optional<long>> expected{std::nullopt};
  for (const auto& [key, value] : model) {
    keys.push_back(key);
    expected.emplace_back(value);
  }
  EXPECT_EQ(map.find_all(keys), expected);
}

TEST(RpcMap, OneCallersOperationsRunInOrder) {
  dartx::DistributedMap<long, std::vector<std::string>> map(dartx::all_units());
  const auto append = [](long, std::vector<std::string>& value, const std::string& text) { value.push_back(text); };
  const long key = my_rank();
  map.visit(key, append, std::string("a"));
  map.visit(key, append, std::string("b"));
  EXPECT_EQ(map.find(key), (std::vector<std::string>{"a", "b"}));
  map.insert_or_assign(key, {"c"});
  map.insert_or_combine(key, {"d"}, [](auto stored, auto added) { return decltype(stored){stored[0] + added[0]}; });
  EXPECT_EQ(map.find(key), std::vector<std::string>{"cd"});
  map.erase(key);
  EXPECT_EQ(map.find(key), std::nullopt);
  EXPECT_EQ(map.size(), 0U);
  map.visit(key, [](long, auto&) { throw std::runtime_error("visitor"); });
  EXPECT_THROWS(DART_ERR_OTHER, map.size());
}

/// Throws in the step that `failing_step` names.
struct FailingValue {
  static inline int failure_count = 0;
  std::string failing_step;

  void run_step(const char* step) const {
    if (failing_step != step) return;
    ++failure_count;
    throw std::runtime_error(std::string("step=") + step);
  }
  template <typename Archive>
  void serialize(Archive& archive) {
    archive(failing_step);
    run_step(std::is_same_v<Archive, dartx::detail::InputArchive> ? "load" : "save");
  }
  bool operator==(const FailingValue& other) const {
    run_step("compare");
    return failing_step == other.failing_step;
  }
};

TEST(RpcMap, ExceptionInAFindReachesTheCaller) {
  const auto hash = [](const FailingValue& key) { return key.failing_step.size(); };
  dartx::DistributedMap<FailingValue, FailingValue, decltype(hash)> map(dartx::all_units());
  const auto set_step = [](const FailingValue&, FailingValue& value, const std::string& step) {
    value.failing_step = step;
  };
  if (my_rank() == 0) {
    map.visit({"compare"}, set_step, std::string());
    map.visit({"a"}, set_step, std::string("save"));
    map.visit({"bb"}, set_step, std::string("load"));
    map.visit({"ccc"}, set_step, std::string("none"));
  }
  ASSERT_EQ(map.size(), 4U);
  for (const auto& [key, step] : {std::pair{"load", "load"}, {"compare", "compare"}, {"a", "save"}, {"bb", "load"}}) {
    const std::vector<FailingValue> keys{{"ccc"}, {key}, {"ccc"}};
    const dartx::Error error = catch_error([&] { std::ignore = map.find_all(keys); });
    EXPECT_TRUE(std::string(error.what()).contains(std::string("step=") + step)) << key << ": " << error.what();
    EXPECT_TRUE(map.find({"ccc"}) == FailingValue{"none"});
  }
  EXPECT_THROWS(DART_OK, dartx::rpc_barrier(dartx::all_units()));
}

TEST(RpcTaskPool, VictimsAreNearestFirst) {
  const std::vector<dartx::detail::DomainTag> tags{{".1.1"}, {".0.0"}, {".1.0"}, {".0.1"}, {".0.2"}, {".1.2"}};
  EXPECT_EQ(dartx::detail::select_victims(tags, 1), (std::vector{3, 4, 0}));
  EXPECT_EQ(dartx::detail::select_victims(tags, 0), (std::vector{5, 1}));
  EXPECT_EQ(dartx::detail::select_victims(tags, 4), (std::vector{1, 2}));
}

TEST(RpcTaskPool, NestedTasksRunOnceInEachRun) {
  const dartx::TeamView all = dartx::all_units();
  dartx::TaskPool<std::pair<int, std::string>> pool(all);
  for (const int depth : {0, 5, get_option("scale", 1) > 1 ? 21 : 16}) {
    long leaf_count = 0;
    if (all.rank() == depth % all.size()) pool.push({depth, "task"});
    pool.run([&](const std::pair<int, std::string>& task) {
      leaf_count += task.first < 2 && task.second == "task" ? 1 : 0;
      for (int step = 1; task.first >= 2 && step <= 2; ++step) pool.push({task.first - step, task.second});
    });
    const std::map<int, long> fibonacci_numbers{{0, 1}, {5, 8}, {16, 1597}, {21, 17711}};
    EXPECT_EQ(dartx::allreduce(all, leaf_count, Op::kSum), fibonacci_numbers.at(depth));
  }
}

TEST(RpcTaskPool, IdleMembersSteal) {
  const dartx::TeamView all = dartx::all_units();
  dartx::TaskPool<int> pool(all);
  const dartx::Allocation<long> participant_count(all, 1);
  bool has_run_task = false;
  if (all.rank() == 0) pool.push(0);
  // Each member keeps up to 4 tasks alive until all members have run one.
  int child_count = 4;
  pool.run([&](int) {
    const dartx::AtomicRef counter(participant_count.at(0));
    if (counter.fetch_add(std::exchange(has_run_task, true) ? 0 : 1) == all.size()) return;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    for (int child = std::exchange(child_count, 1); child > 0; --child) pool.push(0);
  });
  EXPECT_TRUE(has_run_task);
}

/// Runs `pool` until another member has stolen from rank 0, or a hook has thrown there. Returns the error of `run`.
template <typename Task>
dartx::Error run_until_stolen(dartx::TaskPool<Task>& pool) {
  bool is_stolen = false;
  const dartx::Rpc report_steal(dartx::all_units(), [&] { is_stolen = true; });
  FailingValue::failure_count = 0;
  return catch_error([&] {
    pool.run([&](const Task&) {
      if (my_rank() != 0 && !std::exchange(is_stolen, true)) report_steal.send(0);
      if (is_stolen || FailingValue::failure_count != 0) return;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      pool.push(Task());
    });
  });
}

TEST(RpcTaskPool, ExceptionInATasksHookReachesAllMembers) {
  REQUIRE(world_size() > 1);
  dartx::TaskPool<FailingValue> pool(dartx::all_units());
  for (const std::string step : {"save", "load"}) {
    for (int index = 0; my_rank() == 0 && index < 8; ++index) pool.push({index == 0 ? step : ""});
    EXPECT_TRUE(std::string(run_until_stolen(pool).what()).contains("step=" + step)) << step;
  }
}

struct MoveCountingTask {
  static inline int assignment_count = 0;

  MoveCountingTask() = default;
  MoveCountingTask(MoveCountingTask&&) = default;
  MoveCountingTask& operator=(MoveCountingTask&& /*other*/) noexcept {
    ++assignment_count;
    return *this;
  }
  void serialize(auto& archive) { archive(payload); }

  int payload = 0;
};

TEST(RpcTaskPool, StealDoesNotMoveTheRemainingTasks) {
  REQUIRE(world_size() > 1);
  dartx::TaskPool<MoveCountingTask> pool(dartx::all_units());
  for (int count = 0; my_rank() == 0 && count < 100; ++count) pool.push({});
  EXPECT_EQ(run_until_stolen(pool).code(), DART_OK);
  EXPECT_EQ(MoveCountingTask::assignment_count, 0);
}

TEST(RpcTaskPool, TasksMayCallWaitAndThrow) {
  const dartx::TeamView all = dartx::all_units();
  dartx::TaskPool<int> pool(all);
  const dartx::Rpc push(all, [&](int task) { pool.push(task); });
  const dartx::Rpc decrement(all, [](int value) { return value - 1; });
  int count = 0;
  pool.push(10);
  EXPECT_THROWS(DART_ERR_OTHER, pool.run([&](int task) {
    ++count;
    if (task > 0) push.send(get_next_rank(), decrement.call(0, task).get());
    if (task == 5) throw std::runtime_error("task");
  }));
  EXPECT_EQ(dartx::allreduce(all, count, Op::kSum), 11 * all.size());
}

}  // namespace
}  // namespace fletch::test
