#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <ranges>

#include "tools/cli/svg.hpp"
#include "tools/fabric_formats/host_list_writer.hpp"
#include "tools/plan/view.hpp"

namespace fletch::tool {
namespace {

enum HostState : std::uint8_t { kHostAvailable, kHostPlanned, kHostUnavailable };

constexpr std::array<const char*, 3> kHostFills = {"#9ecae1", "#d55e00", "#e3e3e3"};
constexpr std::array<const char*, 3> kHostLegends = {"available", "planned", "not available"};

/// Draws the switch tree as nested boxes, each filled row by row, so that the page grows only in height.
class FabricDrawing {
 public:
  explicit FabricDrawing(const FabricView& view)
      : view_(view), frames_(view.fabric.switches.size()), states_(view.fabric.hosts.size(), kHostUnavailable) {
    for (const int host : view.available) states_[host] = kHostAvailable;
    if (view.plan) {
      for (const int host : view.plan->hosts) states_[host] = kHostPlanned;
    }
    assign_hosts();
    compute_cell_size();
  }

  std::string draw() {
    const auto order = view_.tree.order();
    for (const int switch_index : order | std::views::reverse) measure_frame(switch_index);
    FlowLayout page{kPageWidth, kPadding};
    for (const int switch_index : order) {
      if (view_.tree[switch_index].parent < 0 && frames_[switch_index].hosts_below > 0)
        page.place_box(frames_[switch_index].box);
    }
    const double top = draw_heading(page.width);
    for (const int switch_index : order) {
      if (frames_[switch_index].hosts_below == 0) continue;
      const int parent = view_.tree[switch_index].parent;
      frames_[switch_index].box.x += parent < 0 ? kMargin : frames_[parent].box.x + kPadding;
      frames_[switch_index].box.y += parent < 0 ? top : frames_[parent].box.y + kLabelHeight;
      draw_frame(switch_index);
    }
    return svg_.finish(std::max(page.width, heading_width_) + 2 * kMargin, top + page.height + kMargin);
  }

 private:
  static constexpr double kPageWidth = 1600;
  static constexpr double kMargin = 16;
  static constexpr double kPadding = 5;
  static constexpr double kLabelHeight = 17;
  static constexpr double kFontSize = 10;
  static constexpr double kMaxLabelWidth = 260;

  /// Above kMaxCells hosts, each switch's hosts are drawn as one bar. Up to kMaxNamedHosts, each cell shows its name.
  static constexpr std::size_t kMaxCells = 20'000;
  static constexpr std::size_t kMaxNamedHosts = 300;

  struct Frame {
    std::vector<int> hosts;
    int hosts_below = 0;
    int planned_below = 0;
    int columns = 0;
    Box box;  ///< Relative to the parent's content until it is drawn.
    Box grid;
  };

  void assign_hosts() {
    std::vector<int> leaves(states_.size());
    for (int host = 0; host < std::ssize(states_); ++host) leaves[host] = view_.tree.get_primary_uplink(host).to;
    if (const auto& plan = view_.plan) {
      for (std::size_t index = 0; index < plan->hosts.size(); ++index) leaves[plan->hosts[index]] = plan->leaves[index];
    }
    for (int host = 0; host < std::ssize(states_); ++host) {
      Frame& frame = frames_[leaves[host]];
      frame.hosts.push_back(host);
      ++frame.hosts_below;
      frame.planned_below += states_[host] == kHostPlanned ? 1 : 0;
    }
  }

  void compute_cell_size() {
    if (states_.size() > kMaxNamedHosts) return;
    cell_height_ = 17;
    for (const fabric::Host& host : view_.fabric.hosts) {
      cell_width_ = std::max(cell_width_, std::min(kMaxLabelWidth, Svg::get_text_width(host.name, kFontSize)) + 8);
    }
  }

  [[nodiscard]] std::string format_label(int switch_index) const {
    const Frame& frame = frames_[switch_index];
    std::string name = Svg::truncate_to_width(view_.fabric.switches[switch_index].name, kMaxLabelWidth, kFontSize);
    if (frame.hosts_below == std::ssize(frame.hosts)) return name;
    const std::string hosts = format_count(frame.hosts_below, "host");
    return frame.planned_below > 0 ? std::format("{}: {} of {}", name, frame.planned_below, hosts)
                                   : name + ": " + hosts;
  }

