#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dart-base/src/group/unit_set.hpp"
#include "dart-base/src/locality/domain.hpp"
#include "dart-base/src/topology/job_hardware.hpp"

namespace fletch::tool {

struct SplitRequest {
  dart_locality_scope_t scope;
  int group_count;
};

/// Nodes with the same hardware whose units are bound in the same way.
struct NodeKind {
  std::vector<int> nodes;
  UnitSet units;
};

struct SwitchSummary {
  std::string path;  ///< From the root switch, such as "spine/leaf3".
  std::vector<int> nodes;
  UnitSet units;
};

/// The data of the text, JSON and SVG outputs.
struct JobSummary {
  JobSummary(JobHardware job_hardware, std::optional<SplitRequest> split_request);

  [[nodiscard]] int unit_count() const { return tree->num_units; }
  [[nodiscard]] int node_count() const { return tree->num_domains; }
  [[nodiscard]] const NodeInfo& get_node_info(int node) const { return hardware.layout.nodes()[node]; }
  [[nodiscard]] const UnitPlacement& get_placement(int unit) const { return hardware.layout.unit_placements()[unit]; }
  [[nodiscard]] std::string format_host_list(std::span<const int> nodes) const;
  [[nodiscard]] std::vector<int> get_nodes(const UnitSet& units) const;

  // Strings shared by the text and SVG outputs.
  [[nodiscard]] std::string format_headline() const;
  [[nodiscard]] std::string describe_kind(const NodeKind& kind) const;
  [[nodiscard]] std::string describe_node(int node) const;
  [[nodiscard]] std::string describe_split() const;
  [[nodiscard]] std::vector<std::string> get_warnings() const;

  JobHardware hardware;
  OwnedTree tree;
  std::vector<UnitSet> units_of_node;
  std::vector<NodeKind> kinds;
  std::vector<SwitchSummary> switches;
  UnitSet unbound_units;
  UnitSet units_sharing_core;
  std::optional<SplitRequest> split;
  std::vector<UnitSet> groups;
};

UnitSet make_unit_set(const Domain& domain);

void print_job(const JobSummary& job);
void print_job_as_json(const JobSummary& job);
std::string draw_job(const JobSummary& job);

}  // namespace fletch::tool
