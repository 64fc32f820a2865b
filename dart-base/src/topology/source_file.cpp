#include "dart-base/src/topology/source_file.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

[[noreturn]] void fail_unreadable(const std::string& name, int error) {
  fail(DART_ERR_INVAL, "cannot read {}: {}", name, std::generic_category().message(error));
}

void check_source_size(const std::string& name, std::uintmax_t bytes) {
  if (bytes > kMaxSourceBytes) fail(DART_ERR_INVAL, "{}: larger than the limit of {} MiB", name, kMaxSourceBytes >> 20);
}

}  // namespace

Source make_source(std::string name, std::string bytes) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (bytes.starts_with(kByteOrderMark)) bytes.erase(0, kByteOrderMark.size());
  auto output = std::ranges::find(bytes, '\r');
  for (auto next = output; next != bytes.end(); ++next) {
    if (*next == '\r' && next + 1 != bytes.end() && next[1] == '\n') continue;
    *output++ = *next == '\r' ? '\n' : *next;
  }
  bytes.erase(output, bytes.end());
  if (const std::size_t zero = bytes.find('\0'); zero != std::string::npos) {
    SourceLocation{name, text::get_line_number(bytes, zero)}.reject(
        "contains a NUL byte; expected ASCII or UTF-8 text");
  }
  return {std::move(name), std::move(bytes)};
}

Source read_source_stream(std::FILE* stream, const std::string& name, std::size_t expected_bytes) {
  std::string bytes;
  bytes.reserve(expected_bytes);
  std::string chunk(std::size_t{1} << 16, '\0');
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stream)) {
    check_source_size(name, bytes.size() + count);
    bytes.append(chunk, 0, count);
    if (chunk.find('\0') < count) break;  // make_source rejects a NUL byte, so stop reading.
  }
  if (std::ferror(stream) != 0) fail_unreadable(name, errno);
  return make_source(name, std::move(bytes));
}

Source read_source_file(const std::string& path) {
  std::error_code size_error;
  const std::uintmax_t size = std::filesystem::file_size(path, size_error);
  if (!size_error) check_source_size(path, size);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) fail_unreadable(path, errno);
  return read_source_stream(file.get(), path, size_error ? 0 : size);
}

Source read_regular_source(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error)) return read_source_file(path);
  if (error) fail_unreadable(path, error.value());
  fail(DART_ERR_INVAL, "cannot read {}: not a regular file", path);
}

bool LineReader::read_next() {
  if (rest_.empty()) return false;
  line_ = text::take_until(rest_, '\n');
  ++location_.line;
  return true;
}

}  // namespace fletch::fabric
