#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// A buffer divided into one block per rank.
struct Blocks {
  /// Parameter names in the public header, for error messages.
  struct ParameterNames {
    const char* buffer;
    const char* counts;
    const char* displacements;
  };

  std::byte* base = nullptr;
  std::size_t size = 0;  // Bytes per block, or per element if `counts` is set.
  const std::size_t* counts = nullptr;
  const std::size_t* displacements = nullptr;

  /// These throw if a size overflows, or if `base` is null and some block is not empty.
  static Blocks from_block_size(const void* base, std::size_t block_bytes, int block_count, const char* name);
  static Blocks from_counts(const void* base, std::size_t element_size, const std::size_t* counts,
                            const std::size_t* displacements, int block_count, const ParameterNames& names);

  [[nodiscard]] std::span<std::byte> at(int rank) const {
    if (counts == nullptr) return {base + rank * size, size};
    if (counts[rank] == 0) return {};
    return {base + displacements[rank] * size, counts[rank] * size};
  }
};

/// Describes a collective that moves data without reducing it: which rank sends which block to which.
struct ExchangePattern {
  CollectiveDescriptor descriptor;
  bool from_root = false;            // Only the root sends.
  bool to_root = false;              // Only the root receives.
  bool is_personalized = false;      // A sender has a block for each receiver, not one for all.
  bool has_variable_counts = false;  // Sizes differ between pairs.
  Blocks send = {};
  Blocks receive = {};

  [[nodiscard]] bool is_connected(int sender, int receiver) const {
    return (!from_root || sender == descriptor.root) && (!to_root || receiver == descriptor.root);
  }
  [[nodiscard]] std::span<std::byte> get_send_block(int me, int receiver) const {
    return is_connected(me, receiver) ? send.at(is_personalized ? receiver : 0) : std::span<std::byte>();
  }
  [[nodiscard]] std::span<std::byte> get_receive_block(int me, int sender) const {
    return is_connected(sender, me) ? receive.at(from_root ? 0 : sender) : std::span<std::byte>();
  }

  /// Unless `has_variable_counts`.
  [[nodiscard]] std::size_t get_block_bytes() const { return std::max(send.size, receive.size); }
  [[nodiscard]] bool is_in_place_alltoall() const { return is_personalized && !from_root && send.base == receive.base; }

  /// Sender and receiver each contribute a hash of their block's size, so the XOR over all members is 0 if all match.
  [[nodiscard]] std::uint64_t compute_size_checksum(const CollectiveContext& context) const;
};

void run_exchange(CollectiveContext& context, const ExchangePattern& pattern);

/// Gathers `record_bytes` from every member into `all_records`, in rank order.
void allgather_records(CollectiveContext& context, Collective call, const void* own_data, void* all_records,
                       std::size_t record_bytes);

// The rest is shared by the implementations of run_exchange.

void run_broadcast(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::span<std::byte> data);
void run_allgather(CollectiveContext& context, const ExchangePattern& pattern);
/// Scatter, gather and all-to-all.
void exchange_intra_node(CollectiveContext& context, const ExchangePattern& pattern);
void exchange_inter_node(CollectiveContext& context, const ExchangePattern& pattern);

/// Collective. Finds a pair of ranks whose counts differ, and throws an error that names them.
[[noreturn]] void fail_on_count_mismatch(CollectiveContext& context, const ExchangePattern& pattern);

/// `checksum` is the XOR of all members' `compute_size_checksum`.
inline void check_counts(CollectiveContext& context, const ExchangePattern& pattern, std::uint64_t checksum) {
  if (checksum != 0) fail_on_count_mismatch(context, pattern);
}

inline void copy_block(std::span<std::byte> destination, std::span<const std::byte> source) {
  FLETCH_ASSERT(destination.size() == source.size());
  if (destination.data() != source.data()) copy_bytes(destination.data(), source.data(), source.size());
}

/// The blocks of a single-node team, in which a member's index is its rank.
class IntraNodeBlocks final : public BlockMap {
 public:
  IntraNodeBlocks(const ExchangePattern& pattern, int me) : pattern_(pattern), me_(me) {}

  [[nodiscard]] std::span<const std::byte> get_send_block(int receiver) const override {
    return pattern_.get_send_block(me_, receiver);
  }
  [[nodiscard]] std::span<std::byte> get_receive_block(int sender) const override {
    return pattern_.get_receive_block(me_, sender);
  }

 private:
  const ExchangePattern& pattern_;
  int me_;
};

}  // namespace fletch
