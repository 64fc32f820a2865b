#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <format>
#include <map>
#include <ranges>
#include <sstream>
#include <tuple>

#include "dart-base/src/topology/slurm_topology.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/fabric_formats/readers.hpp"

namespace fletch::fabric {
namespace {

/// yaml-cpp needs about a hundred times a file's size in memory.
constexpr std::size_t kMaxYamlBytes = std::size_t{4} << 20;

/// Records where the most recent YAML document starts, and whether it contains a scalar.
struct DocumentScanner : YAML::EventHandler {
  void OnDocumentStart(const YAML::Mark& mark) override { std::tie(start, has_scalar) = std::pair(mark, false); }
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {
    has_scalar = true;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

  YAML::Mark start;
  bool has_scalar = false;
};

/// A YAML map's values by canonical (lowercase) key. Looking up a missing key gives a null node.
using Members = std::map<std::string_view, YAML::Node>;

constexpr std::string_view kNoKind = "empty";

/// One element of the file's list.
struct TopologyEntry {
  SourceLocation location;
  std::string name;
  bool is_default = false;
  std::string_view kind = kNoKind;  ///< The name of Slurm's plugin.
  YAML::Node definition{};          ///< The value of the key `kind`.
};

std::string format_entries(const std::vector<TopologyEntry>& entries) {
  constexpr std::size_t kMaxListed = 20;
  std::string list;
  for (const TopologyEntry& entry : entries | std::views::take(kMaxListed)) {
    list += std::format("{}{} ({})", list.empty() ? "" : ", ", text::quote(entry.name), entry.kind);
  }
  return entries.size() > kMaxListed ? list + ", ..." : list;
}

class SlurmYamlReader {
 public:
  explicit SlurmYamlReader(const Source& source) : source_(source) {}

  Fabric read(std::string_view topology_name) {
    const std::vector<TopologyEntry> entries = parse_entries(load_single_document());
    const TopologyEntry& requested = find_entry(entries, topology_name);
    const auto is_tree = [](const TopologyEntry& entry) { return entry.kind == "tree"; };
    const bool uses_only_tree =
        topology_name.empty() && requested.kind == "flat" && std::ranges::count_if(entries, is_tree) == 1;
    const TopologyEntry& entry = uses_only_tree ? *std::ranges::find_if(entries, is_tree) : requested;
    if (is_tree(entry)) {
      read_tree(entry.definition);
    } else if (entry.kind == "block") {
      read_blocks(entry.definition);
    } else {
      entry.location.reject("the {}topology {} is {}; only tree and block topologies are supported{}",
                            topology_name.empty() ? "default " : "", text::quote(entry.name), entry.kind,
                            entries.size() > 1 ? ". Choose with --topology: " + format_entries(entries) : "");
    }
    Fabric fabric = build_slurm_fabric(topology_, source_.name);
    fabric.format = "topology.yaml";
    if (uses_only_tree) {
      fabric.warnings.push_back(std::format("{}: the default topology {} is flat; using the only tree, {}",
                                            source_.name, text::quote(requested.name), text::quote(entry.name)));
    }
    return fabric;
  }

  [[nodiscard]] SourceLocation get_location(const YAML::Mark& mark) const {
    return {source_.name, static_cast<std::size_t>(std::max(mark.line, 0)) + 1};
  }

 private:
  /// Rejects a second document. YAML::Load would ignore it, and YAML::LoadAll loops forever on a stray comma.
  [[nodiscard]] YAML::Node load_single_document() const {
    std::istringstream stream(source_.text);
    YAML::Parser parser(stream);
    DocumentScanner scanner;
    for (int previous = -1; parser.HandleNextDocument(scanner); previous = scanner.start.pos) {
      if (previous >= 0 && (scanner.has_scalar || scanner.start.pos == previous)) {
        get_location(scanner.start).reject("a second YAML document starts here; put all topologies in one list");
      }
    }
    return YAML::Load(source_.text);
  }

  /// `keys` lists the allowed keys. The first one is required.
  [[nodiscard]] Members parse_members(const YAML::Node& map, const std::vector<std::string_view>& keys) const {
    Members found;
    if (!map.IsMap()) get_location(map.Mark()).reject("expected an entry with the key '{}'", keys.front());
    for (const auto& member : map) {
      const std::string& name = member.first.Scalar();
      const auto key =
          std::ranges::find_if(keys, [&](auto allowed) { return text::equals_ignoring_case(allowed, name); });
      if (key == keys.end() || !found.emplace(*key, member.second).second) {
        get_location(member.first.Mark()).reject("unknown or repeated key {}", text::quote(name));
      }
    }
    if (!found.contains(keys.front()))
      get_location(map.Mark()).reject("expected an entry with the key '{}'", keys.front());
    return found;
  }

