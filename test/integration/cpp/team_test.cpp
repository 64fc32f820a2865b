#include <mutex>

#include "test/integration/cpp/expect_throws.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

bool team_exists(dart_team_t id) {
  std::size_t size = 0;
  return dart_team_size(id, &size) == DART_OK;
}

TEST(CppRuntime, InitializesAndFinalizesWithItsScope) {
  EXPECT_THROWS(DART_ERR_OTHER, dartx::Runtime());
  EXPECT_OK(dart_exit());
  {
    const dartx::Runtime runtime(DART_THREAD_MULTIPLE);
    EXPECT_EQ(runtime.threaded(), is_multithreaded());
    EXPECT_EQ(dartx::all_units().rank(), my_rank());
  }
  EXPECT_FALSE(dart_initialized());
  start_runtime();
}

TEST(CppError, CarriesTheCodeAndMessageOfTheCall) {
  const dartx::Error error = catch_error([] { dartx::TeamView(12345); });
  EXPECT_EQ(error.code(), DART_ERR_INVAL);
  EXPECT_NE(std::string(error.what()).find("12345"), std::string::npos) << error.what();
}

TEST(CppGroup, IsASet) {
  const int last = world_size() - 1;
  dartx::Group rest = dartx::all_units().group();
  rest.erase(last);
  const dartx::Group tail{last, last};
  EXPECT_EQ(tail.size(), 1U);
  EXPECT_TRUE(tail.contains(last));
  EXPECT_FALSE(rest.contains(last));
  EXPECT_EQ(get_group_members((rest | tail).handle()), get_all_ranks());
  EXPECT_EQ((rest & tail).size(), 0U);
}

TEST(CppTeam, SplitsByColorAndKey) {
  const dartx::Team half = dartx::all_units().split(my_rank() % 2, -my_rank());
  const std::vector<int> ascending = select_ranks([](int rank) { return rank % 2 == my_rank() % 2; });
  EXPECT_EQ(get_team_members(half.id()), std::vector<int>(ascending.rbegin(), ascending.rend()));
  EXPECT_EQ(half.unit_at(half.rank()), my_rank());
  EXPECT_EQ(half.rank_of(my_rank()), half.rank());
  EXPECT_EQ(half.size(), static_cast<int>(ascending.size()));
  EXPECT_THROWS(DART_ERR_INVAL, half.unit_at(half.size()));
}

TEST(CppTeam, IsFalseOnNonMembers) {
  const auto all = dartx::all_units();
  EXPECT_EQ(static_cast<bool>(all.subteam({0})), my_rank() == 0);
  EXPECT_EQ(static_cast<bool>(all.split_strided(0, 2, (world_size() + 1) / 2)), my_rank() % 2 == 0);
  const dartx::Team none = all.split(DARTX_COLOR_NONE);
  EXPECT_EQ(none.size(), 0);
  EXPECT_THROWS(DART_ERR_INVAL, none.barrier());
}

TEST(CppTeam, SplitsByGridAndNode) {
  const auto all = dartx::all_units();
  const std::vector<dartx::Team> lines = all.split_grid({1, static_cast<std::size_t>(all.size())});
  EXPECT_EQ(get_team_members(lines.at(0).id()), std::vector{my_rank()});
  EXPECT_EQ(get_team_members(lines.at(1).id()), get_all_ranks());
  EXPECT_EQ(get_team_members(all.split_locality(DART_LOCALITY_SCOPE_NODE).id()),
            select_ranks([](int rank) { return get_node_leader(rank) == get_node_leader(my_rank()); }));
}

TEST(CppTeam, HasOneOwner) {
  dartx::Team kept = dartx::all_units().clone();
  const dart_team_t replaced = kept.id();
  {
    dartx::Team moved = dartx::all_units().clone();
    kept = std::move(moved);
  }
  EXPECT_FALSE(team_exists(replaced));
  EXPECT_TRUE(team_exists(kept.id()));
}

TEST(CppLock, ProvidesMutualExclusionForUnitsAndThreads) {
  constexpr int kRounds = 10;
  const int threads = is_multithreaded() ? 2 : 1;
  const auto all = dartx::all_units();
  const dartx::Allocation<int> counter(all, 1);
  dartx::Lock first(all);
  dartx::Lock second(all);
  run_threads(threads, [&](int) {
    for (int round = 0; round < kRounds; ++round) {
      const std::scoped_lock guard(first, second);
      counter.at(0).put(counter.at(0).get() + 1);
    }
  });
  all.barrier();
  EXPECT_EQ(counter.at(0).get(), kRounds * threads * all.size());
  EXPECT_THROWS(DART_ERR_INVAL, first.unlock());
  all.barrier();
}

}  // namespace
}  // namespace fletch::test
