#include <cstdint>
#include <utility>
#include <vector>

#include "bench/rpc/cases.hpp"
#include "bench/rpc/mpi_buckets.hpp"
#include "bench/support/harness.hpp"
#include "examples/graph.hpp"
#include "examples/tree_search.hpp"

namespace fletch::bench {
namespace {

using examples::Graph;
using VertexValues = std::vector<std::uint32_t>;

constexpr int kGraphScale = 16;
constexpr std::size_t kMaxEdgeEnds = std::size_t{2} * examples::kEdgesPerVertex << kGraphScale;

VertexValues compute_distances_with_mpi(const Graph& graph, std::uint32_t root, MpiBuckets<std::uint32_t>& buckets) {
  VertexValues distances(graph.neighbors.size(), examples::kUnreached);
  if (get_rank() == 0) buckets.append(static_cast<int>(root % get_unit_count()), root / get_unit_count());
  for (std::uint32_t distance = 0;; ++distance) {
    VertexValues frontier;
    for (const std::uint32_t index : buckets.exchange()) {
      if (distances[index] != examples::kUnreached) continue;
      distances[index] = distance;
      frontier.push_back(index);
    }
    if (sum_with_mpi(frontier.size()) == 0) return distances;
    for (const std::uint32_t index : frontier) {
      for (const auto [rank, neighbor] : graph.neighbors[index]) buckets.append(rank, neighbor);
    }
  }
}

struct LabelUpdate {
  std::uint32_t index;
  std::uint32_t label;
};

VertexValues compute_components_with_mpi(const Graph& graph, MpiBuckets<LabelUpdate>& buckets) {
  examples::Labels labels(graph);
  const auto append = [&](int rank, std::uint32_t index, std::uint32_t label) { buckets.append(rank, {index, label}); };
  while (sum_with_mpi(labels.propagate_changes(graph, append)) != 0) {
    for (const auto [index, label] : buckets.exchange()) labels.lower_label(index, label);
  }
  return labels.values;
}

/// `run_rpc` and `run_mpi` take a vertex that changes with each batch, and must give equal results.
template <typename RunRpc, typename RunMpi>
void compare_graph_program(Trial& trial, RunRpc run_rpc, RunMpi run_mpi) {
  std::uint64_t batch = 0;
  std::uint32_t vertex = 0;
  VertexValues result;
  const auto prepare = [&](std::size_t) { vertex = examples::make_edge(kGraphScale, batch++).first; };
  const auto check_rpc = [&](std::size_t) { require(result == run_mpi(vertex), "the result differs from MPI's"); };
  const auto check_mpi = [&](std::size_t) { require(result == run_rpc(vertex), "the result differs from Fletch's"); };
  trial.compare(
      {.run = [&](std::size_t) { result = run_rpc(vertex); }, .prepare = prepare, .check = check_rpc, .count = 1},
      {{"MPI_Alltoallv", [&](std::size_t) { result = run_mpi(vertex); }, 1.2, prepare, check_mpi, {}, 1}});
}

void compare_breadth_first_search(Trial& trial) {
  const Graph graph(dartx::all_units(), kGraphScale);
  MpiBuckets<std::uint32_t> buckets(kMaxEdgeEnds);
  compare_graph_program(
      trial, [&](std::uint32_t root) { return compute_distances(graph, root); },
      [&](std::uint32_t root) { return compute_distances_with_mpi(graph, root, buckets); });
}

void compare_connected_components(Trial& trial) {
  const Graph graph(dartx::all_units(), kGraphScale);
  MpiBuckets<LabelUpdate> buckets(kMaxEdgeEnds);
  compare_graph_program(
      trial, [&](std::uint32_t) { return compute_components(graph); },
      [&](std::uint32_t) { return compute_components_with_mpi(graph, buckets); });
}

void compare_tree_search(Trial& trial) {
  constexpr std::size_t kRootCount = 2000;
  const auto team = dartx::all_units();
  dartx::TaskPool<std::uint64_t> pool(team);
  const std::size_t expected = examples::count_nodes_serially(0, kRootCount);
  const auto run_pool = [&](std::size_t) {
    require(examples::count_nodes(team, pool, 0, kRootCount) == expected, "tree search: wrong node count");
  };
  const auto run_serially = [&](std::size_t) {
    if (team.rank() == 0) do_not_optimize(examples::count_nodes_serially(0, kRootCount));
  };
  trial.compare({.run = run_pool, .count = 1},
                {{.name = "one unit", .run = run_serially, .target = 1 / (0.9 * team.size()), .count = 1}});
}

}  // namespace

void add_rpc_example_cases() {
  register_case("breadth_first_search", compare_breadth_first_search);
  register_case("connected_components", compare_connected_components);
  register_case("tree_search", compare_tree_search);
}

}  // namespace fletch::bench
