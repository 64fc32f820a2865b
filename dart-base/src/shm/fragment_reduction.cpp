#include "dart-base/src/shm/fragment_reduction.hpp"

#include <algorithm>
#include <span>

#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {
namespace {

/// Below kFinished, which would let the other members reuse the workspaces that this one still polls.
constexpr std::uint64_t kHasAllResults = WorkspaceHeader::kFinished - 1;

int get_tree_node_owner(int first, int count, std::size_t fragment) {
  return first + static_cast<int>(fragment % count);
}

/// Gives the collective sequence numbers that no flag of `header` holds yet.
void reserve_sequence_numbers(WorkspaceHeader& header, std::size_t count) {
  if (header.end_sequence_number == 0) {
    for (auto& stage : header.flags) {
      for (auto& flag : stage) flag.sequence_number.store(0, std::memory_order_relaxed);
    }
    header.end_sequence_number = 1;
  }
  header.first_sequence_number = header.end_sequence_number;
  header.end_sequence_number += count;
}

bool is_shared_buffer(const Workspace& workspace, const std::byte* buffer, std::size_t bytes) {
  return buffer != nullptr && bytes > kMaxEagerBytes &&
         workspace.find_offset({buffer, bytes}) != WorkspaceHeader::kNoOffset;
}

}  // namespace

FragmentReduction::FragmentReduction(Workspace& workspace, const FragmentLayout& layout, const Arguments& arguments)
    : workspace_(workspace),
      layout_(layout),
      arguments_(arguments),
      slot_count_(arguments.combine.commutes ? layout.slot_count : layout.slot_count / 2),
      is_input_shared_(is_shared_buffer(workspace, arguments.in, layout.total_bytes)),
      is_output_shared_(arguments.may_share_output && is_shared_buffer(workspace, arguments.out, layout.total_bytes)),
      consumed_(&WorkspaceHeader::consumed, 0, workspace.size()) {
  FLETCH_ASSERT(slot_count_ >= 2 && slot_count_ <= WorkspaceHeader::kMaxSlots);
  const int me = workspace.my_index();
  for (int child_span = 1; level_count_ == 0 || child_span < workspace.size(); child_span *= kRadix) {
    const int first = me - me % (child_span * kRadix);
    levels_.at(level_count_++) = {.first = first,
                                  .count = std::min(child_span * kRadix, workspace.size() - first),
                                  .child_span = child_span,
                                  .next_fragment = static_cast<std::size_t>(me - first)};
  }
  reserve_sequence_numbers(workspace.own(), layout.fragment_count);
  while (contributed_count_ < static_cast<std::size_t>(levels_[0].count) && contribute_fragment()) continue;
}

std::byte* FragmentReduction::get_slot(std::size_t fragment, int level) const {
  // An operation that does not commute needs a result slot beside its operands, so levels alternate between two halves.
  const std::size_t first_slot = arguments_.combine.commutes ? 0 : level % 2 * slot_count_;
  return workspace_.own().data() + (first_slot + fragment % slot_count_) * layout_.fragment_bytes;
}

void FragmentReduction::publish(int stage, std::size_t fragment, Operand operand) {
  WorkspaceHeader& own = workspace_.own();
  Flag& flag = own.flags[stage][fragment % slot_count_];
  flag.offset = workspace_.to_offset(operand.data);
  flag.is_writable = operand.is_writable;
  flag.sequence_number.store(own.first_sequence_number + fragment, std::memory_order_release);
}

FragmentReduction::Operand FragmentReduction::find_operand(int member, int stage, std::size_t fragment) {
  if (stage == 0 && member == workspace_.my_index()) {
    return {const_cast<std::byte*>(arguments_.in) + layout_.get_offset(fragment), false};
  }
  const WorkspaceHeader& header = workspace_.get_peer(member);
  const Flag& flag = header.flags[stage][fragment % slot_count_];
  if (flag.sequence_number.load(std::memory_order_acquire) != header.first_sequence_number + fragment) return {};
  return {workspace_.to_address(flag.offset), flag.is_writable};
}

