#include <algorithm>
#include <bit>

#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/collective/pairwise.hpp"
#include "dart-mpi/src/collective/segmented_allreduce.hpp"

namespace fletch {
namespace {

/// A leader's part: it receives each segment from its parent in a binary tree of leaders, forwards it to its children,
/// and publishes it on its node.
void forward_segments(CollectiveContext& context, BulkOperation& operation, const LeaderGroup& leaders,
                      std::span<std::byte> data) {
  constexpr std::size_t kPostedReceives = 4;
  // A deeper tree takes longer to fill, so it gets more segments.
  const std::size_t depth = std::bit_width(static_cast<unsigned>(leaders.size())) - 1;
  const std::size_t segment_bytes = std::clamp(round_up(data.size() / (4 * depth - 3) + 1, 4 * kKiB), 32 * kKiB, kMiB);
  const auto get_segment = [&](std::size_t offset) {
    return offset < data.size() ? data.subspan(offset, std::min(segment_bytes, data.size() - offset)) : data.first(0);
  };
  // The tree is in preorder from the root, so that subtrees lie under few switches.
  const auto get_rank = [&](int position) {
    return leaders.get_rank((leaders.root_index() + position) % leaders.size());
  };
  const int my_position = (leaders.my_index() - leaders.root_index() + leaders.size()) % leaders.size();
  int parent = -1;
  int first = 0;
  int end = leaders.size();
  const auto get_right_child = [&] { return first + 1 + (end - first) / 2; };
  while (first != my_position) {
    parent = first;
    const int right_child = get_right_child();
    first = my_position < right_child ? first + 1 : right_child;
    if (my_position < right_child) end = right_child;
  }

  StreamWriter writer(operation.workspace(), data);
  PairwiseMessages receives(context);
  PairwiseMessages sends(context);
  for (std::size_t index = 0; parent >= 0 && index < kPostedReceives; ++index) {
    receives.receive(get_segment(index * segment_bytes), get_rank(parent));
  }
  for (std::size_t offset = 0; offset < data.size(); offset += segment_bytes) {
    if (parent >= 0) {
      receives.wait_for_oldest();
      receives.receive(get_segment(offset + kPostedReceives * segment_bytes), get_rank(parent));
    }
    for (const int child : {first + 1, get_right_child()}) {
      if (child < end) sends.send(get_segment(offset), get_rank(child));
    }
    writer.set_available_bytes(offset + segment_bytes);
    operation.complete(writer);
  }
}

void broadcast_intra_node(CollectiveContext& context, const CollectiveDescriptor& descriptor,
                          std::span<std::byte> data) {
  context.log_algorithm(CollectiveAlgorithm::kShmStream);
  BulkOperation operation(context, descriptor);
  StreamWriter writer(operation.workspace(), context.my_rank() == descriptor.root ? data : data.first(0));
  writer.advance();
  operation.synchronize();
  operation.complete(writer);
  if (context.my_rank() != descriptor.root) operation.receive_stream(descriptor.root, data);
}

void broadcast_inter_node(CollectiveContext& context, const CollectiveDescriptor& descriptor,
                          std::span<std::byte> data) {
  context.log_algorithm(CollectiveAlgorithm::kTreeBroadcast);
  const LeaderGroup leaders(context, &get_node_leaders(context, descriptor.call), descriptor.root);
  BulkOperation operation(context, descriptor);
  operation.synchronize();
  const int leader_rank = leaders.get_rank(leaders.my_index());
  if (leader_rank == context.my_rank()) {
    forward_segments(context, operation, leaders, data);
  } else {
    operation.receive_stream(context.topology().index_of(leader_rank), data);
  }
}

}  // namespace

void run_broadcast(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::span<std::byte> data) {
  const bool is_single_node = context.topology().is_single_node;
  if (data.size() <= (is_single_node ? ControlLine::kDataBytes : AllreduceArgs::kMaxFirstRoundBytes)) {
    context.log_algorithm(CollectiveAlgorithm::kHierarchicalBroadcast);
    SegmentedAllreduce(context, AllreduceArgs::broadcast(descriptor, data, context.my_rank())).run();
  } else if (is_single_node) {
    broadcast_intra_node(context, descriptor, data);
  } else {
    broadcast_inter_node(context, descriptor, data);
  }
}

}  // namespace fletch
