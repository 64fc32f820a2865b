#include "dart-base/src/topology/host_list.hpp"

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <format>
#include <span>

#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

struct NumberRange {
  std::uint64_t low;
  std::uint64_t high;
  std::size_t width;
};

/// Literal text and the bracket that follows it, if any.
struct PatternSegment {
  std::string_view literal;
  std::vector<NumberRange> ranges;
};

bool is_name_character(char character) {
  return text::is_printable(character) && !std::string_view(" ,[]\"#=\\").contains(character);
}

bool is_list_separator(char character) { return character == ',' || text::is_blank(character); }

void append_padded(std::string& name, std::uint64_t number, std::size_t width) {
  const std::string digits = std::to_string(number);
  name.append(width - std::min(width, digits.size()), '0').append(digits);
}

/// Parses a host list one comma-separated pattern at a time, and enforces kMaxListedNames and kMaxNameLength.
class PatternReader {
 public:
  explicit PatternReader(std::string_view list) : list_(list), rest_(list) {}

  bool read_next_pattern() {
    while (!rest_.empty() && is_list_separator(rest_.front())) rest_.remove_prefix(1);
    segments_.clear();
    std::size_t names = 1;
    std::size_t length = 0;
    while (!rest_.empty() && !is_list_separator(rest_.front())) {
      const PatternSegment& segment = segments_.emplace_back(take_segment());
      std::size_t numbers = segment.ranges.empty() ? 1 : 0;
      std::size_t digits = 0;
      for (const NumberRange& range : segment.ranges) {
        numbers = check_name_count(numbers + range.high - range.low + 1);
        digits = std::max({digits, range.width, std::to_string(range.high).size()});
      }
      names = check_name_count(names * numbers);
      length += segment.literal.size() + digits;
      if (length > kMaxNameLength)
        fail_with_cause(std::format("has a name of more than {} characters", kMaxNameLength));
    }
    if (!segments_.empty()) count_ = check_name_count(count_ + names);
    return !segments_.empty();
  }

  [[nodiscard]] std::span<const PatternSegment> segments() const { return segments_; }
  [[nodiscard]] std::size_t count() const { return count_; }

 private:
  PatternSegment take_segment() {
    PatternSegment segment;
    segment.literal = rest_.substr(0, std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
    rest_.remove_prefix(segment.literal.size());
    if (rest_.empty() || is_list_separator(rest_.front())) return segment;
    if (rest_.front() != '[') {
      fail_with_cause(text::is_printable(rest_.front()) ? std::format("has an unexpected '{}'", rest_.front())
                                                        : "has a character that is not printable ASCII");
    }
    const std::size_t close = rest_.find_first_of("[]", 1);
    if (close == std::string_view::npos || rest_[close] == '[') fail_with_cause("has an unclosed bracket");
    std::string_view inside = rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    for (auto left = std::ranges::count(inside, ','); left >= 0; --left) {
      segment.ranges.push_back(parse_range(text::take_until(inside, ',')));
      check_name_count(segment.ranges.size());
    }
    return segment;
  }

  [[nodiscard]] NumberRange parse_range(std::string_view range) const {
    const std::size_t dash = range.find('-');
    const std::string_view low_text = text::trim(range.substr(0, dash));
    const std::string_view high_text = dash == std::string_view::npos ? low_text : text::trim(range.substr(dash + 1));
    const auto low = text::to_number<std::uint64_t>(low_text);
    const auto high = text::to_number<std::uint64_t>(high_text);
    if (!low || !high || high_text.size() > kMaxRangeDigits) {
      fail_with_cause(std::format("has {} in brackets; expected a number or a range", text::quote(range)));
    }
    if (*low > *high) fail_with_cause(std::format("has the descending range {}", text::quote(range)));
    return {*low, *high, low_text.size()};
  }

  std::size_t check_name_count(std::size_t names) const {  // NOLINT(modernize-use-nodiscard)
    if (names > kMaxListedNames) fail_with_cause(std::format("expands to more than {} names", kMaxListedNames));
    return names;
  }

  [[noreturn]] void fail_with_cause(const std::string& cause) const {
    fail(DART_ERR_INVAL, "host list {} {}", text::quote(list_), cause);
  }

  std::string_view list_;
  std::string_view rest_;
  std::vector<PatternSegment> segments_;
  std::size_t count_ = 0;
};

void expand_pattern(std::span<const PatternSegment> segments, std::string& name, std::vector<std::string>& names) {
  if (segments.empty()) {
    names.push_back(name);
    return;
  }
  name += segments.front().literal;
  if (segments.front().ranges.empty()) names.push_back(name);
  const std::size_t prefix_length = name.size();
  for (const NumberRange& range : segments.front().ranges) {
    for (std::uint64_t number = range.low; number <= range.high; ++number) {
      name.resize(prefix_length);
      append_padded(name, number, range.width);
      expand_pattern(segments.subspan(1), name, names);
    }
  }
}

std::string_view take_digits(std::string_view& rest) {
  const std::string_view digits = rest.substr(0, std::ranges::find_if_not(rest, text::is_digit) - rest.begin());
  rest.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::size_t count_host_list(std::string_view list) {
  PatternReader reader(list);
  while (reader.read_next_pattern()) {
  }
  return reader.count();
}

std::vector<std::string> expand_host_list(std::string_view list) {
  std::vector<std::string> names;
  names.reserve(count_host_list(list));
  for (PatternReader reader(list); reader.read_next_pattern();) {
    std::string name;
    expand_pattern(reader.segments(), name, names);
  }
  return names;
}

bool natural_less(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    if (text::is_digit(left.front()) && text::is_digit(right.front())) {
      // By length first, which orders unpadded numbers by value and keeps each padding together.
      const std::string_view left_digits = take_digits(left);
      const std::string_view right_digits = take_digits(right);
      if (left_digits.size() != right_digits.size()) return left_digits.size() < right_digits.size();
      if (left_digits != right_digits) return left_digits < right_digits;
    } else {
      if (left.front() != right.front()) return left.front() < right.front();
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.size() < right.size();
}

bool is_listable_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameLength && std::ranges::all_of(name, is_name_character);
}

bool is_host_name_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '-' || character == '.' ||
         character == '_';
}

bool is_host_name(std::string_view name) {
  return is_listable_name(name) && !name.starts_with('-') && std::ranges::all_of(name, is_host_name_character);
}

}  // namespace fletch
