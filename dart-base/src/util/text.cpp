#include "dart-base/src/util/text.hpp"

#include <algorithm>
#include <cctype>

namespace fletch::text {

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right,
                            [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + 1));
  return taken;
}

std::string_view take_word(std::string_view& rest) {
  rest = trim(rest);
  const std::string_view word = rest.substr(0, std::find_if(rest.begin(), rest.end(), is_blank) - rest.begin());
  rest.remove_prefix(word.size());
  return word;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    start += words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start)).size();
  }
  return words;
}

std::size_t get_line_number(std::string_view text, std::size_t offset) {
  text = text.substr(0, offset);
  return 1 + std::count(text.begin(), text.end(), '\n');
}

std::string make_printable(std::string_view text) {
  std::string result(text);
  for (char& character : result) {
    if (!is_printable(character)) character = is_blank(character) ? ' ' : '?';
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kMaxQuotedLength = 60;
  const std::string_view shown = text.substr(0, kMaxQuotedLength);
  std::string quoted = "'";
  quoted.append(make_printable(shown)).append(text.size() > kMaxQuotedLength ? "...'" : "'");
  if (!std::all_of(shown.begin(), shown.end(),
                   [](char character) { return is_printable(character) || is_blank(character); })) {
    quoted += " (each ? is a byte that is not printable ASCII)";
  }
  return quoted;
}

}  // namespace fletch::text
