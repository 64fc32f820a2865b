#include <span>

#include "dart-mpi/src/collective/rooted/eager_call.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"

namespace fletch {

// The data goes from the root to its node's leader, down a k-nomial tree of leaders, and down each node's tree.
bool try_eager_broadcast(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::byte* data) {
  const std::size_t line_count = LogLine::get_line_count(descriptor.count);
  if (!EagerCall::is_possible(context, descriptor.count, line_count)) return false;
  EagerCall call(context, descriptor, line_count);
  const TeamTopology& topology = call.topology();
  const std::span buffer(data, descriptor.count);
  record_traffic(buffer.size(), !topology.is_single_node);
  if (buffer.empty()) return true;

  const int root_unit = context.order().to_global_id(descriptor.root);
  if (topology.is_single_node || topology.my_index != 0) {
    if (root_unit != topology.me) call.fetch(topology.get_broadcast_source(root_unit), buffer);
    if (root_unit == topology.me || topology.forwards_broadcast()) call.post(buffer);
    return true;
  }
  const LeaderTree tree = call.make_leader_tree(root_unit);
  if (root_unit != topology.me) call.fetch(tree.is_root() ? root_unit : tree.get_parent(), buffer);
  if (topology.forwards_broadcast()) call.post(buffer);
  tree.for_each_child_largest_first([&](int child) { call.send(child, buffer); });
  return true;
}

}  // namespace fletch
