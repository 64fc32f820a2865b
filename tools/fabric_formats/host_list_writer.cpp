#include "tools/fabric_formats/host_list_writer.hpp"

#include <cstddef>
#include <cstdint>
#include <format>
#include <string_view>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

constexpr std::uint64_t kMaxSlurmRangeLength = 65536;

struct NumberedName {
  std::string_view prefix;
  std::string_view digits;
};

NumberedName split_trailing_number(std::string_view name) {
  const std::size_t prefix_length = name.find_last_not_of(text::kDigits) + 1;
  if (prefix_length == 0 || name.size() - prefix_length > kMaxRangeDigits) return {name, {}};
  return {name.substr(0, prefix_length), name.substr(prefix_length)};
}

/// Appends ranges such as "1-3,7". Each of `names` is a common prefix of `prefix_length` characters and a number.
void append_ranges(std::string& list, std::span<const std::string> names, std::size_t prefix_length) {
  const auto get_digits = [&](std::size_t index) { return std::string_view(names[index]).substr(prefix_length); };
  for (std::size_t first = 0, end = 0; first < names.size(); first = end) {
    const std::uint64_t low = text::to_number<std::uint64_t>(get_digits(first)).value();
    for (end = first + 1; end < names.size() && end - first < kMaxSlurmRangeLength; ++end) {
      if (std::format("{:0{}}", low + (end - first), get_digits(first).size()) != get_digits(end)) break;
    }
    if (first > 0) list += ',';
    list += get_digits(first);
    if (end - first > 1) list.append("-").append(get_digits(end - 1));
  }
}

}  // namespace

std::string compress_host_list(std::span<const std::string> names) {
  std::string list;
  for (std::size_t first = 0, end = 0; first < names.size(); first = end) {
    const NumberedName head = split_trailing_number(names[first]);
    for (end = first + 1; end < names.size() && !head.digits.empty(); ++end) {
      const NumberedName next = split_trailing_number(names[end]);
      if (next.prefix != head.prefix || next.digits.empty()) break;
    }
    if (first > 0) list += ',';
    if (end - first == 1) {
      list += names[first];
      continue;
    }
    list.append(head.prefix).append("[");
    append_ranges(list, names.subspan(first, end - first), head.prefix.size());
    list += ']';
  }
  return list;
}

std::vector<std::string> fabric::get_host_names(const Fabric& fabric, std::span<const int> indices) {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const int host : indices) names.push_back(fabric.hosts[host].name);
  return names;
}

}  // namespace fletch
