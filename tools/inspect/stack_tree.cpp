#include "tools/inspect/stack_tree.hpp"

#include <algorithm>
#include <format>
#include <unordered_map>

#include "dart-base/src/util/assert.hpp"
#include "tools/cli/output.hpp"

namespace fletch::inspect {
namespace {

bool is_runtime_entry(const Frame& frame) {
  const std::string& name = frame.function;
  return name.starts_with("MPI_") || name.starts_with("PMPI_") || name.starts_with("pmpi_") ||
         name.starts_with("dart_") || name.starts_with("dartx_");
}

// Trims `stack` to the frames from main to the first MPI or DART call, unless that calls back into the program. Waiting
// ranks are sampled at different points of one polling loop, so their full stacks would not merge.
std::span<const int> trim_to_program(std::span<const int> stack, const std::vector<Frame>& frames) {
  const auto get_frame = [&](int index) -> const Frame& { return frames[static_cast<size_t>(index)]; };
  auto first = std::ranges::find_if(stack, [&](int index) { return get_frame(index).function == "main"; });
  if (first == stack.end()) first = stack.begin();
  for (auto entry = first; entry != stack.end(); ++entry) {
    if (entry == first || !is_runtime_entry(get_frame(*entry))) continue;
    const std::string& caller = get_frame(entry[-1]).module;
    const bool calls_back = get_frame(*entry).module != caller && std::any_of(entry, stack.end(), [&](int index) {
                              return get_frame(index).module == caller;
                            });
    if (!calls_back) return {first, entry + 1};
  }
  return {first, stack.end()};
}

std::string format_frame(const Frame& frame) {
  const std::string location = !frame.file.empty()
                                   ? std::format(" at {}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line)
                               : frame.module.empty() ? ""
                                                      : " in " + frame.module;
  return tool::escape_text(frame.function) + tool::apply_style(tool::escape_text(location), tool::Style::kDim);
}

}  // namespace

StackTree::StackTree(std::span<const Rank> ranks, const std::vector<Frame>& frames, Detail detail)
    : frames_(frames), nodes_(1) {
  FLETCH_ASSERT(std::ranges::is_sorted(ranks, {}, &Rank::rank));
  std::unordered_map<uint64_t, size_t> child_of;
  std::vector<std::vector<int>> ranks_by_node(1);
  const auto add_rank = [&](size_t node, int rank) {
    if (ranks_by_node[node].empty() || ranks_by_node[node].back() != rank) ranks_by_node[node].push_back(rank);
  };
  for (const Rank& rank : ranks) {
    for (const Stack& stack : rank.stacks) {
      size_t node = 0;
      add_rank(node, rank.rank);
      for (const int frame : detail == Detail::kFull ? std::span(stack) : trim_to_program(stack, frames)) {
        const auto [child, is_new] = child_of.try_emplace(node << 32U | static_cast<uint32_t>(frame), nodes_.size());
        if (is_new) {
          nodes_[node].children.push_back(nodes_.size());
          nodes_.push_back({frame});
          ranks_by_node.emplace_back();
        }
        node = child->second;
        add_rank(node, rank.rank);
      }
    }
  }
  for (size_t node = 0; node < nodes_.size(); ++node) nodes_[node].ranks = UnitSet::from_sorted(ranks_by_node[node]);
}

std::string StackTree::to_text() const {
  std::string text;
  for (const size_t child : root().children) write_branch(nodes_[child], "", text);
  return text;
}

void StackTree::write_branch(const Node& first, const std::string& indent, std::string& text) const {
  const std::string count = first.ranks.size() > 1 ? std::format(" ({})", first.ranks.size()) : "";
  text += indent + tool::apply_style(tool::format_ranks("rank", first.ranks) + count, tool::Style::kBold) + '\n';
  const Node* last = &first;
  for (;; last = &nodes_[last->children.front()]) {
    text += indent + "  " + format_frame(frame(*last)) + '\n';
    if (last->children.size() != 1 || nodes_[last->children.front()].ranks.size() != last->ranks.size()) break;
  }
  for (const size_t child : last->children) write_branch(nodes_[child], indent + "  ", text);
}

}  // namespace fletch::inspect
