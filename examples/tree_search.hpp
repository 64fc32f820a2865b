// Unbalanced tree search: counts the nodes of a random binomial tree, whose subtrees differ enormously in size.
#pragma once

#include <dash/dart/if/dartx_containers.hpp>

#include <cstdint>
#include <vector>

#include "common.hpp"

namespace examples {

/// Calls `visit(child)` for each child of `node`: 4 with a probability of 0.249, and otherwise none.
template <typename Visit>
void expand_node(std::uint64_t node, Visit visit) {
  constexpr int kHashRounds = 32;  // In place of the SHA-1 of the UTS benchmark.
  for (int round = 0; round < kHashRounds; ++round) {
    node = mix_bits(node + 1);
  }
  for (std::uint64_t child = 0; node % 1000 < 249 && child < 4; ++child) {
    visit(mix_bits(node) + child);
  }
}

/// Collective. Counts the nodes of the trees `first_root` to `first_root + root_count - 1`, which all start on rank 0.
inline std::size_t count_nodes(dartx::TeamView team, dartx::TaskPool<std::uint64_t>& pool, std::uint64_t first_root,
                               std::size_t root_count) {
  for (std::size_t root = 0; team.rank() == 0 && root < root_count; ++root) {
    pool.push(first_root + root);
  }
  std::size_t count = 0;
  pool.run([&](std::uint64_t node) {
    ++count;
    expand_node(node, [&](std::uint64_t child) { pool.push(child); });
  });
  return dartx::allreduce(team, count, dartx::Op::kSum);
}

inline std::size_t count_nodes_serially(std::uint64_t first_root, std::size_t root_count) {
  std::vector<std::uint64_t> stack;
  stack.reserve(root_count);
  for (std::size_t root = 0; root < root_count; ++root) {
    stack.push_back(first_root + root);
  }
  std::size_t count = 0;
  for (; !stack.empty(); ++count) {
    const std::uint64_t node = stack.back();
    stack.pop_back();
    expand_node(node, [&](std::uint64_t child) { stack.push_back(child); });
  }
  return count;
}

}  // namespace examples
