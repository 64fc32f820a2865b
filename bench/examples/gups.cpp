#include "examples/gups.hpp"

#include "bench/examples/cases.hpp"
#include "bench/examples/window.hpp"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

void update_with_mpi(const WordWindow& table, std::size_t first, std::size_t count) {
  const int rank = get_rank();
  const int units = get_unit_count();
  const std::size_t mask = table.local().size() - 1;
  std::uint64_t in_flight[examples::kLookAhead];
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t& random = in_flight[i % examples::kLookAhead];
    random = examples::get_random_value(rank, first + i);
    MPI_Accumulate(&random, 1, MPI_UINT64_T, examples::get_owner_rank(random, units),
                   static_cast<MPI_Aint>(random & mask), 1, MPI_UINT64_T, MPI_BXOR, table.get());
    if ((i + 1) % examples::kLookAhead == 0) {
      MPI_Win_flush_all(table.get());
    }
  }
  MPI_Win_flush_all(table.get());
}

void compare_gups(Trial& trial, std::size_t words) {
  constexpr std::size_t kUpdates = 16 * examples::kLookAhead;
  const auto team = dartx::all_units();
  const dartx::Allocation<std::uint64_t> table(team, words);
  const WordWindow window(words);
  std::size_t first = 0;
  const auto undo = [&](std::span<std::uint64_t> part) {
    return [&, part](std::size_t count) {
      require(examples::undo_updates(team.rank(), team.size(), part, first, count),
              "GUPS: the table is not zero after undoing the updates");
      first += count;
    };
  };
  // Takes the page faults before the timing, as the window did.
  for (int rank = 0; rank < team.size(); ++rank) {
    const std::span<std::uint64_t> part = table.part(rank).direct();
    std::ranges::fill(part, 0);
  }
  trial.compare({.run = [&](std::size_t count) { examples::update_randomly(team, table, first, count); },
                 .check = undo(table.local()),
                 .count = kUpdates},
                {{.name = "MPI_Accumulate",
                  .run = [&](std::size_t count) { update_with_mpi(window, first, count); },
                  .target = 1 / 10.0,
                  .check = undo(window.local()),
                  .count = kUpdates}});
}

}  // namespace

void add_gups_cases() {
  register_case("gups/512KiB", [](Trial& trial) { compare_gups(trial, 1 << 16); });
  register_case("gups/64MiB", [](Trial& trial) { compare_gups(trial, 1 << 23); });
}

}  // namespace fletch::bench
