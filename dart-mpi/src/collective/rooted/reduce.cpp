#include <span>

#include "dart-mpi/src/collective/rooted/eager_call.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"

namespace fletch {
namespace {

/// The root of a single-node team reads all operands, and reduces them in rank order.
void reduce_on_root(EagerCall& call, const AllreduceArgs& args, int root_unit) {
  const TeamTopology& topology = call.topology();
  const std::span input(static_cast<const std::byte*>(args.in), args.bytes);
  if (root_unit != topology.me) return call.post(input);
  EagerBuffer result;
  EagerBuffer operand;
  const int last = topology.local_member_count() - 1;
  if (topology.my_index == last) {
    copy_bytes(result.data.data(), args.in, args.bytes);
  } else {
    call.fetch(topology.get_unit(last), result.first(args.bytes));
  }
  for (int index = last - 1; index >= 0; --index) {
    if (index != topology.my_index) call.fetch(topology.get_unit(index), operand.first(args.bytes));
    args.combine(index == topology.my_index ? args.in : operand.data.data(), result.data.data(), args.bytes);
  }
  copy_bytes(args.out, result.data.data(), args.bytes);
}

/// Up each node's tree, up a k-nomial tree of leaders, and from the last leader to the root. The operation commutes.
void reduce_in_tree(EagerCall& call, const AllreduceArgs& args, int root_unit) {
  const TeamTopology& topology = call.topology();
  EagerBuffer result_buffer;
  EagerBuffer operand;
  const std::span result = result_buffer.first(args.bytes);
  const auto reduce_from = [&](int unit) {
    call.fetch(unit, operand.first(args.bytes));
    args.combine(operand.data.data(), result.data(), args.bytes);
  };
  copy_bytes(result.data(), args.in, args.bytes);
  for (const int child : topology.tree.children) reduce_from(topology.get_unit(child));
  if (topology.my_index == 0 && !topology.is_single_node) {
    const LeaderTree tree = call.make_leader_tree(root_unit);
    tree.for_each_child(reduce_from);
    if (!tree.is_root()) return call.send(tree.get_parent(), result);
  }
  if (topology.my_index != 0 || root_unit != topology.me) call.post(result);
  if (root_unit != topology.me) return;
  if (topology.my_index != 0) call.fetch(topology.get_unit(0), result);
  copy_bytes(args.out, result.data(), args.bytes);
}

}  // namespace

bool try_eager_reduce(CollectiveContext& context, const AllreduceArgs& args) {
  const std::size_t line_count = LogLine::get_line_count(args.bytes);
  const TeamTopology& topology = context.topology();
  if (!EagerCall::is_possible(context, args.bytes, line_count) || !(args.combine.commutes || topology.is_single_node))
    return false;
  EagerCall call(context, args.descriptor, line_count);
  record_traffic(args.bytes, !topology.is_single_node);
  if (args.bytes == 0) return true;
  const int root_unit = context.order().to_global_id(args.descriptor.root);
  if (topology.is_flat || !args.combine.commutes) {
    reduce_on_root(call, args, root_unit);
  } else {
    reduce_in_tree(call, args, root_unit);
  }
  return true;
}

}  // namespace fletch
