#include "gups.hpp"

int main() {
  constexpr std::size_t kWordCount = 1 << 20;
  constexpr std::size_t kUpdateCount = 20'000;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  const dartx::Allocation<std::uint64_t> table(team, kWordCount);

  const double seconds =
      examples::measure_seconds(team, [&] { examples::update_randomly(team, table, 0, kUpdateCount); });

  const bool correct = examples::undo_updates(team.rank(), team.size(), table.local(), 0, kUpdateCount);
  return examples::report_result(team, "updates", kUpdateCount * team.size(), seconds, correct);
}
