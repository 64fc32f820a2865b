#include "tools/topo/node_view.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

void append_label(std::string& text, const std::string& label) {
  if (!label.empty()) text.append(text.empty() ? "" : ", ").append(label);
}

class NodeViewBuilder {
 public:
  NodeViewBuilder(const JobSummary& job, int node)
      : job_(job), parts_(job.hardware.layout.get_parts(node)), units_(job.units_of_node[node]) {}

  [[nodiscard]] std::vector<Block> make_child_blocks(int part) const {
    std::vector<Block> blocks;
    for (int child = part + 1; child < parts_[part].end; child = parts_[child].end) blocks.push_back(make_block(child));
    return blocks;
  }

 private:
  [[nodiscard]] bool is_private_to_core(int part) const {
    return parts_[part].scope >= DART_LOCALITY_SCOPE_CACHE && count_cores(parts_, part) == 1;
  }

  [[nodiscard]] Block make_block(int part) const {
    Block block;
    units_.for_each([&](int unit) {
      if (job_.get_placement(unit).core >= part && job_.get_placement(unit).core < parts_[part].end)
        block.units.insert(unit);
    });
    const bool is_core = is_private_to_core(part);
    for (;; ++part) {
      append_label(block.label, describe_part(parts_[part], block.units, is_core));
      const bool has_only_child = part + 1 < parts_[part].end && parts_[part + 1].end == parts_[part].end;
      if (!has_only_child || is_private_to_core(part + 1) != is_core) break;
    }
    if (is_core) block.core = parts_[part].index;
    block.children = make_child_blocks(part);
    return block;
  }

  [[nodiscard]] std::string describe_part(const MachinePart& part, const UnitSet& units, bool in_core) const {
    std::string text;
    if (part.scope == DART_LOCALITY_SCOPE_CORE) {
      if (part.thread_count > 1) text = format_count(part.thread_count, "thread");
      if (part.max_mhz > 0) append_label(text, std::format("{:.1f} GHz", part.max_mhz / 1000.0));
    } else if (part.scope == DART_LOCALITY_SCOPE_CACHE) {
      text = std::format("L{}", part.cache_level);
      if (!in_core) text += std::format(" cache {}", part.index);
      const std::string size = format_memory_size(part.cache_bytes / 1024.0 / 1024.0);
      if (part.cache_bytes > 0) text += in_core ? std::format(" {}", size) : std::format(" ({})", size);
    } else if (part.scope == DART_LOCALITY_SCOPE_NUMA) {
      text = std::format("numa {}", part.os_index);
      const int mebibytes = units.empty() ? -1 : job_.get_placement(units.at(0)).numa_mib;
      if (mebibytes > 0) text += std::format(" ({})", format_memory_size(mebibytes));
    } else {
      text = std::format("{} {}", get_scope_name(part.scope), part.index);
    }
    return text;
  }

  const JobSummary& job_;
  std::span<const MachinePart> parts_;
  const UnitSet& units_;
};

}  // namespace

Block make_node_view(const JobSummary& job, int node) {
  return {job.describe_node(node), -1, job.units_of_node[node], NodeViewBuilder(job, node).make_child_blocks(0)};
}

int count_cores(std::span<const MachinePart> parts, int part) {
  return static_cast<int>(
      std::ranges::count(parts.subspan(part, parts[part].end - part), DART_LOCALITY_SCOPE_CORE, &MachinePart::scope));
}

std::string format_memory_size(double mebibytes) {
  const auto round_to_tenth = [](double value) { return std::round(value * 10) / 10; };
  if (mebibytes < 1) return std::format("{:g} KiB", round_to_tenth(mebibytes * 1024));
  return mebibytes < 1024 ? std::format("{:g} MiB", round_to_tenth(mebibytes))
                          : std::format("{:g} GiB", round_to_tenth(mebibytes / 1024));
}

}  // namespace fletch::tool
