#pragma once

#include <cstdint>

#include "dart-base/src/config/settings.hpp"

namespace fletch {

enum class CollectiveAlgorithm : std::uint8_t {
  kShmAllreduce,
  kTreeAllreduce,
  kHierarchicalAllreduce,
  kEagerRooted,
  kFlatAllreduce,
  kSegmentedAllreduce,
  kShmReduction,
  kHierarchicalReduction,
  kFlatReduction,
  kShmStream,
  kHierarchicalAllgather,
  kShmScan,
  kShmExchange,
  kHierarchicalBroadcast,
  kTreeBroadcast,
  kAllreduceExchange,
  kMpiExchange,
  kPairwiseExchange,
  kAllgatherScan,
  kRecursiveDoublingScan,
};

/// Logs `algorithm` at debug level, unless this process has already done so. Thread-safe.
[[gnu::cold]] void log_algorithm_once(const Settings& settings, CollectiveAlgorithm algorithm) noexcept;

}  // namespace fletch
