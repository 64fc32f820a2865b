#include <algorithm>
#include <array>
#include <format>

#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/cabling.hpp"
#include "tools/fabric_formats/readers.hpp"

namespace fletch::fabric {
namespace {

/// Progress, warnings, headings and attributes, none of which say anything about links.
bool is_ignored_ibnetdiscover_line(std::string_view line) {
  constexpr std::array<std::string_view, 13> kPrefixes = {"#",           "DR path", "vendid=", "devid=",  "sysimgguid=",
                                                          "switchguid=", "caguid=", "rtguid=", "Chassis", "Non-Chassis",
                                                          "Hostname:",   "ibwarn:", "src/"};
  return line.empty() || std::ranges::any_of(kPrefixes, [&](auto prefix) { return line.starts_with(prefix); });
}

/// The kind that `word` names, given the words for a switch, an adapter and a router.
std::optional<DeviceKind> find_device_kind(std::string_view word, const std::array<std::string_view, 3>& words) {
  const auto* found = std::ranges::find(words, word);
  return found == words.end() ? std::nullopt : std::optional(static_cast<DeviceKind>(found - words.begin()));
}

std::optional<DeviceKind> parse_heading_kind(std::string_view word) {
  return find_device_kind(word, {"Switch", "Ca", "Rt"});
}
std::optional<DeviceKind> parse_port_list_kind(std::string_view word) {
  return find_device_kind(word, {"SW", "CA", "RT"});
}

/// The link cost for a `width` such as "4" and a `speed` such as "EDR". Empty if either is not recognized.
std::optional<int> compute_infiniband_cost(std::string_view width, std::string_view speed) {
  constexpr std::array<std::pair<std::string_view, double>, 9> kLaneGigabits = {{{"SDR", 2.5},
                                                                                 {"DDR", 5},
                                                                                 {"QDR", 10},
                                                                                 {"FDR10", 10},
                                                                                 {"FDR", 14},
                                                                                 {"EDR", 25},
                                                                                 {"HDR", 50},
                                                                                 {"NDR", 100},
                                                                                 {"XDR", 200}}};
  const auto lanes = text::to_number<int>(width);
  for (const auto& [name, gigabits] : kLaneGigabits) {
    if (lanes && name == speed) return compute_link_cost(*lanes * gigabits);
  }
  return std::nullopt;
}

/// Removes everything up to the last `quote` from `rest`, and returns what lies between that one and the first.
std::string_view take_outer_quotes(std::string_view& rest, char quote, SourceLocation location) {
  const std::size_t open = rest.find(quote);
  if (open == std::string_view::npos) return {};
  const std::size_t close = rest.rfind(quote);
  if (open == close) location.reject("a description's quote is not closed");
  const std::string_view inside = rest.substr(open + 1, close - open - 1);
  rest.remove_prefix(close + 1);
  return inside;
}

class IbnetdiscoverReader {
 public:
  Fabric read(const Source& source) {
    for (LineReader lines(source); lines.read_next();) {
      location_ = lines.location();
      const std::string_view line = text::trim(lines.line());
      if (is_ignored_ibnetdiscover_line(line)) continue;
      std::string_view rest = line;
      const std::string_view first = text::take_word(rest);
      if (line.starts_with('[')) {
        read_port(line);
      } else if (parse_heading_kind(first)) {
        read_heading(rest);
      } else if (parse_port_list_kind(first)) {
        read_port_list_line(line);
      } else {
        location_.reject("{} is not a line that ibnetdiscover writes", text::quote(line));
      }
    }
    Fabric fabric = cabling_.to_fabric(source.name, current_device_ ? "ibnetdiscover" : "ibnetdiscover -p");
    std::ranges::sort(local_endpoints_);
    const auto one_sided_count = std::ranges::count_if(
        remote_endpoints_, [&](Endpoint end) { return !std::ranges::binary_search(local_endpoints_, end); });
    if (one_sided_count > 0) {
      fabric.warnings.push_back(std::format("{}: the topology is incomplete; links listed from one end only: {}",
                                            source.name, one_sided_count));
    }
    return fabric;
  }

 private:
  using Endpoint = std::pair<int, int>;  ///< A device and its port.

  struct Identity {
    DeviceKind kind;
    std::uint64_t guid;
    int port = 0;
  };

  [[nodiscard]] std::uint64_t parse_guid(std::string_view word) const {
    const auto guid = text::to_number<std::uint64_t>(word.substr(word.starts_with("0x") ? 2 : 0), 16);
    if (!guid) location_.reject("expected a GUID, found {}", text::quote(word));
    return *guid;
  }

