#include "dart-base/src/config/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <numeric>
#include <type_traits>
#include <utility>

#include "dart-base/src/config/placement.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

std::string to_upper_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

template <typename Enum>
bool parse_choice(std::string_view text, std::initializer_list<std::string_view> names, Enum& value) {
  const auto* found = std::ranges::find(names, to_upper_case(text));
  if (found == names.end()) return false;
  value = static_cast<Enum>(found - names.begin());
  return true;
}

bool parse_boolean(std::string_view text, bool& value) {
  int index = 0;
  if (!parse_choice(text, {"0", "1", "OFF", "ON", "NO", "YES", "FALSE", "TRUE"}, index)) return false;
  value = index % 2 == 1;
  return true;
}

template <typename Number>
bool parse_at_least(std::string_view text, Number minimum, Number& value) {
  Number parsed{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), parsed);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(parsed) || parsed < minimum) {
    return false;
  }
  value = parsed;
  return true;
}

template <auto kMember>
bool parse_auto_switch(std::string_view text, Settings& settings) {
  using Mode = std::remove_reference_t<decltype(settings.*kMember)>;
  bool on = false;
  if (!parse_boolean(text, on)) return parse_choice(text, {"AUTO"}, settings.*kMember);
  settings.*kMember = on ? Mode::kOn : Mode::kOff;
  return true;
}

template <std::string Settings::* kMember>
bool parse_file_name(std::string_view text, Settings& settings) {
  settings.*kMember = text;
  return true;
}

constexpr auto kSettingTable = std::to_array<SettingSpec>({
    {"DART_LOG_LEVEL", "error, warn, info, debug or trace", "warn", "How much the runtime prints",
     [](std::string_view text, Settings& settings) {
       return parse_choice(text, {"ERROR", "WARN", "INFO", "DEBUG", "TRACE"}, settings.log_level);
     }},
    {"DART_PROGRESS", "auto, on or off", "auto", "Run a thread that drives MPI while the program computes",
     parse_auto_switch<&Settings::progress>},
    {"DART_RDMA", "auto, on or off", "auto", "Put global memory under static windows, which RDMA needs",
     parse_auto_switch<&Settings::rdma>},
    {"DART_RDMA_MIB", "a positive integer", "16", "The MiB of dart_memalloc memory that RDMA reaches on each unit",
     [](std::string_view text, Settings& settings) { return parse_at_least(text, 1, settings.rdma_mib); }},
    {"DART_CHECK", "0 or 1", "0", "Compare the members' arguments in every collective, which then synchronizes",
     [](std::string_view text, Settings& settings) { return parse_boolean(text, settings.check_every_call); }},
    {"DART_COLLECTIVES", "a list such as tree_radix=8,rooted=synchronizing", "",
     "Override the algorithms and thresholds of collectives",
     [](std::string_view text, Settings& settings) { return settings.collectives.parse(text); }},
    {"DART_HANG_WARN", "seconds, or 0 for never", "300", "Print what a unit waits for once it has waited this long",
     [](std::string_view text, Settings& settings) { return parse_at_least(text, 0.0, settings.hang_warn_seconds); }},
    {"DART_RPC_BUFFER_KIB", "an integer from 64", "32768", "A unit's buffers for the remote calls of one team",
     [](std::string_view text, Settings& settings) { return parse_at_least(text, 64, settings.rpc_buffer_kib); }},
    {"DART_PROFILE", "0 or 1", "0", "Print a summary of calls, bytes and time at exit",
     [](std::string_view text, Settings& settings) { return parse_boolean(text, settings.profile); }},
    {"DART_TRACE", "a file name", "", "Write a timeline that Perfetto opens", parse_file_name<&Settings::trace>},
    {"DART_FABRIC", "a file name", "", "Read the network's switches from a file in Slurm's format",
     parse_file_name<&Settings::fabric>},
    {"DART_PLACEMENT", "auto, compact, spread or cores such as 0,0,28-31", "auto",
     "The cores that locality reports for the units; binds nothing",
     [](std::string_view text, Settings& settings) {
       if (!Placement::parse(text)) return false;
       settings.placement = text;
       return true;
     }},
    {"DASH_MAX_SHMEM_MBPS", "a positive integer", "1235", "The shared-memory bandwidth that locality records report",
     [](std::string_view text, Settings& settings) { return parse_at_least(text, 1, settings.max_shmem_mbps); }},
});

size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char character : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (character == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

/// The setting of which `name` is probably a misspelling, or null. The prefix, DART_ or DASH_, is not compared.
const SettingSpec* find_closest_setting(std::string_view name) {
  constexpr size_t kPrefixLength = 5;
  const auto distance = [&](const SettingSpec& spec) {
    return compute_edit_distance(name.substr(kPrefixLength), spec.name.substr(kPrefixLength));
  };
  const SettingSpec& best = *std::ranges::min_element(kSettingTable, {}, distance);
  return distance(best) <= std::max<size_t>(2, (best.name.size() - kPrefixLength) / 3) ? &best : nullptr;
}

// Environment modules and build systems say where a package is installed with names like DART_ROOT.
bool is_installation_variable(std::string_view name) {
  constexpr auto kSuffixes = std::to_array<std::string_view>(
      {"_ROOT", "_HOME", "_DIR", "_PATH", "_PREFIX", "_BASE", "_INC", "_INCLUDE", "_LIB", "_SDK", "_VERSION"});
  return std::ranges::any_of(kSuffixes, [&](std::string_view suffix) { return name.ends_with(suffix); });
}

void apply_variable(std::string_view name, std::string_view value, Settings& settings) {
  const auto* spec = std::ranges::find(kSettingTable, name, &SettingSpec::name);
  std::string warning;
  if (spec != kSettingTable.end()) {
    if (value.empty() || spec->parse(value, settings)) return;
    warning = std::format("{}='{}' is invalid: expected {}; using {}", name, value, spec->accepts, spec->default_value);
  } else {
    const std::string upper_case_name = to_upper_case(name);
    if (!upper_case_name.starts_with("DART_")) return;
    if (const SettingSpec* closest = find_closest_setting(upper_case_name)) {
      warning = std::format("{} is not a setting; did you mean {}?", name, closest->name);
    } else if (name == upper_case_name && !is_installation_variable(name)) {
      warning = std::format("{} is not a setting; `fletch env` lists them", name);
    } else {
      return;
    }
  }
  settings.warnings.push_back(std::move(warning));
}

template <typename Visit>
void for_each_variable(const char* const* environment, Visit visit) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const size_t equals = entry.find('=');
    // A job script saved with CRLF leaves a carriage return at the end of each value.
    if (equals != std::string_view::npos) visit(entry.substr(0, equals), text::trim(entry.substr(equals + 1)));
  }
}

}  // namespace

std::span<const SettingSpec> get_setting_table() { return kSettingTable; }

std::string_view find_setting_value(const SettingSpec& spec, const char* const* environment) {
  std::string_view given;
  for_each_variable(environment, [&](std::string_view name, std::string_view value) {
    Settings scratch;
    if (name == spec.name && spec.parse(value, scratch)) given = value;
  });
  return given;
}

Settings make_default_settings() {
  Settings settings;
  for (const SettingSpec& spec : kSettingTable) spec.parse(spec.default_value, settings);
  return settings;
}

Settings read_settings(const char* const* environment) {
  Settings settings = make_default_settings();
  for_each_variable(environment,
                    [&](std::string_view name, std::string_view value) { apply_variable(name, value, settings); });
  return settings;
}

Settings read_settings() { return read_settings(environ); }

}  // namespace fletch
