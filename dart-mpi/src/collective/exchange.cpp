#include "dart-mpi/src/collective/exchange.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "dart-mpi/src/collective/bulk_operation.hpp"

namespace fletch {
namespace {

std::byte* get_checked_base(const void* base, bool is_accessed, const char* name) {
  if (is_accessed) require_pointer(base, name);
  return static_cast<std::byte*>(const_cast<void*>(base));  // Send buffers are only read.
}

std::size_t get_checksum_bytes(const ExchangePattern& pattern) {
  return pattern.has_variable_counts ? sizeof(std::uint64_t) : 0;
}

/// The size of a table of the checksum and all blocks, or SIZE_MAX if not every member can know it.
std::size_t get_table_bytes(const ExchangePattern& pattern, std::size_t rank_count) {
  if (pattern.has_variable_counts) {
    return pattern.is_personalized || pattern.to_root ? SIZE_MAX
                                                      : get_checksum_bytes(pattern) + pattern.descriptor.count;
  }
  if (pattern.get_block_bytes() > AllreduceArgs::kMaxFirstRoundBytes) return SIZE_MAX;
  return pattern.get_block_bytes() * rank_count * (pattern.is_personalized && !pattern.from_root ? rank_count : 1);
}

/// Each sender writes its blocks into a zeroed table, and one XOR allreduce merges the tables. Only node leaders use
/// the network.
void exchange_by_allreduce(CollectiveContext& context, const ExchangePattern& pattern, std::size_t table_bytes) {
  context.log_algorithm(CollectiveAlgorithm::kAllreduceExchange);
  const int me = context.my_rank();
  const std::size_t block = pattern.get_block_bytes();
  const int fan_out = pattern.is_personalized ? context.size() : 1;
  std::array<std::byte, kKiB> small_table;
  const ScratchBuffer large_table =
      allocate_scratch(context, pattern.descriptor.call, table_bytes > small_table.size() ? table_bytes : 0);
  std::byte* table = large_table ? large_table.get() : small_table.data();
  std::memset(table, 0, table_bytes);
  const auto for_each_row = [&](auto visit) {
    std::byte* row = table + get_checksum_bytes(pattern);
    if (pattern.from_root) return visit(pattern.descriptor.root, row);
    for (int sender = 0; sender < context.size(); ++sender) {
      visit(sender, row);
      row += pattern.has_variable_counts ? pattern.receive.at(sender).size() : block * fan_out;
    }
  };
  std::uint64_t checksum = pattern.compute_size_checksum(context);
  copy_bytes(table, &checksum, get_checksum_bytes(pattern));
  for_each_row([&](int sender, std::byte* row) {
    for (int index = 0; sender == me && index < fan_out; ++index) {
      const std::span<std::byte> own_data = pattern.send.at(index);
      copy_bytes(row + index * block, own_data.data(),
                 pattern.has_variable_counts ? std::min(own_data.size(), pattern.receive.at(me).size()) : block);
    }
  });
  context.run_allreduce({.descriptor = pattern.descriptor,
                         .in = table,
                         .out = table,
                         .bytes = table_bytes,
                         .root = pattern.from_root ? pattern.descriptor.root : -1});
  copy_bytes(&checksum, table, get_checksum_bytes(pattern));
  check_counts(context, pattern, checksum);
  for_each_row([&](int sender, const std::byte* row) {
    const std::span<std::byte> destination = pattern.get_receive_block(me, sender);
    const bool in_place = sender == me && destination.data() == pattern.get_send_block(me, me).data();
    if (!in_place) copy_bytes(destination.data(), row + (pattern.is_personalized ? me * block : 0), destination.size());
  });
}

}  // namespace

Blocks Blocks::from_block_size(const void* base, std::size_t block_bytes, int block_count, const char* name) {
  return {get_checked_base(base, checked_product(block_bytes, block_count) != 0, name), block_bytes};
}

Blocks Blocks::from_counts(const void* base, std::size_t element_size, const std::size_t* counts,
                           const std::size_t* displacements, int block_count, const ParameterNames& names) {
  require_pointer(counts, names.counts);
  require_pointer(displacements, names.displacements);
  std::size_t total = 0;
  for (int rank = 0; rank < block_count; ++rank) {
    if (counts[rank] == 0) continue;
    checked_product(checked_sum(displacements[rank], counts[rank]), element_size);
    total = checked_sum(total, counts[rank] * element_size);
  }
  return {get_checked_base(base, total != 0, names.buffer), element_size, counts, displacements};
}

void run_exchange(CollectiveContext& context, const ExchangePattern& pattern) {
  const bool is_single_node = context.topology().is_single_node;
  record_traffic(pattern.get_block_bytes(), !is_single_node);
  const std::size_t table_bytes = get_table_bytes(pattern, context.size());
  if (pattern.from_root && !pattern.is_personalized) {
    run_broadcast(context, pattern.descriptor, pattern.receive.at(0));
  } else if (table_bytes <= (is_single_node ? ControlLine::kDataBytes : AllreduceArgs::kMaxFirstRoundBytes)) {
    exchange_by_allreduce(context, pattern, table_bytes);
  } else if (!pattern.is_personalized && !pattern.to_root) {
    run_allgather(context, pattern);
  } else if (is_single_node) {
    exchange_intra_node(context, pattern);
  } else {
    exchange_inter_node(context, pattern);
  }
}

void allgather_records(CollectiveContext& context, Collective call, const void* own_data, void* all_records,
                       std::size_t record_bytes) {
  run_exchange(context, {.descriptor = CollectiveDescriptor(call),
                         .send = Blocks::from_block_size(own_data, record_bytes, 1, "send"),
                         .receive = Blocks::from_block_size(all_records, record_bytes, context.size(), "recv")});
}

}  // namespace fletch