  [[nodiscard]] int parse_port(std::string_view word) const {
    const auto port = text::to_number<int>(word);
    if (!port) location_.reject("expected a port number, found {}", text::quote(word));
    return *port;
  }

  /// Takes the next "S-0002c9020040b0e0" from `rest`.
  Identity take_quoted_identity(std::string_view& rest) const {
    text::take_until(rest, '"');
    const bool closed = rest.contains('"');
    std::string_view name = text::take_until(rest, '"');
    const auto kind = find_device_kind(text::take_until(name, '-'), {"S", "H", "R"});
    if (!closed || !kind) location_.reject("expected a quoted node such as \"S-0002c9020040b0e0\"");
    return {*kind, parse_guid(name)};
  }

  int take_bracketed_port(std::string_view& rest) const {
    text::take_until(rest, '[');
    return parse_port(text::take_until(rest, ']'));
  }

  /// Switch 36 "S-guid" # "description" ...
  void read_heading(std::string_view rest) {
    const Identity identity = take_quoted_identity(rest);
    current_device_ = cabling_.get_or_add_device(identity.guid, identity.kind, take_outer_quotes(rest, '"', location_));
  }

  /// [1] "H-guid"[1](guid) # "description" lid 7 4xEDR
  void read_port(std::string_view rest) {
    if (!current_device_) location_.reject("a port comes before any Switch or Ca line");
    const int local_port = take_bracketed_port(rest);
    const Identity remote = take_quoted_identity(rest);
    const int remote_port = take_bracketed_port(rest);
    const int peer = cabling_.get_or_add_device(remote.guid, remote.kind, take_outer_quotes(rest, '"', location_));
    std::optional<int> cost;
    while (!cost && !rest.empty()) {
      std::string_view rate = text::take_word(rest);
      const std::string_view width = text::take_until(rate, 'x');
      cost = compute_infiniband_cost(width, rate);
    }
    connect({*current_device_, local_port}, {peer, remote_port}, cost);
  }

  /// Takes "SW lid port guid" from `rest`.
  Identity take_listed_endpoint(std::string_view& rest) const {
    const std::string_view word = text::take_word(rest);
    const auto kind = parse_port_list_kind(word);
    if (!kind) location_.reject("expected SW, CA or RT, found {}", text::quote(word));
    text::take_word(rest);
    const int port = parse_port(text::take_word(rest));
    return {*kind, parse_guid(text::take_word(rest)), port};
  }

  /// CA 134 1 guid 4x EDR - SW 17 10 guid ( 'local' - 'remote' )
  /// or, for a port without a peer: SW 17 11 guid 4x ??? 'local'
  void read_port_list_line(std::string_view line) {
    std::string_view fields = line.substr(0, line.find('\''));
    if (fields.size() == line.size()) location_.reject("the line ends before its description");
    const std::string_view descriptions = take_outer_quotes(line, '\'', location_);
    const Identity local = take_listed_endpoint(fields);
    std::string_view rate = text::take_until(fields, '-');
    if (fields.empty()) {
      cabling_.get_or_add_device(local.guid, local.kind, descriptions);
      return;
    }
    const Identity remote = take_listed_endpoint(fields);
    constexpr std::string_view kSeparator = "' - '";
    const std::size_t separator_offset = descriptions.find(kSeparator);
    if (separator_offset == std::string_view::npos)
      location_.reject("expected two descriptions, found {}", text::quote(descriptions));
    const std::string_view width = text::trim(text::take_until(rate, 'x'));
    const int local_device =
        cabling_.get_or_add_device(local.guid, local.kind, descriptions.substr(0, separator_offset));
    const int remote_device =
        cabling_.get_or_add_device(remote.guid, remote.kind, descriptions.substr(separator_offset + kSeparator.size()));
    connect({local_device, local.port}, {remote_device, remote.port},
            compute_infiniband_cost(width, text::take_word(rate)));
  }

  void connect(Endpoint local, Endpoint remote, std::optional<int> cost) {
    cabling_.connect(local.first, remote.first, cost);
    local_endpoints_.push_back(local);
    remote_endpoints_.push_back(remote);
  }

  Cabling cabling_;
  SourceLocation location_;
  std::optional<int> current_device_;
  std::vector<Endpoint> local_endpoints_;
  std::vector<Endpoint> remote_endpoints_;
};

}  // namespace

bool is_ibnetdiscover_line(std::string_view line) {
  if (is_ignored_ibnetdiscover_line(line)) return true;
  const std::string_view first = text::take_word(line);
  return parse_heading_kind(first) || parse_port_list_kind(first);
}

Fabric read_ibnetdiscover(const Source& source) { return IbnetdiscoverReader().read(source); }

}  // namespace fletch::fabric
