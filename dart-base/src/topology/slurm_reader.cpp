#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <optional>

#include "dart-base/src/topology/slurm_text.hpp"
#include "dart-base/src/topology/slurm_topology.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

constexpr std::size_t kMaxIncludes = 1000;

/// The keys before kBlockSizes name a record.
enum SlurmKey {
  kSwitchName,
  kBlockName,
  kAggregatedBlock,
  kBlockSizes,
  kNodes,
  kSwitches,
  kLevel,
  kLinkSpeed,
  kBlockIndex,
  kBlockSize,
  kSlurmKeyCount
};

constexpr std::array<std::string_view, kSlurmKeyCount> kSlurmKeyNames = {
    "SwitchName", "BlockName", "AggregatedBlock", "BlockSizes", "Nodes",
    "Switches",   "Level",     "LinkSpeed",       "BlockIndex", "BlockSize"};

using SlurmValues = std::array<std::optional<std::string_view>, kSlurmKeyCount>;

/// Returns the SlurmKey for `name`, ignoring case, or kSlurmKeyCount if it is unknown.
std::size_t find_slurm_key(std::string_view name) {
  const auto matches = [&](std::string_view key) { return text::equals_ignoring_case(key, name); };
  return std::ranges::find_if(kSlurmKeyNames, matches) - kSlurmKeyNames.begin();
}

/// "ring" or "torus3d" if `line` belongs to that Slurm plugin, and otherwise empty.
std::string_view find_switchless_plugin(std::string_view line) {
  const std::string_view key = text::trim(line.substr(0, line.find('=')));
  if (text::equals_ignoring_case(key, "RingName")) return "ring";
  return text::equals_ignoring_case(key, "TorusName") ? "torus3d" : "";
}

std::optional<std::string_view> parse_include_path(std::string_view line) {
  if (!text::equals_ignoring_case(text::take_word(line), "Include")) return std::nullopt;
  line = text::trim(line);
  const bool quoted = line.size() >= 2 && line.front() == '"' && line.back() == '"';
  return quoted ? line.substr(1, line.size() - 2) : line;
}

bool starts_with_key(std::string_view rest) {
  const std::string_view word = text::take_word(rest);
  return word.contains('=') || text::trim(rest).starts_with('=');
}

std::string_view take_slurm_value(std::string_view& rest, SourceLocation location) {
  // scontrol leaves some values empty.
  if (!rest.empty() && text::is_blank(rest.front()) && starts_with_key(rest)) return {};
  rest = text::trim(rest);
  if (rest.starts_with('"')) {
    rest.remove_prefix(1);
    if (!rest.contains('"')) location.reject("a quote is not closed");
    return text::trim(text::take_until(rest, '"'));
  }
  // A list continues across whitespace after a comma, as on an indented continuation line.
  const std::string_view all = rest;
  while (text::take_word(rest).ends_with(',') && !starts_with_key(rest)) {
  }
  return text::trim(all.substr(0, all.size() - rest.size()));
}

SlurmValues parse_slurm_values(std::string_view line, SourceLocation location) {
  SlurmValues values;
  while (!(line = text::trim(line)).empty()) {
    if (!line.contains('=')) location.reject("expected Key=value, found {}", text::quote(line));
    const std::string_view name = text::trim(text::take_until(line, '='));
    const std::size_t key = find_slurm_key(name);
    if (key == kSlurmKeyCount) location.reject("unknown key {}", text::quote(name));
    if (values[key]) location.reject("{} is given twice", kSlurmKeyNames[key]);
    values[key] = take_slurm_value(line, location);
    if (values[key] == "(null)") values[key] = "";
  }
  return values;
}

class SlurmTextReader {
 public:
  Fabric read(const Source& source) {
    read_lines(source);
    Fabric fabric = build_slurm_fabric(topology_, source.name);
    fabric.format = from_scontrol_ ? "scontrol show topology" : "topology.conf";
    for (const Source& included : included_) fabric.included_files.push_back(included.name);
    return fabric;
  }

