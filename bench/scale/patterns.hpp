#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

namespace fletch::bench {

/// The units `first`, `first + stride`, ... of a new team.
struct StridedRange {
  int first;
  int stride;
  int count;

  [[nodiscard]] int get_rank_of(int unit) const { return (unit - first) / stride; }
};

/// The ways of splitting a job that are measured and simulated.
enum class Pattern { kClone, kHalving, kByNode, kGrid, kByColor };

constexpr std::array kPatterns{Pattern::kClone, Pattern::kHalving, Pattern::kByNode, Pattern::kGrid, Pattern::kByColor};

inline std::string get_pattern_name(Pattern pattern) {
  return std::array{"clone", "halving", "by_node", "grid", "by_color"}.at(static_cast<std::size_t>(pattern));
}

/// Returns the rows and columns of the most nearly square grid of `units` cells.
inline std::array<std::size_t, 2> get_grid_extents(int units) {
  const auto cells = static_cast<std::size_t>(units);
  std::size_t rows = 1;
  for (std::size_t candidate = 2; candidate * candidate <= cells; ++candidate) {
    rows = cells % candidate == 0 ? candidate : rows;
  }
  return {rows, cells / rows};
}

/// Returns the teams that `unit` must belong to. Nodes hold consecutive units. The colors are the grid's columns.
inline std::vector<StridedRange> get_expected_teams(Pattern pattern, int unit, int units, int units_per_node) {
  const int half = units / 2;
  const int width = static_cast<int>(get_grid_extents(units)[1]);
  const StridedRange column{unit % width, width, units / width};
  switch (pattern) {
    case Pattern::kClone:
      return {{0, 1, units}};
    case Pattern::kHalving:
      return {unit < half ? StridedRange{0, 1, half} : StridedRange{half, 1, units - half}};
    case Pattern::kByNode:
      return {{unit - unit % units_per_node, 1, units_per_node}};
    case Pattern::kGrid:
      return {column, {unit - unit % width, 1, width}};
    default:
      return {column};
  }
}

}  // namespace fletch::bench
