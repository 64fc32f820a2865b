#include "dart-mpi/src/team/split_pattern.hpp"

#include <array>

#include "test/unit/common.hpp"

namespace fletch {
namespace {

struct SplitArguments {
  std::vector<int> colors;
  std::vector<int> keys;
};

/// Whether the pattern was recognized. If so, it must give every member the team that sorting gives.
bool check_pattern_detection(const SplitArguments& arguments, Random& random) {
  const int size = static_cast<int>(arguments.colors.size());
  std::vector<SplitPattern> patterns;
  patterns.reserve(size);
  for (int rank = 0; rank < size; ++rank) patterns.emplace_back(rank, arguments.colors[rank], arguments.keys[rank]);
  for (; patterns.size() > 1; patterns.pop_back())
    patterns[random.draw_below(patterns.size() - 1)].merge(patterns.back());

  const bool regular = patterns[0].find_team_ranks(0, size).has_value();
  for (int rank = 0; rank < size; ++rank) {
    const std::optional<fletch::Run> team = patterns[0].find_team_ranks(rank, size);
    EXPECT_EQ(team.has_value(), regular);
    if (!team) continue;
    std::vector<int> expected;
    for (int other = 0; other < size; ++other) {
      if (arguments.colors[other] == arguments.colors[rank] && arguments.colors[rank] >= 0) expected.push_back(other);
    }
    std::stable_sort(expected.begin(), expected.end(),
                     [&](int a, int b) { return arguments.keys[a] < arguments.keys[b]; });
    std::vector<int> actual(team->count);
    for (int index = 0; index < team->count; ++index) actual[index] = team->at(index);
    EXPECT_EQ(actual, expected);
  }
  return regular;
}

SplitArguments make_regular_split(Random& random) {
  const int size = static_cast<int>(random.draw_between(2, 40));
  const int divisor = static_cast<int>(random.draw_between(1, size - 1));
  const std::size_t color_rule = random.draw_below(3);
  const std::size_t key_rule = random.draw_below(3);
  SplitArguments arguments;
  for (int rank = 0; rank < size; ++rank) {
    arguments.colors.push_back(std::array{7, rank / divisor, rank % divisor}[color_rule]);
    const int other_coordinate = std::array{rank, rank % divisor, rank / divisor}[color_rule];
    arguments.keys.push_back(std::array{-3, rank - 5, other_coordinate}[key_rule]);
  }
  return arguments;
}

TEST(SplitPattern, DetectsRegularSplits) {
  for_each_seed(300, [](Random& random) { EXPECT_TRUE(check_pattern_detection(make_regular_split(random), random)); });
}

TEST(SplitPattern, MatchesSortingWithOneOutlier) {
  for_each_seed(1000, [](Random& random) {
    SplitArguments arguments = make_regular_split(random);
    const std::array outlier_colors{-1, 0, 1, 2, INT_MAX};
    const std::array outlier_keys{INT_MIN, -1, 0, 1, 2, INT_MAX};
    if (random.draw_one_in(2)) {
      random.draw_element(arguments.colors) = random.draw_element(outlier_colors);
    } else {
      random.draw_element(arguments.keys) = random.draw_element(outlier_keys);
    }
    check_pattern_detection(arguments, random);
  });
}

TEST(SplitPattern, MatchesSortingForSmallRandomInputs) {
  for_each_seed(3000, [](Random& random) {
    SplitArguments arguments;
    for (std::size_t members = random.draw_between(1, 4); members > 0; --members) {
      arguments.colors.push_back(static_cast<int>(random.draw_below(4)) - 1);
      arguments.keys.push_back(static_cast<int>(random.draw_below(5)) - 2);
    }
    check_pattern_detection(arguments, random);
  });
}

}  // namespace
}  // namespace fletch
