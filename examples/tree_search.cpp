#include "tree_search.hpp"

int main() {
  constexpr std::size_t kRootCount = 500;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  dartx::TaskPool<std::uint64_t> pool(team);

  std::size_t count = 0;
  const double seconds =
      examples::measure_seconds(team, [&] { count = examples::count_nodes(team, pool, 0, kRootCount); });

  return examples::report_result(team, "nodes", count, seconds, count == examples::count_nodes_serially(0, kRootCount));
}
