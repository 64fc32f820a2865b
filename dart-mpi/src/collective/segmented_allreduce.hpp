#pragma once

#include <cstddef>
#include <optional>

#include "dart-mpi/src/collective/checked_allreduce.hpp"

namespace fletch {

/// A non-blocking allreduce of any size and operation, run as one CheckedAllreduce per segment.
class SegmentedAllreduce {
 public:
  /// Longer messages use the rendezvous protocol, whose handshake costs as much as a few more segments.
  static constexpr std::size_t kEagerBytes = 16 * kKiB;

  SegmentedAllreduce(CollectiveContext& context, const AllreduceArgs& args) : context_(context), args_(args) {}

  /// Returns true once all segments are complete. Throws if the members' descriptors differ.
  bool advance();
  void run();

 private:
  [[nodiscard]] bool needs_flat_topology() const;
  [[nodiscard]] std::size_t get_segment_bytes() const;
  AllreduceArgs prepare_first_segment(AllreduceArgs args) noexcept;
  void start_next_segment();

  CollectiveContext& context_;
  AllreduceArgs args_;
  std::size_t started_bytes_ = 0;
  MessageMemory message_memory_;  // For segments above kMaxFirstRoundBytes.
  std::size_t message_memory_bytes_ = 0;
  std::optional<CheckedAllreduce> current_;
};

}  // namespace fletch
