#include "dart-mpi/src/collective/algorithm_log.hpp"

#include <atomic>
#include <new>
#include <string_view>
#include <utility>

namespace fletch {
namespace {

std::string_view get_algorithm_description(CollectiveAlgorithm algorithm) {
  switch (algorithm) {
    case CollectiveAlgorithm::kShmAllreduce:
      return "barrier and small allreduce: shared-memory allgather, then a local reduction";
    case CollectiveAlgorithm::kTreeAllreduce:
      return "barrier and small allreduce: gather and release along the node's hardware levels";
    case CollectiveAlgorithm::kEagerRooted:
      return "small broadcast, scatter, gather, reduce and scan: eager, without synchronization";
    case CollectiveAlgorithm::kHierarchicalAllreduce:
      return "barrier and small allreduce: hierarchical, with recursive doubling among node leaders";
    case CollectiveAlgorithm::kFlatAllreduce:
      return "allreduce: recursive doubling among all members";
    case CollectiveAlgorithm::kSegmentedAllreduce:
      return "allreduce and broadcast: segmented, with one small allreduce per segment";
    case CollectiveAlgorithm::kShmReduction:
      return "reduce and allreduce: pipelined tree in shared memory";
    case CollectiveAlgorithm::kHierarchicalReduction:
      return "reduce and allreduce: in shared memory, then Rabenseifner's algorithm among node leaders";
    case CollectiveAlgorithm::kFlatReduction:
      return "reduce and allreduce: Rabenseifner's algorithm among all members";
    case CollectiveAlgorithm::kShmStream:
      return "broadcast and allgather: pipelined in shared memory";
    case CollectiveAlgorithm::kHierarchicalAllgather:
      return "allgather: gather on each node, Bruck's algorithm among node leaders, then broadcast on each node";
    case CollectiveAlgorithm::kShmScan:
      return "scan: pipelined two-level chain in shared memory";
    case CollectiveAlgorithm::kShmExchange:
      return "scatter, gather and all-to-all: pipelined pairwise exchange in shared memory";
    case CollectiveAlgorithm::kHierarchicalBroadcast:
      return "broadcast: hierarchical, with recursive doubling among node leaders";
    case CollectiveAlgorithm::kTreeBroadcast:
      return "broadcast: pipelined binary tree of node leaders, then shared memory";
    case CollectiveAlgorithm::kAllreduceExchange:
      return "scatter, gather and all-to-all: allreduce of a table of all blocks";
    case CollectiveAlgorithm::kMpiExchange:
      return "scatter, gather and all-to-all: MPI_Iscatter, MPI_Igather or MPI_Ialltoall";
    case CollectiveAlgorithm::kPairwiseExchange:
      return "scatter, gather and all-to-all: pairwise exchange";
    case CollectiveAlgorithm::kAllgatherScan:
      return "scan: allgather, then a local reduction";
    case CollectiveAlgorithm::kRecursiveDoublingScan:
      return "scan: recursive doubling (Hillis-Steele)";
  }
  std::unreachable();
}

}  // namespace

void log_algorithm_once(const Settings& settings, CollectiveAlgorithm algorithm) noexcept {
  static constinit std::atomic<std::uint32_t> logged_mask{0};
  const std::uint32_t bit = std::uint32_t{1} << std::to_underlying(algorithm);
  if ((logged_mask.fetch_or(bit, std::memory_order_relaxed) & bit) != 0) return;
  try {
    settings.log(LogLevel::kDebug, "collective algorithm: {}", get_algorithm_description(algorithm));
  } catch (const std::bad_alloc&) {
    logged_mask.fetch_and(~bit, std::memory_order_relaxed);  // The collective goes on, and its next use logs it.
  }
}

}  // namespace fletch
