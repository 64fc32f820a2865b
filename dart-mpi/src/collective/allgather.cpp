#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "dart-base/src/shm/fragment_exchange.hpp"
#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/collective/pairwise.hpp"

namespace fletch {
namespace {

/// Each leader gathers its node's blocks, the leaders exchange them, and each streams all blocks to its node. Leaders
/// hold the blocks back to back in node order, which in the usual case is the layout of the receive buffer itself.
class HierarchicalAllgather final : BlockMap {
 public:
  HierarchicalAllgather(CollectiveContext& context, const ExchangePattern& pattern)
      : context_(context),
        pattern_(pattern),
        nodes_(get_node_leaders(context, pattern.descriptor.call)),
        leaders_(context, &nodes_, -1),
        is_leader_(context.topology().my_index == 0) {
    if (is_leader_) prepare_packed_buffer();
  }

  void run() {
    BulkOperation operation(context_, pattern_.descriptor,
                            FragmentExchange::get_workspace_bytes(context_.topology().local_members.size()));
    FragmentExchange gather(operation.workspace(), *this, {.prefers_push = true});
    check_counts(context_, pattern_, operation.synchronize(pattern_.compute_size_checksum(context_)));
    if (is_leader_) copy_block(get_receive_block(0), get_send_block(0));
    operation.complete(gather);
    if (is_leader_) {
      exchange_among_leaders();
      StreamWriter writer(operation.workspace(), get_packed_range(0, context_.size()));
      operation.complete(writer);
      for (int position = 0; scratch_ && position < context_.size(); ++position) {
        copy_block(get_block(position), get_packed_range(position, position + 1));
      }
    } else {
      receive_stream(operation);
    }
  }

 private:
  [[nodiscard]] std::span<std::byte> get_block(int position) const {
    return pattern_.receive.at(nodes_.get_rank(position));
  }
  [[nodiscard]] std::span<std::byte> get_packed_range(int first_position, int end_position) const {
    return {packed_ + offsets_[first_position], packed_ + offsets_[end_position]};
  }

  [[nodiscard]] std::span<const std::byte> get_send_block(int receiver) const override {
    return receiver == 0 ? pattern_.send.at(0) : std::span<std::byte>();
  }
  [[nodiscard]] std::span<std::byte> get_receive_block(int sender) const override {
    const int position = nodes_.get_first_position(leaders_.my_index()) + sender;
    return is_leader_ ? get_packed_range(position, position + 1) : std::span<std::byte>();
  }

  void prepare_packed_buffer() {
    context_.run_or_propagate_error(pattern_.descriptor.call, [&] { offsets_.resize(context_.size() + 1); });
    bool is_packed = true;
    for (int position = 0; position < context_.size(); ++position) {
      const std::span<std::byte> block = get_block(position);
      if (offsets_[position] == 0) packed_ = block.data();
      is_packed = is_packed && (block.empty() || block.data() == packed_ + offsets_[position]);
      offsets_[position + 1] = offsets_[position] + block.size();
    }
    if (is_packed) return;
    scratch_ = allocate_scratch(context_, pattern_.descriptor.call, offsets_.back());
    packed_ = scratch_.get();
  }

  /// Visits the blocks of `count` nodes from index `first`: one range, or two if the indices wrap around.
  template <typename Visit>
  void for_each_range(int first, int count, Visit visit) const {
    const int end = std::min(first + count, leaders_.size());
    visit(get_packed_range(nodes_.get_first_position(first), nodes_.get_first_position(end)));
    visit(get_packed_range(0, nodes_.get_first_position(first + count - end)));
  }

  /// Bruck's algorithm. Before each step, a leader holds the blocks of `distance` nodes from its own on.
  void exchange_among_leaders() const {
    const int size = leaders_.size();
    const int me = leaders_.my_index();
    for (int distance = 1; distance < size; distance *= 2) {
      const int count = std::min(distance, size - distance);
      const int sender = (me + distance) % size;
      const int receiver = (me + size - distance) % size;
      PairwiseMessages messages(context_);
      for_each_range(sender, count, [&](auto range) { messages.receive(range, leaders_.get_rank(sender)); });
      for_each_range(me, count, [&](auto range) { messages.send(range, leaders_.get_rank(receiver)); });
    }
  }

  void receive_stream(BulkOperation& operation) const {
    StreamReader reader(operation.workspace(), 0);
    for (int position = 0; position < context_.size();) {
      std::span<std::byte> adjacent = get_block(position++);
      for (; position < context_.size() && get_block(position).data() == adjacent.data() + adjacent.size();
           ++position) {
        adjacent = {adjacent.data(), adjacent.size() + get_block(position).size()};
      }
      reader.set_destination(adjacent);
      operation.complete(reader);
    }
  }

  CollectiveContext& context_;
  const ExchangePattern& pattern_;
  const NodeLeaders& nodes_;
  LeaderGroup leaders_;
  bool is_leader_;
  // On a leader:
  std::vector<std::size_t> offsets_;  // In `packed_`, by position in node order.
  ScratchBuffer scratch_;
  std::byte* packed_ = nullptr;
};

void allgather_intra_node(CollectiveContext& context, const ExchangePattern& pattern) {
  BulkOperation operation(context, pattern.descriptor);
  const IntraNodeBlocks blocks(pattern, context.my_rank());
  const std::span<const std::byte> source = pattern.send.at(0);
  const std::span<std::byte> destination = pattern.receive.at(context.my_rank());
  const auto is_shared = [&](std::span<const std::byte> block) {
    return operation.workspace().find_offset(block) != WorkspaceHeader::kNoOffset;
  };
  // If only the receive buffer is in shared memory, the others read this member's block from there.
  const bool copies_first = source.size() == destination.size() && !is_shared(source) && is_shared(destination);
  if (copies_first) copy_block(destination, source);
  StreamAllgather allgather(operation.workspace(), blocks, copies_first ? destination : source);
  check_counts(context, pattern, operation.synchronize(pattern.compute_size_checksum(context)));
  operation.complete(allgather);
  if (!copies_first) copy_block(destination, source);
}

}  // namespace

void run_allgather(CollectiveContext& context, const ExchangePattern& pattern) {
  // Reading small blocks from many members costs more cache lines than reading them from a leader.
  const CollectiveTuning& tuning = context.job().settings().collectives;
  const std::size_t block_bytes =
      pattern.has_variable_counts ? pattern.descriptor.count / context.size() : pattern.receive.size;
  const bool prefers_leader =
      std::cmp_greater(context.size(), tuning.flat_max_units) && block_bytes <= tuning.leader_allgather_max_bytes;
  if (context.topology().is_single_node && !prefers_leader) {
    context.log_algorithm(CollectiveAlgorithm::kShmStream);
    allgather_intra_node(context, pattern);
  } else {
    context.log_algorithm(CollectiveAlgorithm::kHierarchicalAllgather);
    HierarchicalAllgather(context, pattern).run();
  }
}

}  // namespace fletch
