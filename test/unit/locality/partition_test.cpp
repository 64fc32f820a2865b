#include "dart-base/src/locality/partition.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <numeric>
#include <set>

#include "dart-base/src/locality/subdivision.hpp"
#include "test/unit/locality/sample_jobs.hpp"

namespace fletch::test {
namespace {

std::vector<int> make_random_sizes(std::mt19937& random, int count, int min_value, int max_value) {
  std::vector<int> sizes(count);
  for (int& size : sizes) size = get_random_int(random, min_value, max_value);
  return sizes;
}

Assignment partition_and_check(const std::vector<int>& sizes, int groups, std::vector<int> affinity = {}) {
  affinity.resize(sizes.size());
  Assignment assignment = partition_items({sizes, affinity}, groups);
  const std::set<int> used(assignment.begin(), assignment.end());
  EXPECT_TRUE(assignment.size() == sizes.size() && std::ssize(used) == groups && *used.rbegin() == groups - 1);
  return assignment;
}

/// Returns the maximum load, then the numbers of cuts at affinity 1 and 0, for lexicographic comparison.
std::vector<int> get_cost(const std::vector<int>& sizes, const std::vector<int>& affinity, const Assignment& assignment,
                          int groups) {
  std::vector<int> result = {get_max_load(sizes, assignment, groups), 0, 0};
  for (std::size_t index = 1; index < sizes.size(); ++index) {
    if (assignment[index] != assignment[index - 1]) ++result[2 - affinity[index]];
  }
  return result;
}

void for_each_partition(Assignment& assignment, std::size_t assigned_count, int open_group_count, int groups,
                        const std::function<void()>& visit) {
  if (assigned_count == assignment.size()) return open_group_count == groups ? visit() : void();
  for (int group = 0; group < std::min(open_group_count + 1, groups); ++group) {
    assignment[assigned_count] = group;
    for_each_partition(assignment, assigned_count + 1, std::max(open_group_count, group + 1), groups, visit);
  }
}

/// Bin packing by dynamic programming over subsets.
int count_min_bins(const std::vector<int>& sizes, int limit) {
  std::vector<long> filled(1U << sizes.size(), LONG_MAX);
  long* const best = filled.data();
  const int* const size = sizes.data();
  best[0] = 0;
  for (unsigned set = 0, end = filled.size(); set < end; ++set) {
    const long capacity = limit - best[set] % limit;
    for (unsigned next = 0; 1U << next < end; ++next) {
      const long total = best[set] + (size[next] > capacity ? capacity : 0) + size[next];
      if ((set >> next & 1U) == 0 && total < best[set | 1U << next]) best[set | 1U << next] = total;
    }
  }
  return static_cast<int>((filled.back() + limit - 1) / limit);
}

int get_largest_first_load(std::vector<int> sizes, int groups) {
  std::ranges::sort(sizes, std::greater());
  std::vector<int> loads(groups);
  for (const int size : sizes) *std::ranges::min_element(loads) += size;
  return std::ranges::max(loads);
}

TEST(Partition, MatchesKnownResults) {
  EXPECT_EQ(partition_and_check({3, 3, 2, 2, 2}, 2), (Assignment{0, 0, 1, 1, 1}));
  EXPECT_EQ(partition_and_check({3, 2, 3, 2, 2}, 2), (Assignment{0, 1, 0, 1, 1}));
  EXPECT_EQ(partition_and_check({1, 1, 1, 1, 1, 1, 1}, 3), (Assignment{0, 0, 1, 1, 1, 2, 2}));
  EXPECT_EQ(partition_and_check({4, 4, 4, 4}, 2, {0, 0, 1, 0}), (Assignment{0, 1, 1, 0}));
}

TEST(Partition, MatchesBruteForceInLoadThenCutCost) {
  std::mt19937 random(3);
  for (int round = 0; round < 400; ++round) {
    const auto sizes = make_random_sizes(random, get_random_int(random, 2, 8), 1, round % 2 == 0 ? 4 : 60);
    const auto affinity = make_random_sizes(random, static_cast<int>(sizes.size()), 0, 1);
    const int groups = get_random_int(random, 1, static_cast<int>(sizes.size()) - 1);
    std::vector<int> best = {INT_MAX};
    Assignment candidate(sizes.size());
    for_each_partition(candidate, 0, 0, groups,
                       [&] { best = std::min(best, get_cost(sizes, affinity, candidate, groups)); });
    ASSERT_EQ(get_cost(sizes, affinity, partition_and_check(sizes, groups, affinity), groups), best)
        << testing::PrintToString(sizes) << " into " << groups;
  }
}

TEST(Partition, IsOptimalUpToSixteenItems) {
  std::mt19937 random(4);
  for (int round = 0; round < 60; ++round) {
    const auto sizes = make_random_sizes(random, 16 - round % 6, round % 4 * 10 + 1, round % 3 == 0 ? 1000 : 56);
    const int groups = get_random_int(random, 2, 8);
    const int load = get_max_load(sizes, partition_and_check(sizes, groups), groups);
    EXPECT_TRUE(load == std::ranges::max(sizes) || count_min_bins(sizes, load - 1) > groups)
        << testing::PrintToString(sizes) << " into " << groups;
  }
}

TEST(Partition, IsNeverWorseThanLargestFirst) {
  std::mt19937 random(5);
  for (int round = 0; round < 500; ++round) {
    const int count = get_random_int(random, 17, 120);
    const auto sizes = make_random_sizes(random, count, 1, get_random_int(random, 1, 100));
    const int groups = get_random_int(random, 1, count - 1);
    const Assignment assignment = partition_and_check(sizes, groups, make_random_sizes(random, count, 0, round % 4));
    ASSERT_LE(get_max_load(sizes, assignment, groups), get_largest_first_load(sizes, groups));
  }
}

TEST(Partition, KeepsEqualItemsInOrder) {
  for (int groups = 1; groups < 40; ++groups)
    EXPECT_TRUE(std::ranges::is_sorted(partition_and_check(std::vector(40, 56), groups)));
}

TEST(Partition, KeepsBlocksIntactIfLoadIsEqual) {
  std::vector<int> affinity(40, 1);
  affinity[10] = affinity[30] = 0;
  Assignment expected(40);
  std::fill_n(expected.begin() + 10, 20, 1);
  EXPECT_EQ(partition_and_check(std::vector(40, 56), 2, affinity), expected);
}

/// Brute force: minimizes the pair (maximum group size, negated minimum group size).
std::pair<int, int> find_best_subdivision(std::span<const int> sizes, int groups, std::pair<int, int> partial_cost) {
  if (sizes.empty()) return groups == 0 ? partial_cost : std::pair(INT_MAX, 0);
  std::pair best(INT_MAX, 0);
  for (int share = 1; share <= std::min(groups, sizes[0]); ++share) {
    const std::pair next(std::max(partial_cost.first, (sizes[0] + share - 1) / share),
                         std::max(partial_cost.second, -(sizes[0] / share)));
    best = std::min(best, find_best_subdivision(sizes.subspan(1), groups - share, next));
  }
  return best;
}

TEST(Subdivision, MatchesBruteForceBalance) {
  std::mt19937 random(6);
  for (int round = 0; round < 500; ++round) {
    const auto sizes = make_random_sizes(random, get_random_int(random, 1, 4), 1, 14);
    const int groups = get_random_int(random, static_cast<int>(sizes.size()), std::reduce(sizes.begin(), sizes.end()));
    const std::vector<int> group_counts = apportion_groups(sizes, groups);
    std::vector<int> cut;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      split_evenly(make_random_sizes(random, sizes[index], 0, 5), group_counts[index], cut);
      ASSERT_EQ(std::reduce(cut.end() - group_counts[index], cut.end()), sizes[index]);
    }
    ASSERT_EQ(std::ssize(cut), groups);
    ASSERT_EQ(std::pair(std::ranges::max(cut), -std::ranges::min(cut)),
              find_best_subdivision(sizes, groups, {0, INT_MIN}));
  }
}

TEST(Subdivision, CutsAtLowestAffinity) {
  std::vector<int> affinity(14, 5);
  affinity[8] = 1;
  std::vector<int> cut;
  split_evenly(affinity, 6, cut);
  std::partial_sum(cut.begin(), cut.end(), cut.begin());
  EXPECT_EQ(std::ranges::count(cut, 8), 1);
}

}  // namespace
}  // namespace fletch::test