 private:
  void read_lines(const Source& source) {
    std::error_code path_error;
    open_files_.push_back(std::filesystem::canonical(source.name, path_error));
    bytes_ += source.text.size();
    std::string joined;
    SourceLocation start;
    for (LineReader lines(source); lines.read_next();) {
      if (joined.empty()) start = lines.location();
      std::string_view line = lines.line().substr(0, lines.line().find('#'));
      while (!line.empty() && text::is_blank(line.back())) line.remove_suffix(1);
      const bool continues = line.ends_with('\\');
      joined += line.substr(0, line.size() - (continues ? 1 : 0));
      if (continues) continue;
      read_line(joined, start);
      joined.clear();
    }
    read_line(joined, start);
    open_files_.pop_back();
  }

  void read_line(std::string_view line, SourceLocation location) {
    if (text::trim(line).empty()) return;
    if (const auto path = parse_include_path(line)) return read_included_file(*path, location);
    if (const std::string_view plugin = find_switchless_plugin(line); !plugin.empty()) {
      location.reject("this is a {} topology, which has no switches; only tree and block topologies are supported",
                      plugin);
    }
    if (topology_.records.empty() && !is_slurm_line(line)) {
      location.reject("{} is not topology.conf, which `fletch topo --export slurm` writes",
                      text::quote(text::trim(line)));
    }
    const SlurmValues values = parse_slurm_values(line, location);
    const auto names =
        std::count_if(values.begin(), values.begin() + kBlockSizes, [](auto value) { return value.has_value(); });
    if (names > 1 || (names == 0 && (values[kNodes] || values[kSwitches] || !values[kBlockSizes]))) {
      location.reject("a line needs exactly one of SwitchName, BlockName and BlockSizes");
    }
    if (values[kSwitches] && !values[kSwitchName]) location.reject("a block cannot have Switches");

    // scontrol prints one BlockSize per block. The sizes imply its AggregatedBlock records, so those are skipped.
    for (std::string_view sizes = values[kBlockSizes].value_or(values[kBlockSize].value_or("")); !sizes.empty();) {
      topology_.add_block_size(text::take_until(sizes, ','), location);
    }
    const bool from_scontrol = values[kLevel] || values[kBlockIndex];
    from_scontrol_ |= from_scontrol;
    if (const auto name = values[kSwitchName] ? values[kSwitchName] : values[kBlockName]) {
      topology_.add({.location = location,
                     .name = std::string(*name),
                     .nodes = std::string(values[kNodes].value_or("")),
                     .children = std::string(values[kSwitches].value_or("")),
                     .is_block = !values[kSwitchName],
                     .from_scontrol = from_scontrol});
    }
  }

  void read_included_file(std::string_view name, SourceLocation location) {
    if (name.empty()) location.reject("Include needs a path");
    if (included_.size() == kMaxIncludes) location.reject("more than {} files are included", kMaxIncludes);
    const std::filesystem::path path = std::filesystem::path(location.source).parent_path() / name;
    std::error_code path_error;
    const std::filesystem::path canonical = std::filesystem::canonical(path, path_error);
    if (!path_error && std::ranges::contains(open_files_, canonical)) {
      location.reject("Include loop through {}", text::quote(name));
    }
    try {
      included_.push_back(read_regular_source(path));
    } catch (const Error& error) {
      location.reject("{}", text::make_printable(error.what()));
    }
    if (bytes_ + included_.back().text.size() > kMaxSourceBytes) {
      location.reject("the included files exceed the limit of {} MiB", kMaxSourceBytes >> 20);
    }
    read_lines(included_.back());
  }

  SlurmTopology topology_;
  std::deque<Source> included_;  ///< A deque, since SourceLocation::source points into the elements.
  std::vector<std::filesystem::path> open_files_;
  std::size_t bytes_ = 0;
  bool from_scontrol_ = false;
};

}  // namespace

bool is_slurm_line(std::string_view line) {
  return parse_include_path(line) || !find_switchless_plugin(line).empty() ||
         find_slurm_key(text::trim(line.substr(0, line.find('=')))) < kSlurmKeyCount;
}

Fabric read_slurm_text(const Source& source) { return SlurmTextReader().read(source); }

}  // namespace fletch::fabric