  TopologyEntry parse_entry(const YAML::Node& node) {
    Members values = parse_members(
        node, {"topology", "cluster_default", "enable_one_node_select", "tree", "block", "flat", "ring", "torus3d"});
    TopologyEntry entry{.location = get_location(node.Mark()), .name = join_scalars(values["topology"])};
    const auto mark = values.find("cluster_default");
    if (mark != values.end() && !YAML::convert<bool>::decode(mark->second, entry.is_default)) {
      get_location(mark->second.Mark())
          .reject("cluster_default is {}, not true or false", text::quote(mark->second.Scalar()));
    }
    for (const std::string_view kind : {"tree", "block", "ring", "torus3d"}) {
      if (values[kind].size() == 0) continue;
      if (entry.kind != kNoKind) {
        entry.location.reject("the topology {} is both {} and {}", text::quote(entry.name), entry.kind, kind);
      }
      entry.kind = kind;
      entry.definition.reset(values[kind]);
    }
    // "flat" is true, or a map of options.
    if (entry.kind == kNoKind && (values["flat"].IsMap() || values["flat"].as<bool>(false))) entry.kind = "flat";
    return entry;
  }

  std::vector<TopologyEntry> parse_entries(const YAML::Node& list) {
    if (!list.IsSequence() || list.size() == 0) get_location(list.Mark()).reject("expected a list of topologies");
    std::vector<TopologyEntry> entries;
    for (const YAML::Node& node : list) entries.push_back(parse_entry(node));
    return entries;
  }

  /// An empty `name` means the default. As in Slurm, that is the first entry if none sets cluster_default.
  [[nodiscard]] const TopologyEntry& find_entry(const std::vector<TopologyEntry>& entries,
                                                std::string_view name) const {
    const auto found = std::ranges::find_if(
        entries, [&](const TopologyEntry& entry) { return name.empty() ? entry.is_default : entry.name == name; });
    if (found == entries.end() && !name.empty()) {
      fail(DART_ERR_INVAL, "{}: no topology is named {}; found {}", source_.name, text::quote(name),
           format_entries(entries));
    }
    return found == entries.end() ? entries.front() : *found;
  }

  [[nodiscard]] YAML::Node get_sequence(Members& values, std::string_view key) const {
    if (!values[key].IsSequence()) get_location(values[key].Mark()).reject("expected a list '{}'", key);
    return values[key];
  }

  void read_tree(const YAML::Node& tree) {
    Members values = parse_members(tree, {"switches"});
    for (const YAML::Node& record : get_sequence(values, "switches")) {
      add_record(record, {"switch", "nodes", "children", "link_speed"});
    }
  }

  void read_blocks(const YAML::Node& block) {
    Members values = parse_members(block, {"blocks", "block_sizes"});
    for (const YAML::Node& record : get_sequence(values, "blocks")) add_record(record, {"block", "nodes"});
    const std::string sizes = join_scalars(values["block_sizes"]);
    for (std::string_view rest = sizes; !rest.empty();) {
      topology_.add_block_size(text::take_until(rest, ','), get_location(values["block_sizes"].Mark()));
    }
  }

  /// Returns a scalar's text, or a sequence's scalars joined by commas.
  std::string join_scalars(const YAML::Node& node) {
    if (node.IsNull()) return {};
    std::string all;
    const auto append = [&](const YAML::Node& item) {
      if (!item.IsScalar()) get_location(item.Mark()).reject("expected a name, a number or a host list");
      // Bounds alias expansion, which could otherwise turn a small file into a huge text.
      text_bytes_ += item.Scalar().size() + 1;
      if (text_bytes_ > 2 * kMaxYamlBytes)
        get_location(item.Mark()).reject("YAML aliases expand to more than {} MiB", (2 * kMaxYamlBytes) >> 20);
      all += (all.empty() ? "" : ",") + item.Scalar();
    };
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) append(item);
    } else {
      append(node);
    }
    return all;
  }

  void add_record(const YAML::Node& node, const std::vector<std::string_view>& keys) {
    Members values = parse_members(node, keys);
    topology_.add({.location = get_location(node.Mark()),
                   .name = join_scalars(values[keys.front()]),
                   .nodes = join_scalars(values["nodes"]),
                   .children = join_scalars(values["children"]),
                   .is_block = keys.front() == "block"});
  }

  const Source& source_;
  SlurmTopology topology_;
  std::size_t text_bytes_ = 0;
};

}  // namespace

Fabric read_slurm_yaml(const Source& source, std::string_view topology_name) {
  if (source.text.size() > kMaxYamlBytes) {
    fail(DART_ERR_INVAL, "{}: larger than the limit of {} MiB for YAML", source.name, kMaxYamlBytes >> 20);
  }
  SlurmYamlReader reader(source);
  try {
    return reader.read(topology_name);
  } catch (const YAML::Exception& error) {
    reader.get_location(error.mark).reject("bad YAML: {}", text::make_printable(error.msg));
  }
}

}  // namespace fletch::fabric
