#pragma once

#include <cstddef>
#include <cstdint>

#include "dart-base/src/shm/allreduce_args.hpp"
#include "dart-base/src/shm/shm_allgather.hpp"

namespace fletch {

/// The part of a checked allreduce that runs on one node. It never blocks, throws or allocates.
///
/// In a flat team every member reads all lines. Otherwise a member reduces its children's lines into its own (gather),
/// and later copies its parent's release line for its children (release). A unit then touches about 4 lines.
class ShmAllreduce {
 public:
  /// For data that does not fit a ControlLine. Lines then hold offsets from `base`, whose address differs by process.
  struct Staging {
    std::byte* base = nullptr;
    std::byte* buffer = nullptr;  // This member's, for this step.
  };

  /// Call after `lines.start_step()`. `topology` is that of `lines`, or has no other local member.
  ShmAllreduce(ShmAllgather& lines, const TeamTopology& topology, const AllreduceArgs& args, Staging staging) noexcept;

  /// Makes progress. The leader of a multi-node team stops after the gather, until it calls `release`.
  void advance() noexcept;
  [[nodiscard]] bool is_done() const { return phase_ == Phase::kDone; }
  [[nodiscard]] bool is_awaiting_other_nodes() const { return phase_ == Phase::kOtherNodes; }

  /// On that leader: writes the node's contribution to `result`. Returns false if the node has none.
  bool reduce(void* result) const noexcept;
  /// On that leader: delivers `result` and `check_result()` to the node's members.
  void release(const void* result) noexcept;

  /// Continues a flat step whose line the caller has published itself.
  void skip_publish() noexcept { phase_ = Phase::kGather; }
  /// Stops using the caller's buffers. The step must be certain to fail.
  void abandon(const ArgumentCheckResult& failure) noexcept { check_result_ = failure; }

  [[nodiscard]] const AllreduceArgs& args() const { return args_; }
  [[nodiscard]] const ArgumentCheckResult& check_result() const { return check_result_; }
  ArgumentCheckResult& check_result() { return check_result_; }
  [[nodiscard]] std::size_t get_checked_bytes() const { return check_result_.is_consistent() ? args_.bytes : 0; }
  /// The global id of the member whose line is missing, or -1.
  [[nodiscard]] int get_awaited_unit() const;

 private:
  enum class Phase : std::uint8_t { kStart, kGather, kOtherNodes, kRelease, kDone };

  [[nodiscard]] bool is_alone() const { return topology_->local_member_count() == 1; }
  [[nodiscard]] bool has_contribution() const;
  /// Whether the leader reads every member's operand, because subtrees cannot be reduced on their own.
  [[nodiscard]] bool is_reduced_by_leader() const {
    return args_.root >= 0 || (!args_.combine.commutes && !topology_->tree.preserves_order);
  }
  [[nodiscard]] const void* get_data(const ControlLine& line) const;

  void write_line(ControlLine& line, const void* data) const;
  void merge_check_result(const ControlLine& line, int index);
  bool have_children_arrived();
  void finish_flat();
  void finish_gather();
  void finish_release(const ControlLine& parent_line);
  void finish(const void* result);

  ShmAllgather* lines_;
  const TeamTopology* topology_;
  AllreduceArgs args_;
  Staging staging_;
  ArgumentCheckResult check_result_;
  std::size_t arrived_child_count_ = 0;
  Phase phase_ = Phase::kStart;
};

}  // namespace fletch
