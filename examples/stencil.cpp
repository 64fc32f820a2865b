#include "stencil.hpp"

int main() {
  constexpr examples::Strip kStrip{.rows = 16, .width = 32};
  constexpr std::size_t kStepCount = 200;
  constexpr int kSeed = 1;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  examples::Stencil stencil(team, kStrip);
  kStrip.fill(stencil.grid(), team.rank(), kSeed);

  const double seconds = examples::measure_seconds(team, [&] { stencil.run(kStepCount); });

  const bool correct = kStrip.matches_serial(stencil.grid(), team.rank(), team.size(), kSeed, kStepCount);
  return examples::report_result(team, "steps", kStepCount, seconds, correct);
}
