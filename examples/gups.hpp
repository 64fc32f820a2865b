// Random-access updates (GUPS): every unit XORs random numbers into random words of a distributed table.
#pragma once

#include <span>

#include "common.hpp"

namespace examples {

/// The maximum number of updates that a unit may have in flight, as in the HPC Challenge's rules.
constexpr std::size_t kLookAhead = 1024;

/// Applies the caller's updates `first` to `first + count - 1`. The size of each part is a power of two.
inline void update_randomly(dartx::TeamView team, const dartx::Allocation<std::uint64_t>& table, std::size_t first,
                            std::size_t count) {
  const std::size_t mask = table.local().size() - 1;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t random = get_random_value(team.rank(), first + i);
    dartx::AtomicRef(table.at(get_owner_rank(random, team.size()), random & mask)).apply(dartx::Op::kBitXor, random);
    if ((i + 1) % kLookAhead == 0) {
      table.flush();
    }
  }
  table.flush();
}

/// Undoes every unit's updates of `part`, serially. True if that leaves it zero, so that none was lost.
inline bool undo_updates(int rank, int unit_count, std::span<std::uint64_t> part, std::size_t first,
                         std::size_t count) {
  for (int origin = 0; origin < unit_count; ++origin) {
    for (std::size_t i = first; i < first + count; ++i) {
      const std::uint64_t random = get_random_value(origin, i);
      if (get_owner_rank(random, unit_count) == rank) {
        part[random & (part.size() - 1)] ^= random;
      }
    }
  }
  std::uint64_t residue = 0;
  for (const std::uint64_t word : part) {
    residue |= word;
  }
  return residue == 0;
}

}  // namespace examples
