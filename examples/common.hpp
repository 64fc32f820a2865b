// Helpers shared by the examples.
#pragma once

#include <dash/dart/if/dartx.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <print>

namespace examples {

/// SplitMix64's finalizer: consecutive inputs give distinct, random-looking outputs.
constexpr std::uint64_t mix_bits(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// The `index`-th random number of a rank. Any unit can recompute it to check a result.
constexpr std::uint64_t get_random_value(int rank, std::uint64_t index) {
  return mix_bits(((static_cast<std::uint64_t>(rank) + 1) << 40) + index);
}

/// Maps the upper 32 bits of `random` to a rank in [0, `unit_count`), without a division.
constexpr int get_owner_rank(std::uint64_t random, int unit_count) {
  return static_cast<int>(((random >> 32) * static_cast<std::uint64_t>(unit_count)) >> 32);
}

/// Collective. The time until all members have finished `work`.
template <typename Work>
double measure_seconds(dartx::TeamView team, Work work) {
  team.barrier();
  const auto start = std::chrono::steady_clock::now();
  work();
  team.barrier();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Collective. Prints one line, and returns the program's exit status.
inline int report_result(dartx::TeamView team, const char* label, std::size_t count, double seconds, bool correct) {
  const bool all_correct = dartx::allreduce(team, correct ? 1 : 0, dartx::Op::kMin) == 1;
  if (team.rank() == 0) {
    std::println("{} {} on {} units in {:.3f} ms: {}", count, label, team.size(), 1e3 * seconds,
                 all_correct ? "verified" : "WRONG");
  }
  return all_correct ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace examples
