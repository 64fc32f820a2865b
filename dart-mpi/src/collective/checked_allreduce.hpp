#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dart-base/src/shm/shm_allreduce.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"
#include "dart-mpi/src/collective/message_pair.hpp"

namespace fletch {

/// One synchronizing step: an allreduce that also compares the members' descriptors and the digests of their earlier
/// calls. It gathers in shared memory on each node, exchanges messages among the node leaders, and releases each node.
/// It never blocks, so blocking and non-blocking collectives share it. Nothing throws once it is constructed.
class CheckedAllreduce {
 public:
  /// Starts the context's next call. Data above kMaxFirstRoundBytes across nodes needs `message_memory`, of
  /// `get_message_memory_bytes`.
  CheckedAllreduce(CollectiveContext& context, const TeamTopology& topology, const AllreduceArgs& args,
                   std::span<std::byte> message_memory = {});

  static std::size_t get_message_memory_bytes(std::size_t data_bytes) {
    return 2 * round_up(sizeof(Header) + data_bytes, alignof(Header));
  }

  /// Makes progress without blocking. Returns true once the allreduce is complete.
  bool advance() noexcept;
  /// Call once it is complete. It blocks only after a failure, and only on a blocking context.
  void throw_if_failed() const;

  [[nodiscard]] int get_awaited_unit() const;

 private:
  friend class CollectiveContext;

  enum class Start : std::uint8_t { kNewStep, kAlreadyPublished };

  /// Precedes the data in a leader's message. If `args.root` is set, only leaders that have the root's data send any.
  struct alignas(std::max_align_t) Header {
    ArgumentCheckResult check_result;
    std::uint64_t has_data = 0;
  };
  static_assert(sizeof(Header) <= MessageMemoryCache::kHeaderBytes);

  /// A step that is not recorded in the context's history.
  CheckedAllreduce(Start start, CollectiveContext& context, const TeamTopology& topology, AllreduceArgs args,
                   std::span<std::byte> message_memory = {}) noexcept;
  static CheckedAllreduce start_call(CollectiveContext& context, const TeamTopology& topology, AllreduceArgs args,
                                     std::span<std::byte> message_memory);

  [[nodiscard]] bool is_in_inter_node_phase() const { return node_.is_awaiting_other_nodes(); }
  [[nodiscard]] std::byte* get_partial_result() const { return messages_->send_buffer() + sizeof(Header); }

  void start_step();
  void merge_received(Step::Receive receive);

  CollectiveContext& context_;
  const TeamTopology& topology_;
  StagingBufferPool::BufferHandle staging_buffer_;
  ShmAllreduce node_;
  std::optional<MessagePair> messages_;  // Only on a leader of a multi-node team.
  std::size_t step_index_ = 0;
  bool has_reduced_node_ = false;
  bool has_data_ = false;
};

}  // namespace fletch
