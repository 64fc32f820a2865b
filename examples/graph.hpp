// Breadth-first search and connected components on an R-MAT graph, with one remote call for each edge.
#pragma once

#include <dash/dart/if/dartx_rpc.hpp>

#include <cstdint>
#include <utility>
#include <vector>

#include "common.hpp"

namespace examples {

constexpr std::uint32_t kEdgesPerVertex = 16;
constexpr std::uint32_t kUnreached = UINT32_MAX;

/// Edge `index` among 2^`scale` vertices, with Graph500's probabilities: 0.57, 0.19, 0.19 and 0.05.
constexpr std::pair<std::uint32_t, std::uint32_t> make_edge(int scale, std::uint64_t index) {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  for (int level = 0; level < scale; ++level) {
    const std::uint64_t percentile = get_random_value(level, index) % 100;
    from = 2 * from + (percentile >= 76 ? 1 : 0);
    to = 2 * to + ((percentile >= 57 && percentile < 76) || percentile >= 95 ? 1 : 0);
  }
  // A permutation that spreads the high degrees over the units. It keeps vertex 0, which has the highest.
  const auto permute = [&](std::uint32_t vertex) {
    vertex = vertex * 0x9e3779b1 & ((1U << scale) - 1);
    return vertex ^ (vertex >> (scale / 2));
  };
  return {permute(from), permute(to)};
}

/// An undirected graph. Vertex v is local vertex v / size of rank v % size.
struct Graph {
  struct Neighbor {
    int rank;
    std::uint32_t index;
  };

  /// Collective.
  Graph(dartx::TeamView members, int scale)
      : team(members), neighbors(((1U << scale) + team.size() - 1 - team.rank()) / team.size()) {
    const auto locate = [&](std::uint32_t vertex) {
      return Neighbor{static_cast<int>(vertex % team.size()), vertex / team.size()};
    };
    const dartx::Rpc link(team, [&](std::uint32_t index, Neighbor other) { neighbors[index].push_back(other); });
    for (std::uint64_t edge = team.rank(); edge < std::uint64_t{kEdgesPerVertex} << scale; edge += team.size()) {
      const auto [from, to] = make_edge(scale, edge);
      link.send(locate(from).rank, locate(from).index, locate(to));
      link.send(locate(to).rank, locate(to).index, locate(from));
    }
  }

  [[nodiscard]] std::uint32_t get_vertex(std::uint32_t index) const { return index * team.size() + team.rank(); }

  dartx::TeamView team;
  std::vector<std::vector<Neighbor>> neighbors;  // By local vertex.
};

/// Collective. Returns each local vertex's distance from `root`.
inline std::vector<std::uint32_t> compute_distances(const Graph& graph, std::uint32_t root) {
  std::vector<std::uint32_t> distances(graph.neighbors.size(), kUnreached);
  std::vector<std::uint32_t> next_frontier;
  std::uint32_t distance = 0;
  const dartx::Rpc visit(graph.team, [&](std::uint32_t index) {
    if (distances[index] == kUnreached) {
      distances[index] = distance;
      next_frontier.push_back(index);
    }
  });
  if (graph.team.rank() == 0) {
    visit.send(static_cast<int>(root % graph.team.size()), root / graph.team.size());
  }
  dartx::rpc_barrier(graph.team);
  while (dartx::allreduce(graph.team, next_frontier.size(), dartx::Op::kSum) != 0) {
    ++distance;
    for (const std::uint32_t index : std::exchange(next_frontier, {})) {
      for (const auto [rank, neighbor] : graph.neighbors[index]) {
        visit.send(rank, neighbor);
      }
    }
    dartx::rpc_barrier(graph.team);
  }
  return distances;
}

/// The state of label propagation: each vertex takes the lowest label that reaches it, and passes that on.
struct Labels {
  explicit Labels(const Graph& graph) : is_changed(graph.neighbors.size(), 1) {
    for (std::uint32_t index = 0; index < graph.neighbors.size(); ++index) {
      values.push_back(graph.get_vertex(index));
    }
  }

  void lower_label(std::uint32_t index, std::uint32_t label) {
    if (label < values[index]) {
      values[index] = label;
      is_changed[index] = 1;
    }
  }

  /// Calls `send(rank, index, label)` for each edge of each changed vertex. Returns the number of those vertices.
  template <typename Send>
  std::size_t propagate_changes(const Graph& graph, Send send) {
    std::size_t changed_count = 0;
    for (std::uint32_t index = 0; index < values.size(); ++index) {
      if (std::exchange(is_changed[index], 0) != 0) {
        ++changed_count;
        for (const std::uint32_t label = values[index]; const auto [rank, neighbor] : graph.neighbors[index]) {
          send(rank, neighbor, label);
        }
      }
    }
    return changed_count;
  }

  std::vector<std::uint32_t> values;
  std::vector<std::uint16_t> is_changed;
};

/// Collective. Returns the lowest vertex in each local vertex's component.
inline std::vector<std::uint32_t> compute_components(const Graph& graph) {
  Labels labels(graph);
  const dartx::Rpc lower(graph.team,
                         [&](std::uint32_t index, std::uint32_t label) { labels.lower_label(index, label); });
  std::size_t changed_count = 0;
  do {
    changed_count =
        labels.propagate_changes(graph, [&](int rank, auto... arguments) { lower.send(rank, arguments...); });
    dartx::rpc_barrier(graph.team);
  } while (dartx::allreduce(graph.team, changed_count, dartx::Op::kSum) != 0);
  return labels.values;
}

/// The serial reference: lowers each vertex's value to a neighbor's plus `step` until none changes, and returns the
/// values of the local vertices.
inline std::vector<std::uint32_t> relax_serially(const Graph& graph, int scale, std::vector<std::uint32_t> values,
                                                 std::uint32_t step) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges;
  for (std::uint64_t edge = 0; edge < std::uint64_t{kEdgesPerVertex} << scale; ++edge) {
    const auto [from, to] = make_edge(scale, edge);
    edges.insert(edges.end(), {{from, to}, {to, from}});
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (const auto& [from, to] : edges) {
      if (values[from] != kUnreached && values[from] + step < values[to]) {
        values[to] = values[from] + step;
        has_changed = true;
      }
    }
  }
  std::vector<std::uint32_t> local_values(graph.neighbors.size());
  for (std::uint32_t index = 0; index < local_values.size(); ++index) {
    local_values[index] = values[graph.get_vertex(index)];
  }
  return local_values;
}

}  // namespace examples