bool FragmentReduction::contribute_fragment() {
  const std::size_t fragment = contributed_count_;
  if (!is_in_window(fragment)) return false;
  ++contributed_count_;
  if (get_tree_node_owner(levels_[0].first, levels_[0].count, fragment) == workspace_.my_index()) return true;
  Operand operand = find_operand(workspace_.my_index(), 0, fragment);
  if (!is_input_shared_) {
    copy_bytes(get_slot(fragment, 0), operand.data, layout_.get_size(fragment));
    operand = {get_slot(fragment, 0), true};
  }
  publish(0, fragment, operand);
  return true;
}

bool FragmentReduction::reduce_fragment(int level) {
  Level& node = levels_[level];
  const std::size_t fragment = node.next_fragment;
  if (!is_in_window(fragment)) return false;
  std::array<Operand, kRadix> operands;
  int operand_count = 0;
  for (int first = node.first; first < node.first + node.count; first += node.child_span) {
    const int count = std::min(node.child_span, node.first + node.count - first);
    operands[operand_count] = find_operand(get_tree_node_owner(first, count, fragment), level, fragment);
    if (operands[operand_count++].data == nullptr) return false;
  }

  const std::span ordered(operands.data(), operand_count);
  Operand result{get_slot(fragment, level), true};
  if (arguments_.combine.commutes) {
    // Accumulating into a staged operand saves a copy. Swapping the first two operands does not change the rounding.
    std::ranges::rotate(ordered, ordered.begin() + (workspace_.my_index() - node.first) / node.child_span);
    if (operand_count > 1 && !ordered[0].is_writable && ordered[1].is_writable) std::swap(ordered[0], ordered[1]);
    if (ordered[0].is_writable) {
      result = ordered[0];
    } else if (is_output_shared_ && level_count_ == 1) {
      result.data = arguments_.out + layout_.get_offset(fragment);
      has_output_readers_ = true;
    }
  } else {
    std::ranges::reverse(ordered);
  }
  const std::size_t bytes = layout_.get_size(fragment);
  if (result.data != ordered[0].data) copy_bytes(result.data, ordered[0].data, bytes);
  for (const Operand& operand : ordered.subspan(1)) arguments_.combine(operand.data, result.data, bytes);
  publish(level + 1, fragment, result);
  node.next_fragment += node.count;
  return true;
}

bool FragmentReduction::read_result() {
  const std::size_t fragment = result_count_;
  if (fragment == layout_.fragment_count) {
    if (!has_output_readers_) return false;
    has_output_readers_ = !consumed_.has_reached(workspace_, kHasAllResults);
    return !has_output_readers_;
  }
  const Operand result = find_operand(get_tree_node_owner(0, workspace_.size(), fragment), level_count_, fragment);
  if (result.data == nullptr) return false;
  if (arguments_.out != nullptr && result.data != arguments_.out + layout_.get_offset(fragment)) {
    copy_bytes(arguments_.out + layout_.get_offset(fragment), result.data, layout_.get_size(fragment));
  }
  if (++result_count_ == layout_.fragment_count && has_output_readers_) {
    workspace_.own().consumed.store(kHasAllResults, std::memory_order_release);
  }
  return true;
}

bool FragmentReduction::advance() {
  // Work that other members wait for comes first.
  if (contribute_fragment()) return true;
  for (int level = level_count_ - 1; level >= 0; --level) {
    if (reduce_fragment(level)) {
      read_result();
      return true;
    }
  }
  return read_result();
}

bool FragmentReduction::is_done() const {
  if (contributed_count_ != layout_.fragment_count) return false;
  if (arguments_.out != nullptr || is_input_shared_) {
    return result_count_ == layout_.fragment_count && !has_output_readers_;
  }
  return std::ranges::all_of(std::span(levels_).first(level_count_),
                             [&](const Level& node) { return node.next_fragment >= layout_.fragment_count; });
}

}  // namespace fletch
