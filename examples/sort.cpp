#include "sort.hpp"

int main() {
  constexpr std::size_t kKeyCount = 20'000;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  examples::Keys keys = examples::make_random_keys(team.rank(), 0, kKeyCount);

  const double seconds = examples::measure_seconds(team, [&] {
    std::ranges::sort(keys);
    keys = examples::sort_distributed(team, std::move(keys));
  });

  const bool correct = examples::matches_serial_sort(team, keys, 0, kKeyCount);
  return examples::report_result(team, "keys sorted", kKeyCount * team.size(), seconds, correct);
}