  void measure_frame(int switch_index) {
    Frame& frame = frames_[switch_index];
    if (frame.hosts_below == 0) return;
    const double label_width = Svg::get_text_width(format_label(switch_index), kFontSize);
    FlowLayout flow{std::max(kPageWidth / 4, kPageWidth - 2 * kPadding * (view_.tree[switch_index].depth + 1)),
                    kPadding};
    if (const auto count = static_cast<double>(frame.hosts.size()); count > 0) {
      const double aspect_columns = std::ceil(std::sqrt(1.5 * count * cell_height_ / cell_width_));
      const double columns = std::max(aspect_columns, std::floor(label_width / cell_width_));
      frame.columns = static_cast<int>(std::min({count, columns, flow.limit / cell_width_}));
      frame.grid = {0, 0, frame.columns * cell_width_, std::ceil(count / frame.columns) * cell_height_};
      if (states_.size() > kMaxCells) frame.grid = {0, 0, std::max(label_width, 4 * cell_width_), cell_height_};
      flow.place_box(frame.grid);
    }
    for (const int child : view_.tree[switch_index].children) {
      if (frames_[child].hosts_below > 0) flow.place_box(frames_[child].box);
    }
    frame.box = {0, 0, std::max(flow.width, label_width) + 2 * kPadding, kLabelHeight + flow.height + kPadding};
    if (const int parent = view_.tree[switch_index].parent; parent >= 0) {
      frames_[parent].hosts_below += frame.hosts_below;
      frames_[parent].planned_below += frame.planned_below;
    }
  }

  /// Returns the y coordinate below the heading.
  double draw_heading(double page_width) {
    double y = kMargin;
    const auto draw_line = [&](const std::string& content, double size) {
      const std::string fitted = Svg::truncate_to_width(content, std::max(page_width, kPageWidth / 2), size);
      heading_width_ = std::max(heading_width_, Svg::get_text_width(fitted, size));
      y += size + 6;
      return svg_.add_text(kMargin, y - 6, fitted, size);
    };
    draw_line(view_.source, 15).set_bold();
    draw_line(format_fabric_headline(view_), 12);
    if (!is_forest(view_.fabric))
      draw_line("Not a tree: only the cheapest paths from one top switch are drawn, and each host once.", 12);
    if (view_.plan) draw_line("Plan: " + format_plan_headline(view_), 12);
    double x = kMargin;
    for (const HostState state : {kHostPlanned, kHostAvailable, kHostUnavailable}) {
      if (!std::ranges::contains(states_, state)) continue;
      svg_.add_rect({x, y + 2, 11, 11}, kHostFills[state]);
      svg_.add_text(x + 16, y + 12, kHostLegends[state]);
      x += Svg::get_text_width(kHostLegends[state]) + 36;
    }
    return y + 24;
  }

  void draw_frame(int switch_index) {
    const Frame& frame = frames_[switch_index];
    const bool planned = frame.planned_below > 0;
    const bool is_leaf = frame.hosts_below == std::ssize(frame.hosts);
    const std::string hosts = compress_host_list(get_host_names(view_.fabric, frame.hosts));
    svg_.add_rect(frame.box, is_leaf                                   ? "#ffffff"
                             : view_.tree[switch_index].depth % 2 == 0 ? "#f7f7f7"
                                                                       : "#ebeef2")
        .set_stroke(planned ? kHostFills[kHostPlanned] : "#a0a6ad", planned ? 1.5 : 0.7)
        .set_tooltip(view_.fabric.switches[switch_index].name + (hosts.empty() ? "" : ": " + hosts));
    SvgElement name =
        svg_.add_text(frame.box.x + kPadding, frame.box.y + kLabelHeight - 5, format_label(switch_index), kFontSize);
    if (!is_leaf) name.set_bold();
    const Box grid{frame.box.x + kPadding, frame.box.y + kLabelHeight, frame.grid.width, frame.grid.height};
    if (states_.size() > kMaxCells) {
      draw_bar(frame, grid);
    } else {
      draw_cells(frame, grid);
    }
  }

  void draw_bar(const Frame& frame, Box bar) {
    const double width = bar.width;
    for (const HostState state : {kHostPlanned, kHostAvailable, kHostUnavailable}) {
      const auto count = std::ranges::count_if(frame.hosts, [&](int host) { return states_[host] == state; });
      if (count == 0) continue;
      bar.width = width * static_cast<double>(count) / static_cast<double>(frame.hosts.size());
      svg_.add_rect(bar, kHostFills[state]).set_tooltip(std::format("{} {}", count, kHostLegends[state]));
      bar.x += bar.width;
    }
  }

  void draw_cells(const Frame& frame, const Box& grid) {
    for (int index = 0; index < std::ssize(frame.hosts); ++index) {
      const int host = frame.hosts[index];
      const std::string& name = view_.fabric.hosts[host].name;
      const std::div_t cell = std::div(index, frame.columns);
      const Box box{grid.x + cell.rem * cell_width_, grid.y + cell.quot * cell_height_, cell_width_ - 1,
                    cell_height_ - 1};
      svg_.add_rect(box, kHostFills[states_[host]]).set_tooltip(name);
      if (states_.size() > kMaxNamedHosts) continue;
      SvgElement text =
          svg_.add_text(box.x + 3, box.y + 12, Svg::truncate_to_width(name, kMaxLabelWidth, kFontSize), kFontSize);
      if (states_[host] == kHostPlanned) text.set("fill", "#ffffff").set_bold();
    }
  }

  const FabricView& view_;
  std::vector<Frame> frames_;
  std::vector<HostState> states_;
  double cell_width_ = 10;
  double cell_height_ = 10;
  double heading_width_ = 0;
  Svg svg_;
};

}  // namespace

std::string draw_fabric(const FabricView& view) { return FabricDrawing(view).draw(); }

}  // namespace fletch::tool
