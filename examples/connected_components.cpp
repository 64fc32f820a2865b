#include <numeric>

#include "graph.hpp"

int main() {
  constexpr int kScale = 12;
  const dartx::Runtime runtime;
  const examples::Graph graph(dartx::all_units(), kScale);

  std::vector<std::uint32_t> labels;
  const double seconds = examples::measure_seconds(graph.team, [&] { labels = compute_components(graph); });

  std::vector<std::uint32_t> initial(1 << kScale);
  std::ranges::iota(initial, 0U);
  const bool correct = labels == relax_serially(graph, kScale, initial, 0);
  return examples::report_result(graph.team, "edges", examples::kEdgesPerVertex << kScale, seconds, correct);
}
