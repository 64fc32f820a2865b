#include <algorithm>
#include <span>

#include "dart-mpi/src/collective/rooted/eager_call.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"

namespace fletch {

// Each member gets the blocks of its subtree from its parent. On a single node the root is the parent of all.
bool try_eager_scatter(CollectiveContext& context, const CollectiveDescriptor& descriptor, const std::byte* all_blocks,
                       std::byte* own_block) {
  const std::size_t block_bytes = descriptor.count;
  const std::size_t total_bytes = std::min(block_bytes, sizeof(EagerBuffer)) * context.size();
  const std::size_t line_count = LogLine::get_line_count(total_bytes);
  if (!EagerCall::is_possible(context, total_bytes, line_count)) return false;
  EagerCall call(context, descriptor, line_count);
  record_traffic(block_bytes, !call.topology().is_single_node);
  if (block_bytes == 0) return true;

  const KnomialTree tree = call.make_member_tree(descriptor.root);
  EagerBuffer buffer;
  const std::span blocks = buffer.first(tree.size() * block_bytes);
  const std::byte* root_block = tree.is_root() ? all_blocks + descriptor.root * block_bytes : nullptr;
  if (tree.is_root()) {
    std::rotate_copy(all_blocks, root_block, all_blocks + total_bytes, blocks.begin());
  } else {
    call.fetch(context.order().to_global_id(tree.get_parent()), blocks, 0, tree.get_parent_distance() * block_bytes);
  }
  if (tree.size() > 1) call.post(blocks);
  if (!call.topology().is_single_node) {
    tree.for_each_child_largest_first([&](KnomialTree::Subtree child) {
      const int unit = context.order().to_global_id(child.index);
      if (!call.is_local_peer(unit))
        call.send(unit, blocks.subspan(child.distance * block_bytes, child.size * block_bytes));
    });
  }
  if (own_block != root_block) copy_bytes(own_block, blocks.data(), block_bytes);
  return true;
}

}  // namespace fletch
