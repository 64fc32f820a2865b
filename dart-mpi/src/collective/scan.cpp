#include <array>
#include <vector>

#include "dart-base/src/shm/fragment_scan.hpp"
#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/collective/pairwise.hpp"
#include "dart-mpi/src/collective/reduction.hpp"

namespace fletch {
namespace {

/// The maximum size of all operands together.
constexpr std::size_t kMaxAllgatherScanBytes = 16 * kKiB;

/// Allgathers the operands, and reduces those of ranks 0 to `last_rank` locally.
void scan_by_allgather(CollectiveContext& context, const AllreduceArgs& args, int last_rank) {
  context.log_algorithm(CollectiveAlgorithm::kAllgatherScan);
  const std::size_t bytes = args.bytes;
  alignas(std::max_align_t) std::array<std::byte, kMaxAllgatherScanBytes> operands;
  run_exchange(context, {.descriptor = args.descriptor,
                         .send = Blocks::from_block_size(args.in, bytes, 1, "send"),
                         .receive = Blocks::from_block_size(operands.data(), bytes, context.size(), "recv")});
  if (last_rank < 0) return;
  copy_bytes(args.out, operands.data() + last_rank * bytes, bytes);
  for (int rank = last_rank - 1; rank >= 0; --rank) args.combine(operands.data() + rank * bytes, args.out, bytes);
}

void scan_intra_node(CollectiveContext& context, const AllreduceArgs& args, bool inclusive) {
  context.log_algorithm(CollectiveAlgorithm::kShmScan);
  const FragmentLayout layout(args.bytes, args.combine.granularity_bytes, context.size());
  BulkOperation operation(context, args.descriptor, layout.get_workspace_bytes());
  FragmentScan fragment_scan(operation.workspace(), layout,
                             {.in = static_cast<const std::byte*>(args.in),
                              .out = static_cast<std::byte*>(args.out),
                              .combine = args.combine,
                              .is_inclusive = inclusive});
  operation.synchronize();
  operation.complete(fragment_scan);
}

/// Each step doubles the range of ranks that `partial_result` covers.
void scan_by_recursive_doubling(CollectiveContext& context, const AllreduceArgs& args, bool inclusive) {
  context.log_algorithm(CollectiveAlgorithm::kRecursiveDoublingScan);
  const auto* operand = static_cast<const std::byte*>(args.in);
  std::vector<std::byte> partial_result;
  std::vector<std::byte> received;
  context.run_or_propagate_error(args.descriptor.call, [&] {
    partial_result.assign(operand, operand + args.bytes);
    received.resize(args.bytes);
  });
  context.run_allreduce({args.descriptor});
  const int me = context.my_rank();
  PairwiseMessages messages(context);
  for (int distance = 1; distance < context.size(); distance *= 2) {
    if (me >= distance) messages.receive(received, me - distance);
    if (me + distance < context.size()) messages.send(partial_result, me + distance);
    messages.wait();
    if (me < distance) continue;
    args.combine(received.data(), partial_result.data(), args.bytes);
    if (!inclusive && distance == 1) copy_bytes(args.out, received.data(), args.bytes);
    if (!inclusive && distance > 1) args.combine(received.data(), args.out, args.bytes);
  }
  if (inclusive) copy_bytes(args.out, partial_result.data(), args.bytes);
}

}  // namespace

void scan(CollectiveContext& context, const AllreduceArgs& args, bool inclusive) {
  const bool is_single_node = context.topology().is_single_node;
  if (args.bytes <= (is_single_node ? ControlLine::kDataBytes : kMaxAllgatherScanBytes) / context.size()) {
    scan_by_allgather(context, args, context.my_rank() - (inclusive ? 0 : 1));
  } else if (is_single_node) {
    scan_intra_node(context, args, inclusive);
  } else {
    scan_by_recursive_doubling(context, args, inclusive);
  }
  record_traffic(args.bytes, !is_single_node);
}

}  // namespace fletch
