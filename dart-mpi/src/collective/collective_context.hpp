#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "dart-base/src/allocator/id_pool.hpp"
#include "dart-base/src/shm/allreduce_args.hpp"
#include "dart-base/src/shm/call_history.hpp"
#include "dart-base/src/shm/shm_allgather.hpp"
#include "dart-base/src/topology/team_topology.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/collective/algorithm_log.hpp"
#include "dart-mpi/src/collective/flag_memory.hpp"
#include "dart-mpi/src/collective/history_service.hpp"
#include "dart-mpi/src/collective/message_pair.hpp"
#include "dart-mpi/src/collective/staging_buffer_pool.hpp"
#include "dart-mpi/src/collective/stall_detector.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"

namespace fletch {

class BulkWorkspaces;
struct BulkTeamState;
class CheckedAllreduce;
class LeaderTable;

/// What the collectives of all teams share.
struct CollectiveResources {
  Job& job;
  const FlagMemory& flags;
  const NodeMemory& memory;
  StagingBufferPool& staging_buffers;
  BulkWorkspaces& workspaces;
  mutable std::atomic<int> live_comm_count{0};
  mutable MessageMemoryCache message_memory{};
  mutable HistoryService history_service{job, flags, message_memory};
};

/// Where a call that does not synchronize is in its team's CallHistory.
struct RecordedCall {
  CollectiveDescriptor descriptor;
  std::uint64_t epoch = 0;
  std::uint32_t index = 0;
  int team = -1;
};

/// The state of one ordered sequence of collectives among the units of `order`.
///
/// A call either runs synchronizing steps, which compare the members' arguments, or is only recorded, to be compared by
/// the next step. Whatever fails, the members' n-th calls stay paired: see mismatch_recovery.cpp.
class CollectiveContext {
 public:
  /// Each kind has its own MPI tags. kBlocking and kNonBlocking also have slots in shared memory.
  enum class Kind : std::uint8_t { kBlocking, kNonBlocking, kBootstrap };

  CollectiveContext(const CollectiveResources& resources, const RankMap& order, Kind kind, int id,
                    std::uint64_t last_sequence_number);
  /// A kBootstrap context, for creating a team from the ranks of the application's communicator.
  CollectiveContext(const CollectiveResources& resources, const RankMap& ranks, MPI_Comm comm);
  CollectiveContext(const CollectiveContext&) = delete;
  CollectiveContext& operator=(const CollectiveContext&) = delete;
  ~CollectiveContext();

  [[nodiscard]] const CollectiveResources& resources() const { return resources_; }
  [[nodiscard]] const RankMap& order() const { return order_; }
  [[nodiscard]] MPI_Comm comm() const { return match_key_.comm; }
  [[nodiscard]] int tag() const { return match_key_.tag; }
  [[nodiscard]] int team_id() const { return kind_ == Kind::kBootstrap ? -1 : id_; }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int my_rank() const { return my_rank_; }
  [[nodiscard]] int size() const { return order_.size(); }
  [[nodiscard]] Job& job() const { return resources_.job; }

  /// Computed on first use, so that a team that runs no collective costs nothing.
  const TeamTopology& topology() noexcept {
    if (!topology_) initialize_topology(nullptr);
    return *topology_;
  }
  const TeamTopology& get_flat_topology();
  /// Reuses the topology of `other`, which has the same members, if it is already computed.
  void share_topology(const CollectiveContext& other);

  // Synchronizing steps. These throw on every member if the descriptors or any calls since the previous step differ,
  // or if one is an error descriptor.

  void run_allreduce(const AllreduceArgs& args, const TeamTopology& team_topology);
  void run_allreduce(const AllreduceArgs& args) { run_allreduce(args, topology()); }
  void wait_for_allreduce(CheckedAllreduce& allreduce);
  void barrier(const CollectiveDescriptor& descriptor);

  /// Returns the node leader's `value` on every member of this node. Call it on all members, after a step.
  std::uint64_t broadcast_intra_node(Collective call, std::uint64_t value);

  /// Returns `prepare()`. If that throws, the other members get an error too, instead of waiting.
  template <typename Prepare>
  auto run_or_propagate_error(Collective call, Prepare prepare) {
    try {
      return prepare();
    } catch (...) {
      propagate_error(call);
      call_state.has_propagated_error = true;
      throw;
    }
  }

  // Calls that do not synchronize, on a kBlocking context.

  /// Records a whole public call, which must run no step. If the history is full or DART_CHECK is set, a barrier with
  /// `descriptor` comes first. Throws if this member knows of a mismatch that no step has cleared yet.
  RecordedCall record_call(const CollectiveDescriptor& descriptor, bool needs_barrier = false);
  /// For a new team whose creation was only recorded on its parent. Members that passed other arguments then exchange
  /// no data. If one waits for another, this team becomes invalid: all its calls throw, and `drain` does not wait.
  void set_creation_call(const RecordedCall& creation);
  /// Whether a barrier must precede `drain`.
  [[nodiscard]] bool has_unchecked_calls() const {
    return !is_invalid() && (history_.call_count() != 0 || failing_call_count_ != 0);
  }

