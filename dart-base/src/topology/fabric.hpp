#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace fletch::fabric {

inline constexpr std::size_t kMaxSwitches = 200'000;

/// The cost of a 1 Gb/s link, which is the maximum. A link's cost is inversely proportional to its speed.
inline constexpr int kMaxLinkCost = 1200;

struct Link {
  int to;  ///< Index into Fabric::switches.
  int cost;

  auto operator<=>(const Link&) const = default;
};

struct Switch {
  std::string name;
  std::vector<Link> links;
  std::vector<int> hosts;
  int level = 0;         ///< Height above the leaves.
  bool implied = false;  ///< Synthesized to connect Slurm blocks; has no record in the source.
};

struct Host {
  std::string name;
  std::vector<Link> uplinks;
};

/// Adapter statistics, for the source formats that list adapters.
struct AdapterCounts {
  int adapters = 0;
  int unnamed = 0;
  int aggregation_nodes = 0;
};

/// An undirected graph of switches with hosts attached. Traffic never passes through a host.
struct Fabric {
  std::string format;
  std::vector<Switch> switches;
  std::vector<Host> hosts;  ///< In natural order of their names.
  int component_count = 0;  ///< The number of connected components of the switch graph.
  int components_with_hosts = 0;
  bool cyclic = false;  ///< The source makes a switch its own ancestor.
  bool costs_are_hops = true;
  std::optional<AdapterCounts> adapter_counts;
  std::vector<std::string> included_files;
  std::vector<std::string> warnings;

  [[nodiscard]] std::optional<int> find_host(std::string_view name) const;
};

/// Accepts switches, links and hosts in any order. Of duplicate links, it keeps the cheapest.
class FabricBuilder {
 public:
  /// `source` names the input in messages.
  explicit FabricBuilder(std::string source) : source_(std::move(source)) {}

  int add_switch(std::string name, bool implied = false);
  void add_link(int one, int other, int cost);
  void attach_host(std::string host, int leaf, int cost);

  /// Adds a link of cost 1. Its direction determines Switch::level.
  void add_child(int parent, int child);

  Fabric finish() &&;

 private:
  struct Attachment {
    std::string host;
    Link uplink;
  };

  void collect_hosts();
  bool assign_levels_by_children();
  void assign_levels_by_distance();
  void count_components();

  std::string source_;
  Fabric fabric_;
  std::vector<Attachment> attachments_;
  std::vector<std::vector<int>> parents_;
};

}  // namespace fletch::fabric
