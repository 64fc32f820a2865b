#include <algorithm>
#include <array>
#include <format>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "tools/cli/output.hpp"
#include "tools/cli/svg.hpp"
#include "tools/topo/node_view.hpp"

namespace fletch::tool {
namespace {

constexpr double kPageMargin = 16;
constexpr double kContentWidth = 1240;
constexpr double kBlockGap = 6;
constexpr double kLineHeight = 18;
constexpr double kCoreWidth = 78;
constexpr double kCoreHeight = 40;
constexpr std::size_t kMaxDrawnKinds = 6;
constexpr std::size_t kMaxLegendGroups = 14;
constexpr int kMaxLabeledNodes = 640;
constexpr const char* kOutlineColor = "#8c959f";
constexpr const char* kMutedColor = "#57606a";
constexpr const char* kWarningColor = "#cf222e";
constexpr const char* kOccupiedColor = "#cfe8f9";
constexpr std::array kBlockFills = {"#f6f8fa", "#e9edf1", "#f6f8fa", "#dfe4ea"};

/// The size of a block, and the positions of its children relative to its content area.
struct BlockLayout {
  Box box;
  std::vector<BlockLayout> children;
};

/// Lays out the children left to right, wrapping at `max_width`.
BlockLayout lay_out_block(const Block& block, double max_width) {
  if (block.is_core()) return {{0, 0, kCoreWidth, kCoreHeight}, {}};
  BlockLayout layout;
  FlowLayout flow{max_width - 2 * kBlockGap, kBlockGap};
  for (const Block& child : block.children)
    flow.place_box(layout.children.emplace_back(lay_out_block(child, flow.limit)).box);
  layout.box.width = std::max(flow.width, std::min(flow.limit, Svg::get_text_width(block.label))) + 2 * kBlockGap;
  layout.box.height = kLineHeight + flow.height + 2 * kBlockGap;
  return layout;
}

class JobDrawing {
 public:
  explicit JobDrawing(const JobSummary& job) : job_(job), group_of_unit_(job.unit_count(), -1) {
    for (int group = 0; group < std::ssize(job.groups); ++group) {
      job.groups[group].for_each([&](int unit) { group_of_unit_[unit] = group; });
    }
  }

  std::string render() {
    add_line(job_.format_headline(), 16).set_bold();
    for (const std::string& warning : job_.get_warnings()) add_line(warning).set("fill", kWarningColor);
    if (job_.split) draw_legend();
    draw_kinds();
    if (job_.node_count() > 1) draw_all_nodes();
    return svg_.finish(right_ + kPageMargin, y_ + kPageMargin);
  }

 private:
  SvgElement add_line(const std::string& text, double size = 12, double indent = 0) {
    const std::string fitted_text = Svg::truncate_to_width(text, kContentWidth - indent, size);
    y_ += size + kBlockGap;
    right_ = std::max(right_, kPageMargin + indent + Svg::get_text_width(fitted_text, size));
    return svg_.add_text(kPageMargin + indent, y_ - kBlockGap, fitted_text, size);
  }

  void fill_with_group(const Box& box, int group) {
    if (group < 0) {
      svg_.add_rect(box, kOccupiedColor);
    } else {
      svg_.add_rect(box, kPalette[group % kPalette.size()]).set("fill-opacity", 0.6);
    }
  }

  /// Draws one stripe per run of units in the same group, sampling at most one unit per 3 pixels.
  void fill_with_units(const Box& box, const UnitSet& units) {
    const int sample_count = std::min(units.size(), static_cast<int>(box.width / 3));
    const auto get_sample_group = [&](int sample) {
      return group_of_unit_[units.at(sample * units.size() / sample_count)];
    };
    for (int start = 0, end = 0; start < sample_count; start = end) {
      while (end < sample_count && get_sample_group(end) == get_sample_group(start)) ++end;
      const double step = box.width / sample_count;
      fill_with_group({box.x + start * step, box.y, (end - start) * step, box.height}, get_sample_group(start));
    }
  }

  /// Draws a core or a node. The outline is drawn last, so that it is on top and shows the tooltip.
  void draw_cell(const Box& box, const std::string& name, const std::string& details, const UnitSet& units) {
    svg_.add_rect(box, "white");
    fill_with_units(box, units);
    if (box.width >= kCoreWidth) {
      const double middle = box.x + box.width / 2;
      const double size = Svg::get_text_width(units.to_string()) > box.width - 4 ? 10 : 12;
      svg_.add_text(middle, box.y + box.height / 2 - 5, Svg::truncate_to_width(name, box.width - 4, 10), 10,
                    Anchor::kMiddle);
      if (!units.empty()) {
        const std::string text = Svg::truncate_to_width(units.to_string(), box.width - 4, size);
        svg_.add_text(middle, box.y + box.height / 2 + 10, text, size, Anchor::kMiddle).set_bold();
      }
    }
    SvgElement outline = svg_.add_rect(box, "none").set_stroke(kOutlineColor).set("pointer-events", "all");
    outline.set_tooltip(std::format("{} {}: {}", name, details, units.empty() ? "idle" : format_ranks("unit", units)));
    if (!UnitSet::intersect(units, job_.units_sharing_core).empty()) outline.set_stroke(kWarningColor, 2);
    if (!UnitSet::intersect(units, job_.unbound_units).empty()) outline.set("stroke-dasharray", "4 2");
    right_ = std::max(right_, box.x + box.width);
  }

