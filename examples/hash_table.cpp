#include "hash_table.hpp"

int main() {
  constexpr std::size_t kSlotCount = 512;
  constexpr std::size_t kKeyCount = kSlotCount / 2;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  const examples::CountTable table(team, kSlotCount);

  bool correct = false;
  const double seconds = examples::measure_seconds(team, [&] {
    correct = examples::count_keys(table, team.rank(), team.size(), 0, kKeyCount, [&] { team.barrier(); });
  });

  return examples::report_result(team, "additions and lookups", 4 * kKeyCount * team.size(), seconds, correct);
}
