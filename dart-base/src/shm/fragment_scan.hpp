#pragma once

#include <cstddef>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-base/src/shm/workspace.hpp"

namespace fletch {

/// A prefix reduction among the node's members in team order, pipelined by fragment.
///
/// The members form groups of about sqrt(size). Each passes its prefix within the group to the next member, and the
/// last member of a group passes the prefix of all groups so far, the carry, to the next group. So a member combines
/// each element at most three times, and the longest dependency chain has 2 * sqrt(size) steps.
class FragmentScan {
 public:
  struct Arguments {
    const std::byte* in = nullptr;
    std::byte* out = nullptr;  // It may equal `in`. Member 0 does not access it in an exclusive scan.
    ReductionOp combine;
    bool is_inclusive = true;
  };

  /// May publish a first fragment; construct it before the synchronizing step.
  FragmentScan(Workspace& workspace, const FragmentLayout& layout, const Arguments& arguments);

  bool advance();
  [[nodiscard]] bool is_done() const {
    return (has_carry() ? carried_count_ : scanned_count_) == layout_.fragment_count;
  }

 private:
  [[nodiscard]] bool has_carry() const { return group_first_ != 0; }
  [[nodiscard]] bool has_predecessor() const { return me_ != group_first_; }
  [[nodiscard]] bool has_successor() const { return me_ + 1 < workspace_.size(); }
  [[nodiscard]] std::byte* get_slot(WorkspaceHeader& header, std::size_t fragment) const {
    return header.data() + fragment % layout_.slot_count * layout_.fragment_bytes;
  }
  /// Null until `member` has published it.
  const std::byte* find_prefix(int member, std::size_t fragment);

  void stage_fragment(const std::byte* prefix);
  bool scan_fragment();
  bool apply_carry();

  Workspace& workspace_;
  FragmentLayout layout_;
  Arguments arguments_;
  int me_;
  int group_size_;
  int group_first_;
  bool produces_carry_;
  CounterMinimum consumed_;
  std::size_t staged_count_ = 0;
  std::size_t scanned_count_ = 0;
  std::size_t carried_count_ = 0;
};

}  // namespace fletch
