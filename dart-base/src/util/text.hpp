#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fletch::text {

inline constexpr std::string_view kDigits = "0123456789";

constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }
constexpr bool is_blank(char character) {
  return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}
constexpr bool is_printable(char character) { return character >= ' ' && character <= '~'; }

std::string_view trim(std::string_view text);
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Removes the text before the first `separator` from `rest`, along with the separator, and returns it.
std::string_view take_until(std::string_view& rest, char separator);

/// Removes the first blank-separated word from `rest` and returns it.
std::string_view take_word(std::string_view& rest);

/// The pieces of `text` between any of the `separators`, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

/// The 1-based number of the line that contains `offset`.
std::size_t get_line_number(std::string_view text, std::size_t offset);

/// Replaces whitespace with spaces, and other bytes that are not printable ASCII with '?'.
std::string make_printable(std::string_view text);

/// Formats `text` for an error message: quoted, printable, and truncated if it is long.
std::string quote(std::string_view text);

/// Parses all of `text` as a number. Returns nullopt on invalid syntax or overflow.
template <typename Number>
std::optional<Number> to_number(std::string_view text, int base = 10) {
  Number value{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, value, base);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

}  // namespace fletch::text
