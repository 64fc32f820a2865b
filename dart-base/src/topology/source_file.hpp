#pragma once

#include <cstddef>
#include <cstdio>
#include <format>
#include <string>
#include <string_view>

#include "dart-base/src/util/error.hpp"

namespace fletch::fabric {

inline constexpr std::size_t kMaxSourceBytes = std::size_t{128} << 20;

/// A fabric description's text, without a byte order mark and with "\n" ending each line.
struct Source {
  std::string name;
  std::string text;
};

Source make_source(std::string name, std::string bytes);

/// Reads `stream` to its end. `expected_bytes` is a capacity hint.
Source read_source_stream(std::FILE* stream, const std::string& name, std::size_t expected_bytes);

/// Reads a file or a pipe.
Source read_source_file(const std::string& path);

/// Rejects anything but a regular file, since reading a pipe or a device could block indefinitely.
Source read_regular_source(const std::string& path);

/// A source name and a line number, for error messages.
struct SourceLocation {
  std::string_view source;
  std::size_t line = 0;

  [[nodiscard]] std::string to_string() const { return std::format("{}:{}", source, line); }

  /// Fails with DART_ERR_INVAL and the message "source:line: ...".
  template <typename... Arguments>
  [[noreturn]] void reject(std::format_string<const Arguments&...> format, const Arguments&... arguments) const {
    fail(DART_ERR_INVAL, "{}: {}", to_string(), std::format(format, arguments...));
  }
};

/// Iterates over the lines of a source.
class LineReader {
 public:
  explicit LineReader(const Source& source) : rest_(source.text), location_{source.name} {}

  bool read_next();
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] SourceLocation location() const { return location_; }

 private:
  std::string_view rest_;
  std::string_view line_;
  SourceLocation location_;
};

}  // namespace fletch::fabric
