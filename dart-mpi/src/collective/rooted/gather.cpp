#include <algorithm>
#include <span>

#include "dart-mpi/src/collective/rooted/eager_call.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"

namespace fletch {

// Each member passes the blocks of its subtree to its parent. On a single node the root is the parent of all.
bool try_eager_gather(CollectiveContext& context, const CollectiveDescriptor& descriptor, const std::byte* own_block,
                      std::byte* all_blocks) {
  const std::size_t block_bytes = descriptor.count;
  const std::size_t total_bytes = std::min(block_bytes, sizeof(EagerBuffer)) * context.size();
  const bool is_single_node = context.topology().is_single_node;
  const std::size_t line_count = LogLine::get_line_count(is_single_node ? block_bytes : total_bytes);
  if (!EagerCall::is_possible(context, total_bytes, line_count)) return false;
  EagerCall call(context, descriptor, line_count);
  record_traffic(block_bytes, !is_single_node);
  if (block_bytes == 0) return true;

  const KnomialTree tree = call.make_member_tree(descriptor.root);
  EagerBuffer buffer;
  const std::span blocks = buffer.first(tree.size() * block_bytes);
  copy_bytes(blocks.data(), own_block, block_bytes);
  tree.for_each_child([&](KnomialTree::Subtree child) {
    call.fetch(context.order().to_global_id(child.index),
               blocks.subspan(child.distance * block_bytes, child.size * block_bytes));
  });
  if (tree.is_root()) {
    std::ranges::rotate_copy(blocks, blocks.end() - static_cast<std::ptrdiff_t>(descriptor.root * block_bytes),
                             all_blocks);
  } else {
    call.deliver(context.order().to_global_id(tree.get_parent()), blocks);
  }
  return true;
}

}  // namespace fletch
