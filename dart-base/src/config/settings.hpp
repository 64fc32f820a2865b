#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dart-base/src/config/collective_tuning.hpp"
#include "dart-base/src/util/log.hpp"

namespace fletch {

enum class ProgressMode { kAuto, kOn, kOff };
enum class RdmaMode { kAuto, kOn, kOff };

/// The settings from environment variables. The defaults are in the setting table, so construct this with
/// `read_settings`.
struct Settings {
  LogLevel log_level{};
  int max_shmem_mbps{};
  ProgressMode progress{};
  RdmaMode rdma{};
  int rdma_mib{};
  bool check_every_call{};
  CollectiveTuning collectives;
  double hang_warn_seconds{};  ///< 0 turns the warning off.
  int rpc_buffer_kib{};
  bool profile{};
  std::string trace;
  std::string fabric;
  std::string placement;
  std::vector<std::string> warnings;  ///< One line for each misspelled or invalid variable.

  /// Prints a line if `log_level` is at least `level`.
  template <typename... Arguments>
  void log(LogLevel level, std::format_string<const Arguments&...> format, const Arguments&... arguments) const {
    if (log_level >= level) print_message(format, arguments...);
  }
};

/// One row of the table that drives parsing, warnings and `fletch env`.
struct SettingSpec {
  std::string_view name;
  std::string_view accepts;
  std::string_view default_value;
  std::string_view help;
  bool (*parse)(std::string_view text, Settings& settings);  ///< Changes nothing if `text` is invalid.
};

std::span<const SettingSpec> get_setting_table();

/// The value that `spec` takes from a null-terminated `NAME=value` list; empty if it is unset or invalid.
std::string_view find_setting_value(const SettingSpec& spec, const char* const* environment);

Settings read_settings(const char* const* environment);
Settings read_settings();
Settings make_default_settings();

}  // namespace fletch
