#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <pugixml.hpp>

#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/cabling.hpp"
#include "tools/fabric_formats/readers.hpp"

namespace fletch::fabric {
namespace {

class OpaXmlReader {
 public:
  explicit OpaXmlReader(Source source) : source_(std::move(source)), is_newline_(source_.text.size()) {
    std::transform(source_.text.begin(), source_.text.end(), is_newline_.begin(), [](char c) { return c == '\n'; });
  }

  Fabric read() {
    // In-place parsing with parse_embed_pcdata halves the memory for a large report.
    pugi::xml_document document;
    const pugi::xml_parse_result parsed = document.load_buffer_inplace(
        source_.text.data(), source_.text.size(), pugi::parse_default | pugi::parse_embed_pcdata, pugi::encoding_utf8);
    if (!parsed) get_location(parsed.offset).reject("bad XML: {}", parsed.description());
    const pugi::xml_node root = document.document_element();
    if (const std::string_view name = root.name(); name != "Report" && name != "Topology") {
      get_location(root).reject("the root element is {}, not Omni-Path's Report or Topology", text::quote(name));
    }
    // Any port may be the one that gives a node's GUID, description or type, so all are read before the links.
    for_each_node_reference(root, [&](pugi::xml_node node, auto /*kind*/) { record_description(node); });
    for_each_node_reference(root, [&](pugi::xml_node node, auto kind) { resolve_device(node, kind); });
    for (const pugi::xml_node links : root.children("LinkSummary")) {
      for (const pugi::xml_node link : links.children("Link")) read_link(link);
    }
    document.reset();
    return cabling_.to_fabric(source_.name, "Omni-Path XML");
  }

 private:
  static std::string_view get_field(pugi::xml_node node, const char* name) {
    return text::trim(node.child(name).text().get());
  }

  [[nodiscard]] SourceLocation get_location(std::ptrdiff_t offset) const {
    const auto end = is_newline_.begin() + std::clamp<std::ptrdiff_t>(offset, 0, std::ssize(is_newline_));
    return {source_.name, static_cast<std::size_t>(1 + std::count(is_newline_.begin(), end, true))};
  }
  [[nodiscard]] SourceLocation get_location(pugi::xml_node node) const { return get_location(node.offset_debug()); }

  [[nodiscard]] std::optional<std::uint64_t> parse_guid(pugi::xml_node node) const {
    const std::string_view word = get_field(node, "NodeGUID");
    if (word.empty()) return std::nullopt;
    const bool hexadecimal = text::equals_ignoring_case(word.substr(0, 2), "0x");
    const auto guid = text::to_number<std::uint64_t>(word.substr(hexadecimal ? 2 : 0), hexadecimal ? 16 : 10);
    if (!guid) get_location(node.child("NodeGUID")).reject("expected a GUID, found {}", text::quote(word));
    return *guid == 0 ? std::nullopt : guid;
  }

  [[nodiscard]] std::optional<DeviceKind> parse_kind(pugi::xml_node port) const {
    const std::string_view type = get_field(port, "NodeType");
    if (type.empty()) return std::nullopt;
    if (text::equals_ignoring_case(type, "SW")) return DeviceKind::kSwitch;
    if (text::equals_ignoring_case(type, "FI")) return DeviceKind::kAdapter;
    get_location(port.child("NodeType")).reject("NodeType is {}, not FI or SW", text::quote(type));
  }

  [[nodiscard]] std::array<pugi::xml_node, 2> get_ports(pugi::xml_node link) const {
    const pugi::xml_node one = link.child("Port");
    const pugi::xml_node other = one.next_sibling("Port");
    if (!other || other.next_sibling("Port")) get_location(link).reject("a Link needs exactly two Port elements");
    return {one, other};
  }

  template <typename Visit>
  void for_each_node_reference(pugi::xml_node root, Visit visit) const {
    for (const pugi::xml_node nodes : root.children("Nodes")) {
      for (const pugi::xml_node node : nodes.child("FIs").children("Node")) visit(node, DeviceKind::kAdapter);
      for (const pugi::xml_node node : nodes.child("Switches").children("Node")) visit(node, DeviceKind::kSwitch);
    }
    for (const pugi::xml_node links : root.children("LinkSummary")) {
      for (const pugi::xml_node link : links.children("Link")) {
        for (const pugi::xml_node port : get_ports(link)) visit(port, parse_kind(port));
      }
    }
  }

  void record_description(pugi::xml_node node) {
    const std::optional<std::uint64_t> guid = parse_guid(node);
    const std::string_view description = get_field(node, "NodeDesc");
    if (!guid && description.empty()) get_location(node).reject("a {} needs a NodeGUID or a NodeDesc", node.name());
    if (!guid || description.empty()) return;
    DescriptionEntry& entry = entry_by_description_[description];
    if (!entry.guid) entry.guid = guid;
    entry.ambiguous |= entry.guid != guid;
  }

  /// Returns the device index of `node`, or nothing while its kind is unknown. A manually written layout may give only
  /// a NodeGUID or only a NodeDesc.
  std::optional<int> resolve_device(pugi::xml_node node, std::optional<DeviceKind> kind) {
    std::optional<std::uint64_t> guid = parse_guid(node);
    const std::string_view description = get_field(node, "NodeDesc");
    if (!guid) {
      DescriptionEntry& entry = entry_by_description_[description];
      // Adapters with one description are one host, so any of them will do.
      if (entry.ambiguous && kind != DeviceKind::kAdapter) {
        get_location(node).reject("several nodes are described as {}; give a NodeGUID", text::quote(description));
      }
      if (!entry.guid) {
        if (kind && !entry.device) entry.device = cabling_.get_or_add_device({}, *kind, description);
        return entry.device;
      }
      guid = entry.guid;
    }
    if (!kind && !cabling_.find_device(*guid)) return std::nullopt;
    return cabling_.get_or_add_device(guid, kind.value_or(DeviceKind{}), description);
  }

  int get_port_device(pugi::xml_node port) {
    const std::optional<int> device = resolve_device(port, parse_kind(port));
    if (!device) get_location(port).reject("the port has no NodeType, and its node is not listed under Nodes");
    return *device;
  }

  [[nodiscard]] std::optional<int> parse_link_cost(pugi::xml_node link) const {
    const std::string_view rate = get_field(link, "Rate");
    if (rate.empty()) return std::nullopt;
    double gigabits = 0;
    const char* unit = std::from_chars(rate.data(), rate.data() + rate.size(), gigabits).ptr;
    if (!(gigabits > 0) || !text::equals_ignoring_case(rate.substr(unit - rate.data(), 1), "g")) {
      get_location(link.child("Rate")).reject("expected a rate such as 100g, found {}", text::quote(rate));
    }
    return compute_link_cost(gigabits);
  }

  void read_link(pugi::xml_node link) {
    const auto [one, other] = get_ports(link);
    const int first = get_port_device(one);
    cabling_.connect(first, get_port_device(other), parse_link_cost(link));
  }

  struct DescriptionEntry {
    std::optional<std::uint64_t> guid;
    std::optional<int> device;  ///< Set only if there is no GUID.
    bool ambiguous = false;     ///< Several GUIDs have this description.
  };

  Source source_;
  std::vector<bool> is_newline_;  ///< In-place parsing overwrites some newlines.
  Cabling cabling_;
  std::map<std::string_view, DescriptionEntry> entry_by_description_;
};

}  // namespace

Fabric read_opa_xml(Source source) { return OpaXmlReader(std::move(source)).read(); }

}  // namespace fletch::fabric
