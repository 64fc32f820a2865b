// Counts words in a distributed map. The text is generated, with a few very frequent words and many rare ones.
#include <dash/dart/if/dartx_containers.hpp>

#include <map>
#include <string>

#include "common.hpp"

namespace {

std::string make_word(int rank, std::size_t index) {
  const std::uint64_t random = examples::get_random_value(rank, index);
  return "word" + std::to_string(random >> (48 + random % 16));
}

}  // namespace

int main() {
  constexpr std::size_t kWordsPerUnit = 20'000;
  const dartx::Runtime runtime;
  const auto team = dartx::all_units();
  dartx::DistributedMap<std::string, long> counts(team);

  const double seconds = examples::measure_seconds(team, [&] {
    for (std::size_t index = 0; index < kWordsPerUnit; ++index) {
      counts.insert_or_combine(make_word(team.rank(), index), 1, std::plus());
    }
    dartx::rpc_barrier(team);
  });

  std::map<std::string, long> expected;
  for (int rank = 0; rank < team.size(); ++rank) {
    for (std::size_t index = 0; index < kWordsPerUnit; ++index) {
      ++expected[make_word(rank, index)];
    }
  }
  bool correct = counts.size() == expected.size();
  for (const auto& [word, count] : counts.local()) {
    correct = correct && count == expected[word];
  }
  return examples::report_result(team, "words", kWordsPerUnit * team.size(), seconds, correct);
}
