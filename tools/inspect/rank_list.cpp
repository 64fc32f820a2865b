#include "tools/inspect/rank_list.hpp"

#include <algorithm>

#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::inspect {
namespace {

UnitSet parse_rank_range(std::string_view text) {
  const size_t dash = text.find('-');
  const size_t colon = dash == std::string_view::npos ? dash : text.find(':', dash);
  const int64_t first = text::to_number<int64_t>(text.substr(0, dash)).value_or(-1);
  const int64_t last = dash == std::string_view::npos
                           ? first
                           : text::to_number<int64_t>(text.substr(dash + 1, colon - dash - 1)).value_or(-1);
  const int64_t stride =
      colon == std::string_view::npos ? 1 : text::to_number<int64_t>(text.substr(colon + 1)).value_or(0);
  if (first < 0 || last < first || last >= kMaxRanks || stride < 1 || stride >= kMaxRanks) {
    fail(DART_ERR_INVAL, "'{}' is not a rank below {} or a range such as 0-3", text, kMaxRanks);
  }
  return UnitSet::strided(static_cast<int>(first), static_cast<int>(stride),
                          static_cast<int>((last - first) / stride + 1));
}

}  // namespace

UnitSet parse_rank_list(std::string_view text) {
  std::vector<UnitSet> parts;
  for (const std::string& range : text::split(text, ", \t\r\n")) parts.push_back(parse_rank_range(range));
  // Merge pairwise, to avoid quadratic time for many ranges.
  for (size_t distance = 1; distance < parts.size(); distance *= 2) {
    for (size_t i = 0; i + distance < parts.size(); i += 2 * distance) {
      parts[i] = UnitSet::unite(parts[i], parts[i + distance]);
    }
  }
  return parts.empty() ? UnitSet() : parts.front();
}

UnitSet make_unit_set(std::vector<int> ranks) {
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return UnitSet::from_sorted(ranks);
}

}  // namespace fletch::inspect
