#include "tools/cli/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <nlohmann/json.hpp>
#include <print>

#include "dart-base/src/util/error.hpp"

namespace fletch::tool {
namespace {

/// Byte length of the first UTF-8 character of `text`, or 0 if it is malformed, a control or invalid in XML.
std::size_t get_printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(next) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
  }
  const unsigned minimum = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool reserved = (code >= 0xd800 && code <= 0xdfff) || code == 0xfffe || code == 0xffff || code > 0x10ffff;
  return code >= minimum && !reserved ? length : 0;
}

void print_diagnostic(std::string_view kind, std::string_view message) {
  std::string text = std::format("fletch: {}: ", kind);
  for (std::size_t start = 0; start < message.size();) {
    const std::size_t end = std::min(message.find('\n', start), message.size());
    text += escape_text(message.substr(start, end - start)) + '\n';
    start = end + 1;
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace

std::string escape_text(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = get_printable_length(text);
    result += length > 0 ? std::string(text.substr(0, length))
                         : std::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string format_count(std::int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return std::format("1 {}", noun);
  return plural.empty() ? std::format("{} {}s", count, noun) : std::format("{} {}", count, plural);
}

std::string format_ranks(std::string_view noun, const UnitSet& ranks) {
  return std::format("{}{} {}", noun, ranks.size() == 1 ? "" : "s", ranks.to_string());
}

std::string apply_style(std::string_view text, Style style) {
  static const bool colored = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  return colored ? std::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text) : std::string(text);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], escape_text(row[column]).size());
    }
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += std::format("{:<{}}  ", escape_text(row[column]), widths[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::println("{}", &row == rows.data() ? apply_style(line, Style::kBold) : line);
  }
}

void print_json(const Json& document) {
  std::println("{}", document.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_warning(std::string_view message) { print_diagnostic("warning", message); }

void print_error(std::string_view message) { print_diagnostic("error", message); }

void write_file(const std::string& path, std::string_view content, const std::vector<std::string>& inputs) {
  if (path.empty()) fail(DART_ERR_INVAL, "the output file name is empty");
  for (const std::string& input : inputs) {
    std::error_code ignored_error;
    if (std::filesystem::equivalent(path, input, ignored_error))
      fail(DART_ERR_INVAL, "will not overwrite the input {}", path);
  }
  std::ofstream file(path, std::ios::binary);
  file << content;
  file.close();
  if (!file) fail_with_errno("write " + path);
}

void flush_output() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_with_errno("write to standard output");
}

}  // namespace fletch::tool