  /// Waits until the node's members have finished all collectives of this context. Returns the last sequence number.
  std::uint64_t drain();

  /// Logs `algorithm` at debug level on rank 0, once per process.
  void log_algorithm(CollectiveAlgorithm algorithm) const {
    if (job().settings().log_level >= LogLevel::kDebug && my_rank_ == 0) [[unlikely]]
      log_algorithm_once(job().settings(), algorithm);
  }

  [[nodiscard]] WaitReason make_wait_reason(int peer = -1) const;

  // For CheckedAllreduce. Call `topology()` first.
  ShmAllgather& exchange() { return exchange_; }
  StagingBufferPool::BufferHandle acquire_staging_buffer(std::size_t half_bytes);

  std::shared_ptr<MPI_Comm> cached_comm;  // See get_cached_comm.
  std::shared_ptr<BulkTeamState> bulk_state;

 private:
  friend class CheckedAllreduce;
  friend class EagerCall;
  friend class StallDetector;

  static constexpr std::uint64_t kAllCallsFail = UINT64_MAX;

  void initialize_topology(std::shared_ptr<const TeamTopology> shared_topology) noexcept;
  CallHistory& history() { return history_; }
  [[nodiscard]] const RecordedCall* find_creation_call() const { return creation_.team >= 0 ? &creation_ : nullptr; }
  [[nodiscard]] bool is_invalid() const { return failing_call_count_ == kAllCallsFail; }

  /// Publishes the collective count, from which diagnostics find stragglers, and sends buffered operations.
  void begin_collective() noexcept {
    if (kind_ == Kind::kBlocking) resources_.job.status_publisher().set_team_sequence_number(id_, ++collective_count_);
    resources_.job.progress_engine().poll_progress();
  }

  /// Returns the descriptor to compare, which includes the digest of the recorded calls.
  CollectiveDescriptor record_step(CollectiveDescriptor descriptor) {
    if (failing_call_count_ != 0) fail_pending_call();
    if (history_.is_enabled()) history_.record_step(descriptor);
    descriptor.count ^= history_.digest();
    return descriptor;
  }
  void finish_step(const ArgumentCheckResult& check_result) {
    if (!check_result.is_consistent()) recover_and_throw(check_result);
    start_epoch();
  }
  void start_epoch() noexcept {
    history_.start_epoch();
    used_log_line_count_ = 0;
  }

  [[nodiscard]] bool has_flat_fast_path(const TeamTopology& team_topology) const {
    return team_topology.is_flat && !abandoned_step_;
  }
  void exchange_flat_lines(const CollectiveDescriptor& descriptor);
  /// Returns false if `wait` has found a mismatch before `allreduce` is complete.
  bool try_wait(CheckedAllreduce& allreduce, StallDetector::Wait wait) noexcept;

  // In mismatch_recovery.cpp.
  void propagate_error(Collective call) noexcept;
  void invalidate(const ArgumentCheckResult& mismatch) noexcept;
  std::unique_ptr<CheckedAllreduce> take_abandoned_step() noexcept;
  ArgumentCheckResult run_recovery_step(const AllreduceArgs& args);
  [[noreturn]] void fail_flat_step(const CollectiveDescriptor& descriptor, bool has_stalled);
  [[noreturn]] void abandon_step(CheckedAllreduce& allreduce);
  [[noreturn]] void recover_and_throw(const ArgumentCheckResult& check_result);
  [[noreturn]] void fail_pending_call();
  [[noreturn]] void throw_known_failure() const;

  const CollectiveResources& resources_;
  const RankMap& order_;
  ShmAllgather exchange_;
  CallHistory history_;
  std::shared_ptr<const TeamTopology> topology_;
  std::unique_ptr<const TeamTopology> flat_topology_;
  std::unique_ptr<const LeaderTable> leaders_;  // See EagerCall.
  std::unique_ptr<CheckedAllreduce> abandoned_step_;
  MatchKey match_key_;
  Kind kind_;
  bool used_staging_buffers_ = false;
  int id_;
  int me_;
  int my_rank_;
  std::uint32_t used_log_line_count_ = 0;
  std::uint64_t initial_sequence_number_;
  std::uint64_t collective_count_ = 0;
  std::uint64_t failing_call_count_ = 0;  // The next calls, which other members had made before they saw `failure_`.
  ArgumentCheckResult failure_;
  RecordedCall creation_;
};

}  // namespace fletch
