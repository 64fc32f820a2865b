#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "dart-base/src/datatype/operation.hpp"
#include "dart-base/src/shm/workspace.hpp"

namespace fletch {

/// Reduce and allreduce among the node's members, pipelined by fragment.
///
/// Each fragment is reduced along a tree of radix kRadix over consecutive members, which share caches under block
/// placement. The tree node over `count` members from `first` belongs to member `first + fragment % count`, so work and
/// buffers are spread evenly. The order of the operands depends only on the sizes, and is team order unless the
/// operation commutes.
///
/// There are no acknowledgments. A member contributes fragment f only after it has read result f - window. That result
/// proves that all members have read result f - 2 * window, whose slots fragment f reuses.
class FragmentReduction {
 public:
  static constexpr int kRadix = 8;

  struct Arguments {
    const std::byte* in = nullptr;
    std::byte* out = nullptr;  // Null on a member that does not need the result. It may equal `in`.
    ReductionOp combine;
    /// Whether the other members may read results from `out`. They must then call `Workspace::finish` next.
    bool may_share_output = false;
  };

  /// Publishes the first operands; construct it before the synchronizing step.
  FragmentReduction(Workspace& workspace, const FragmentLayout& layout, const Arguments& arguments);

  bool advance();
  /// Whether the result is complete and both buffers may be modified.
  [[nodiscard]] bool is_done() const;

 private:
  using Flag = WorkspaceHeader::FragmentFlag;

  /// The members under this member's tree node at one level.
  struct Level {
    int first = 0;
    int count = 0;
    int child_span = 0;
    std::size_t next_fragment = 0;  // The next one that this member reduces.
  };

  struct Operand {
    std::byte* data = nullptr;
    bool is_writable = false;
  };

  [[nodiscard]] bool is_in_window(std::size_t fragment) const {
    return fragment < layout_.fragment_count && fragment < result_count_ + slot_count_ / 2;
  }
  [[nodiscard]] std::byte* get_slot(std::size_t fragment, int level) const;
  /// Stage 0 holds inputs, and stage `level + 1` the results of `level`.
  void publish(int stage, std::size_t fragment, Operand operand);
  /// `data` is null until `member` has published it.
  Operand find_operand(int member, int stage, std::size_t fragment);

  bool contribute_fragment();
  bool reduce_fragment(int level);
  bool read_result();

  Workspace& workspace_;
  FragmentLayout layout_;
  Arguments arguments_;
  std::size_t slot_count_;
  std::array<Level, WorkspaceHeader::kMaxTreeLevels> levels_;
  int level_count_ = 0;
  bool is_input_shared_;
  bool is_output_shared_;
  bool has_output_readers_ = false;
  CounterMinimum consumed_;
  std::size_t contributed_count_ = 0;
  std::size_t result_count_ = 0;
};

}  // namespace fletch
