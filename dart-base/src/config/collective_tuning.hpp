#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace fletch {

/// The algorithms and thresholds of collectives. Every unit of a job uses unit 0's values.
struct CollectiveTuning {
  /// Values of `rooted`.
  static constexpr std::uint64_t kEager = 0;
  static constexpr std::uint64_t kSynchronizing = 1;
  /// Values of `levels`.
  static constexpr std::uint64_t kHardwareLevels = 0;
  static constexpr std::uint64_t kNoLevels = 1;
  /// The upper bound of `eager_max_bytes`, which sizes buffers on the stack.
  static constexpr std::uint64_t kMaxEagerBytes = 4096;

  std::uint64_t flat_max_units = 8;
  std::uint64_t tree_radix = 32;
  std::uint64_t levels = kHardwareLevels;
  std::uint64_t rooted = kEager;
  std::uint64_t eager_max_bytes = 2048;
  std::uint64_t network_radix = 4;
  std::uint64_t one_step_reduction_max_bytes = 8192;
  std::uint64_t reduction_segment_bytes = 8388608;
  std::uint64_t leader_allgather_max_bytes = 256;

  /// Applies a list such as "tree_radix=4,rooted=synchronizing". Returns false, and changes nothing, if it is invalid.
  bool parse(std::string_view text);
};

/// One row of the table that drives `CollectiveTuning::parse`.
struct TuningParameter {
  std::string_view name;
  std::uint64_t CollectiveTuning::* member;
  std::uint64_t minimum = 0;
  std::uint64_t maximum = UINT64_MAX;
  /// If not empty, the value is one of these names, separated by '|', and the member holds its index.
  std::string_view choices = {};
};

std::span<const TuningParameter> get_tuning_table();

}  // namespace fletch
