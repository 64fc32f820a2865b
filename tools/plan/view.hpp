#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/output.hpp"
#include "tools/plan/planner.hpp"

namespace fletch::tool {

/// A fabric and an optional plan: the input of the output functions below.
struct FabricView {
  const std::string& source;
  const fabric::Fabric& fabric;
  const fabric::SwitchTree& tree;
  std::vector<int> available;
  std::optional<fabric::Plan> plan;
};

/// Such as "5024 hosts on 394 leaf switches, 418 switches in 3 levels".
std::string format_fabric_headline(const FabricView& view);
std::string format_plan_headline(const FabricView& view);
std::string format_plan_host_list(const FabricView& view);

void print_fabric_summary(const FabricView& view);
void print_fabric_json(const FabricView& view);
void print_plan_json(const FabricView& view);

/// An SVG document with a cell for each host, inside nested boxes for the switches.
std::string draw_fabric(const FabricView& view);

}  // namespace fletch::tool
