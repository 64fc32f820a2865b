#include "dart-base/src/config/collective_tuning.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <ranges>

#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

constexpr auto kTuningTable = std::to_array<TuningParameter>({
    {"flat_max_units", &CollectiveTuning::flat_max_units},
    {"tree_radix", &CollectiveTuning::tree_radix, 2, 8192},
    {.name = "levels", .member = &CollectiveTuning::levels, .choices = "hardware|none"},
    {.name = "rooted", .member = &CollectiveTuning::rooted, .choices = "eager|synchronizing"},
    {"eager_max_bytes", &CollectiveTuning::eager_max_bytes, 0, CollectiveTuning::kMaxEagerBytes},
    {"network_radix", &CollectiveTuning::network_radix, 2, 64},
    {"one_step_reduction_max_bytes", &CollectiveTuning::one_step_reduction_max_bytes, 0, 32768},
    {"reduction_segment_bytes", &CollectiveTuning::reduction_segment_bytes, 4096, 1073741824},
    {"leader_allgather_max_bytes", &CollectiveTuning::leader_allgather_max_bytes},
});

std::optional<std::uint64_t> parse_tuning_value(const TuningParameter& parameter, std::string_view text) {
  std::uint64_t value = 0;
  for (const auto choice : std::views::split(parameter.choices, '|')) {
    if (std::string_view(choice) == text) return value;
    ++value;
  }
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_valid = parameter.choices.empty() && error == std::errc() && end == text.data() + text.size() &&
                        value >= parameter.minimum && value <= parameter.maximum;
  return is_valid ? std::optional(value) : std::nullopt;
}

}  // namespace

std::span<const TuningParameter> get_tuning_table() { return kTuningTable; }

bool CollectiveTuning::parse(std::string_view text) {
  CollectiveTuning parsed = *this;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view assignment(part);
    const std::size_t equals = assignment.find('=');
    const auto* parameter =
        std::ranges::find(kTuningTable, text::trim(assignment.substr(0, equals)), &TuningParameter::name);
    if (equals == std::string_view::npos || parameter == kTuningTable.end()) return false;
    const std::optional value = parse_tuning_value(*parameter, text::trim(assignment.substr(equals + 1)));
    if (!value) return false;
    parsed.*parameter->member = *value;
  }
  *this = parsed;
  return true;
}

}  // namespace fletch
