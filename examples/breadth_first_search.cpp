#include "graph.hpp"

int main() {
  constexpr int kScale = 12;
  const dartx::Runtime runtime;
  const examples::Graph graph(dartx::all_units(), kScale);

  std::vector<std::uint32_t> distances;
  const double seconds = examples::measure_seconds(graph.team, [&] { distances = compute_distances(graph, 0); });

  std::vector<std::uint32_t> initial(1 << kScale, examples::kUnreached);
  initial[0] = 0;
  const bool correct = distances == relax_serially(graph, kScale, initial, 1);
  return examples::report_result(graph.team, "edges", examples::kEdgesPerVertex << kScale, seconds, correct);
}
