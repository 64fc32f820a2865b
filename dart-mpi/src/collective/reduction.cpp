#include "dart-mpi/src/collective/reduction.hpp"

#include <algorithm>
#include <span>

#include "dart-base/src/shm/fragment_reduction.hpp"
#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/leader_reduction.hpp"
#include "dart-mpi/src/collective/segmented_allreduce.hpp"

namespace fletch {
namespace {

void reduce_intra_node(CollectiveContext& context, const AllreduceArgs& args) {
  context.log_algorithm(CollectiveAlgorithm::kShmReduction);
  const FragmentLayout layout(args.bytes, args.combine.granularity_bytes, context.size());
  BulkOperation operation(context, args.descriptor, layout.get_workspace_bytes());
  FragmentReduction reduction(operation.workspace(), layout,
                              {.in = static_cast<const std::byte*>(args.in),
                               .out = static_cast<std::byte*>(args.out),
                               .combine = args.combine,
                               .may_share_output = true});
  operation.synchronize();
  operation.complete(reduction);
}

/// Reduces on each node, then among the leaders, which stream the result of an allreduce to their nodes. `result` is
/// null on a member that is no leader and does not need it.
void reduce_segment(CollectiveContext& context, const AllreduceArgs& args, const LeaderGroup& leaders,
                    const std::byte* input, std::byte* result, std::size_t bytes, std::byte* scratch) {
  const int leader_rank = leaders.get_rank(leaders.my_index());
  const bool is_leader = leader_rank == context.my_rank();
  const int local_member_count = context.topology().local_members.size();
  const FragmentLayout layout(bytes, args.combine.granularity_bytes, local_member_count);
  BulkOperation operation(context, args.descriptor, std::max(layout.get_workspace_bytes(), Workspace::kRingBytes));
  if (leaders.size() == context.size() || local_member_count == 1) {
    operation.synchronize();
    return reduce_among_leaders(context, leaders, args.combine, input, {result, bytes}, scratch);
  }
  FragmentReduction reduction(operation.workspace(), layout,
                              {.in = input, .out = is_leader ? result : nullptr, .combine = args.combine});
  operation.synchronize();
  operation.complete(reduction);
  if (is_leader) reduce_among_leaders(context, leaders, args.combine, result, {result, bytes}, scratch);
  if (args.descriptor.root >= 0) return;
  if (is_leader) {
    StreamWriter writer(operation.workspace(), {result, bytes});
    operation.complete(writer);
  } else {
    operation.receive_stream(0, {result, bytes});
  }
}

void reduce_inter_node(CollectiveContext& context, const AllreduceArgs& args) {
  const Collective call = args.descriptor.call;
  const NodeLeaders& nodes = get_node_leaders(context, call);
  const bool is_hierarchical = args.combine.commutes || nodes.preserves_rank_order();
  context.log_algorithm(is_hierarchical ? CollectiveAlgorithm::kHierarchicalReduction
                                        : CollectiveAlgorithm::kFlatReduction);
  const LeaderGroup leaders(context, is_hierarchical ? &nodes : nullptr, args.descriptor.root);
  const bool is_leader = leaders.get_rank(leaders.my_index()) == context.my_rank();
  const std::size_t granularity_bytes = args.combine.granularity_bytes;
  // Segments bound a leader's scratch memory.
  const std::size_t max_segment_bytes = context.job().settings().collectives.reduction_segment_bytes;
  const std::size_t segment_bytes =
      std::min(args.bytes, divide_up(max_segment_bytes, granularity_bytes) * granularity_bytes);
  const ScratchBuffer scratch = allocate_scratch(
      context, call, is_leader ? get_leader_scratch_bytes(leaders, segment_bytes, granularity_bytes) : 0);
  const ScratchBuffer partial_result =
      allocate_scratch(context, call, is_leader && args.out == nullptr ? segment_bytes : 0);
  for (std::size_t offset = 0; offset < args.bytes; offset += segment_bytes) {
    reduce_segment(context, args, leaders, static_cast<const std::byte*>(args.in) + offset,
                   args.out != nullptr ? static_cast<std::byte*>(args.out) + offset : partial_result.get(),
                   std::min(segment_bytes, args.bytes - offset), scratch.get());
  }
}

}  // namespace

AllreduceArgs make_reduction_args(Collective call, const void* in, void* out, bool needs_result, std::size_t count,
                                  dart_datatype_t type, dart_operation_t op, int root) {
  const ReductionOp combine = find_reduction(op, type, count);
  const std::size_t bytes = checked_product(count, combine.element_size);
  if (bytes != 0) require_pointer(in, "send");
  if (bytes != 0 && needs_result) require_pointer(out, "recv");
  CollectiveDescriptor descriptor(call, bytes, type, root);
  // Commutativity of a custom operation selects the algorithm, so it is part of the compared descriptor.
  descriptor.op = op < DART_OP_LAST ? op : combine.commutes ? 0 : DART_OP_LAST;
  return {descriptor, in, needs_result ? out : nullptr, bytes, combine};
}

void reduce(CollectiveContext& context, const AllreduceArgs& args) {
  const TeamTopology& topology = context.topology();
  record_traffic(args.bytes, !topology.is_single_node);
  if (topology.is_single_node) {
    const bool is_small =
        context.size() == 1 || args.bytes <= kCacheLine ||
        args.bytes <= context.job().settings().collectives.one_step_reduction_max_bytes / context.size();
    return is_small ? context.run_allreduce(args, topology) : reduce_intra_node(context, args);
  }
  if (args.bytes > AllreduceArgs::kMaxFirstRoundBytes) return reduce_inter_node(context, args);
  SegmentedAllreduce(context, args).run();
}

}  // namespace fletch
