#include "dart-base/src/shm/fragment_scan.hpp"

#include <algorithm>

#include "dart-base/src/util/copy.hpp"

namespace fletch {
namespace {

int get_scan_group_size(int member_count) {
  int group_size = 4;
  while (group_size * group_size < member_count) ++group_size;
  return group_size;
}

}  // namespace

FragmentScan::FragmentScan(Workspace& workspace, const FragmentLayout& layout, const Arguments& arguments)
    : workspace_(workspace),
      layout_(layout),
      arguments_(arguments),
      me_(workspace.my_index()),
      group_size_(get_scan_group_size(workspace.size())),
      group_first_(me_ - me_ % group_size_),
      produces_carry_(has_successor() && me_ + 1 == group_first_ + group_size_),
      consumed_(produces_carry_ ? &WorkspaceHeader::consumed_carry : &WorkspaceHeader::consumed, me_ + 1,
                std::min(workspace.size(), me_ + 1 + (produces_carry_ ? group_size_ : 1))) {
  if (!has_predecessor() && has_successor() && layout.fragment_count != 0) stage_fragment(nullptr);
}

const std::byte* FragmentScan::find_prefix(int member, std::size_t fragment) {
  WorkspaceHeader& header = workspace_.get_peer(member);
  return header.produced.load(std::memory_order_acquire) > fragment ? get_slot(header, fragment) : nullptr;
}

void FragmentScan::stage_fragment(const std::byte* prefix) {
  const std::size_t fragment = staged_count_++;
  std::byte* slot = get_slot(workspace_.own(), fragment);
  copy_bytes(slot, arguments_.in + layout_.get_offset(fragment), layout_.get_size(fragment));
  if (prefix != nullptr) arguments_.combine(prefix, slot, layout_.get_size(fragment));
  if (!produces_carry_ || !has_carry()) workspace_.own().produced.store(staged_count_, std::memory_order_release);
}

bool FragmentScan::scan_fragment() {
  const std::size_t fragment = scanned_count_;
  if (fragment == layout_.fragment_count) return false;
  const std::byte* prefix = has_predecessor() ? find_prefix(me_ - 1, fragment) : nullptr;
  if (has_predecessor() && prefix == nullptr) return false;
  if (has_successor() && staged_count_ == fragment) {
    const bool reuses_slot = fragment >= layout_.slot_count;
    if (reuses_slot && !consumed_.has_reached(workspace_, fragment + 1 - layout_.slot_count)) return false;
    stage_fragment(prefix);
  }
  const std::size_t offset = layout_.get_offset(fragment);
  const std::size_t bytes = layout_.get_size(fragment);
  if (!arguments_.is_inclusive) {
    if (prefix != nullptr) copy_bytes(arguments_.out + offset, prefix, bytes);
  } else if (has_successor() && prefix != nullptr) {
    copy_bytes(arguments_.out + offset, get_slot(workspace_.own(), fragment), bytes);
  } else {
    if (arguments_.out != arguments_.in) copy_bytes(arguments_.out + offset, arguments_.in + offset, bytes);
    if (prefix != nullptr) arguments_.combine(prefix, arguments_.out + offset, bytes);
  }
  workspace_.own().consumed.store(++scanned_count_, std::memory_order_release);
  return true;
}

bool FragmentScan::apply_carry() {
  const std::size_t fragment = carried_count_;
  if (!has_carry() || fragment == scanned_count_) return false;
  const std::byte* carry = find_prefix(group_first_ - 1, fragment);
  if (carry == nullptr) return false;
  const std::size_t bytes = layout_.get_size(fragment);
  if (produces_carry_) {
    arguments_.combine(carry, get_slot(workspace_.own(), fragment), bytes);
    workspace_.own().produced.store(fragment + 1, std::memory_order_release);
  }
  std::byte* result = arguments_.out + layout_.get_offset(fragment);
  if (arguments_.is_inclusive || has_predecessor()) {
    arguments_.combine(carry, result, bytes);
  } else {
    copy_bytes(result, carry, bytes);
  }
  workspace_.own().consumed_carry.store(++carried_count_, std::memory_order_release);
  return true;
}

bool FragmentScan::advance() { return apply_carry() || scan_fragment(); }

}  // namespace fletch