  void draw_legend() {
    y_ += kBlockGap;
    add_line(job_.describe_split()).set_bold();
    const std::size_t listed_count = std::min(job_.groups.size(), kMaxLegendGroups);
    for (std::size_t group = 0; group < listed_count; ++group) {
      const UnitSet& units = job_.groups[group];
      fill_with_group({kPageMargin, y_ + 1, 14, 14}, static_cast<int>(group));
      add_line(std::format("group {}: {} ({})", group, format_ranks("unit", units), units.size()), 12, 20);
    }
    const std::size_t omitted_count = job_.groups.size() - listed_count;
    if (job_.groups.size() > kPalette.size())
      add_line((omitted_count > 0 ? std::format("and {} more; ", omitted_count) : "") + "colors repeat");
  }

  void draw_block(const Block& block, const BlockLayout& layout, const Box& parent, std::size_t depth) {
    const Box box = {parent.x + layout.box.x, parent.y + layout.box.y, layout.box.width, layout.box.height};
    if (block.is_core()) {
      draw_cell(box, std::format("core {}", block.core), block.label, block.units);
      return;
    }
    svg_.add_rect(box, kBlockFills[depth % kBlockFills.size()]).set_stroke(kOutlineColor).set("rx", 3);
    svg_.add_text(box.x + kBlockGap, box.y + kLineHeight - 1,
                  Svg::truncate_to_width(block.label, box.width - 2 * kBlockGap));
    right_ = std::max(right_, box.x + box.width);
    for (std::size_t index = 0; index < block.children.size(); ++index) {
      draw_block(block.children[index], layout.children[index], {box.x + kBlockGap, box.y + kLineHeight + kBlockGap},
                 depth + 1);
    }
  }

  void draw_kinds() {
    const std::size_t drawn_count = std::min(job_.kinds.size(), kMaxDrawnKinds);
    for (const NodeKind& kind : std::span(job_.kinds).first(drawn_count)) {
      y_ += 2 * kBlockGap;
      if (kind.nodes.size() > 1) add_line(job_.describe_kind(kind)).set_bold();
      const Block node = make_node_view(job_, kind.nodes.front());
      const BlockLayout layout = lay_out_block(node, kContentWidth);
      draw_block(node, layout, {kPageMargin, y_}, 0);
      y_ += layout.box.height;
    }
    y_ += kBlockGap;
    if (drawn_count < job_.kinds.size())
      add_line(std::format("and {} more kinds of node", job_.kinds.size() - drawn_count));
    std::string key = "Bold numbers are units.";
    if (!job_.unbound_units.empty()) key += " Dashed: not bound.";
    if (!job_.units_sharing_core.empty()) key += " Red: units share a core.";
    add_line(key, 11).set("fill", kMutedColor);
  }

  void draw_node_grid(std::span<const int> nodes, double indent) {
    const bool has_labels = job_.node_count() <= kMaxLabeledNodes;
    const double width = has_labels ? kCoreWidth : 10;
    const double height = has_labels ? 30 : 10;
    const double gap = 2;
    const auto columns = static_cast<std::size_t>((kContentWidth - indent + gap) / (width + gap));
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      if (index % columns == 0) y_ += height + gap;
      const double x = kPageMargin + indent + static_cast<double>(index % columns) * (width + gap);
      const NodeInfo& info = job_.get_node_info(nodes[index]);
      draw_cell({x, y_ - height - gap, width, height}, info.host.data(), format_count(info.core_count, "core"),
                job_.units_of_node[nodes[index]]);
    }
  }

  void draw_all_nodes() {
    y_ += 2 * kBlockGap;
    add_line(job_.switches.empty() ? "All nodes" : "All nodes, by switch").set_bold();
    if (job_.switches.empty()) {
      std::vector<int> nodes(job_.node_count());
      std::ranges::iota(nodes, 0);
      draw_node_grid(nodes, 0);
    }
    constexpr double kNameWidth = 120;
    for (const SwitchSummary& leaf : job_.switches) {
      svg_.add_text(kPageMargin, y_ + 10, Svg::truncate_to_width(leaf.path, kNameWidth - kBlockGap, 11), 11)
          .set_tooltip(leaf.path);
      draw_node_grid(leaf.nodes, kNameWidth);
      y_ += kBlockGap;
    }
  }

  const JobSummary& job_;
  std::vector<int> group_of_unit_;
  Svg svg_;
  double y_ = kPageMargin;
  double right_ = 0;
};

}  // namespace

std::string draw_job(const JobSummary& job) { return JobDrawing(job).render(); }

}  // namespace fletch::tool
