#include <algorithm>
#include <format>
#include <print>

#include "tools/cli/output.hpp"
#include "tools/topo/node_view.hpp"

namespace fletch::tool {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

/// Appends one row for a run of identical cores with one unit each, or for one shared core. Returns the remaining
/// `blocks`.
std::span<const Block> add_core_row(std::span<const Block> blocks, const std::string& indent, TextRows& rows) {
  const Block& first = blocks.front();
  UnitSet cores;
  UnitSet units;
  for (; !blocks.empty(); blocks = blocks.subspan(1)) {
    const Block& block = blocks.front();
    if (block.units.empty()) continue;
    const bool extends_row = block.is_core() && block.label == first.label && block.units.size() == 1 &&
                             first.units.size() == 1 && !units.empty() &&
                             block.units.at(0) > units.at(units.size() - 1);
    if (&block != &first && !extends_row) break;
    cores.insert(block.core);
    units = UnitSet::unite(units, block.units);
  }
  const std::string details = first.label.empty() ? "" : std::format(" ({})", first.label);
  rows.push_back({std::format("{}{} {}{}", indent, cores.size() == 1 ? "core" : "cores", cores.to_string(), details),
                  format_ranks("unit", units) + (cores.size() > 1 ? ", one each" : "")});
  return blocks;
}

void add_block_rows(const Block& block, const std::string& indent, TextRows& rows) {
  rows.push_back({indent + block.label, format_ranks("unit", block.units)});
  for (std::span remaining(block.children); !remaining.empty();) {
    const Block& child = remaining.front();
    if (child.is_core() && !child.units.empty()) {
      remaining = add_core_row(remaining, indent + "  ", rows);
      continue;
    }
    if (!child.units.empty()) add_block_rows(child, indent + "  ", rows);
    remaining = remaining.subspan(1);
  }
}

}  // namespace

void print_job(const JobSummary& job) {
  std::println("{}", apply_style(job.format_headline(), Style::kBold));
  for (const NodeKind& kind : job.kinds) {
    std::println();
    if (kind.nodes.size() > 1) std::println("{}", job.describe_kind(kind));
    TextRows rows;
    add_block_rows(make_node_view(job, kind.nodes.front()), "", rows);
    print_table(rows);
  }
  if (!job.switches.empty()) {
    TextRows rows = {{"switch", "units", "nodes"}};
    for (const SwitchSummary& leaf : job.switches) {
      rows.push_back({leaf.path, leaf.units.to_string(), job.format_host_list(leaf.nodes)});
    }
    std::println();
    print_table(rows);
  }
  if (job.split) {
    TextRows rows = {{"group", "size", "units", "nodes"}};
    for (const UnitSet& group : job.groups) {
      rows.push_back({std::to_string(rows.size() - 1), std::to_string(group.size()), group.to_string(),
                      job.format_host_list(job.get_nodes(group))});
    }
    std::println("\n{}:", job.describe_split());
    print_table(rows);
  }
  const std::vector<std::string> warnings = job.get_warnings();
  if (!warnings.empty()) std::println();
  for (const std::string& warning : warnings) std::println("{}", apply_style(warning, Style::kYellow));
}

}  // namespace fletch::tool
