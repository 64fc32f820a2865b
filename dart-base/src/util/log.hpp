#pragma once

#include <cstdint>
#include <format>
#include <string_view>

namespace fletch {

enum class LogLevel : std::uint8_t { kError, kWarn, kInfo, kDebug, kTrace };

void print_formatted_message(std::string_view format, std::format_args arguments);

/// Prints one line on standard error in a single write, so that the lines of different units do not interleave.
template <typename... Arguments>
void print_message(std::format_string<const Arguments&...> format, const Arguments&... arguments) {
  print_formatted_message(format.get(), std::make_format_args(arguments...));
}

}  // namespace fletch
