#include "dart-base/src/config/placement.hpp"

#include <sstream>
#include <string>

#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

constexpr int kMaxListedCores = 1 << 20;

std::optional<std::vector<int>> parse_core_list(const std::string& text) {
  std::vector<int> cores;
  std::istringstream input(text + ',');
  while (input.peek() != std::istringstream::traits_type::eof()) {
    int first = -1;
    char separator = 0;
    input >> first >> separator;
    int last = first;
    if (separator == '-') input >> last >> separator;
    if (!input || separator != ',' || first < 0 || last < first || last >= kMaxListedCores) return std::nullopt;
    for (int core = first; core <= last; ++core) cores.push_back(core);
    if (cores.size() > kMaxListedCores) return std::nullopt;
  }
  return cores;
}

}  // namespace

std::optional<Placement> Placement::parse(std::string_view text) {
  if (text.empty() || text::equals_ignoring_case(text, "auto")) return Placement{};
  if (text::equals_ignoring_case(text, "compact")) return Placement{Rule::kCompact, {}};
  if (text::equals_ignoring_case(text, "spread")) return Placement{Rule::kSpread, {}};
  auto cores = parse_core_list(std::string(text));
  if (!cores) return std::nullopt;
  return Placement{Rule::kListed, std::move(*cores)};
}

int Placement::get_core_index(int unit, int local_rank, int local_count, int core_count) const {
  if (rule == Rule::kListed) return cores[unit % cores.size()];
  if (rule == Rule::kSpread) return static_cast<int>(std::int64_t{local_rank} * core_count / local_count);
  return local_rank % core_count;
}

}  // namespace fletch
