#pragma once

#include <dash/dart/if/dartx.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/progress/deferred_error.hpp"
#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

class RpcChannel;

/// A registered handler. It may outlive its team and the runtime; the channel is then closed.
struct RpcHandle {
  std::shared_ptr<RpcChannel> channel;
  std::uint32_t index = 0;
};

/// The remote calls of all teams: when handlers run, back-pressure and termination detection. A team has a channel from
/// the creation of its first handler to the destruction of its last. Without one, this object allocates nothing.
///
/// A thread that waits here serves all of its channels.
class RpcEngine {
 public:
  explicit RpcEngine(AddressSpace& space);

  // Collective over the team.

  /// `result` is null if the caller's output argument is. It is set before `function` can run.
  void create(Team& team, dartx_rpc_handler_t function, void* context, RpcHandle* result);
  /// Resets `handle.channel` once the handler is unregistered, even if it then throws a handler's failure.
  void destroy(RpcHandle& handle);
  /// Returns once all calls on the team have run. Throws on all members if a handler has failed on any.
  void run_barrier(Team& team);
  /// If the team has a channel, runs handlers until all members have made this call.
  void serve_until_arrival(Team& team, Collective call) {
    if (has_channels()) serve_until_arrival_slow_path(team, call);
  }
  /// Runs the team's outstanding calls and closes its channel, if it has one.
  void close_channel(Team& team);

  // The steps of dart_exit, when no other thread uses the runtime. A handler may send on any of its unit's teams, so
  // the channels stay open until the whole job has nothing in flight.

  struct ExitCounts {
    std::int64_t in_flight = 0;
    std::int64_t unsent_channel_count = 0;  // Unless its sum is 0, that of `in_flight` is not from a consistent cut.
  };
  /// Collective over each team with a channel. Runs handlers until its members have all called this or `close_channel`.
  void begin_exit();
  /// Runs handlers. Repeat it, with an allreduce over the job after each call, until both sums are 0.
  ExitCounts advance_exit();
  /// Closes all channels, without communication.
  void finish_exit();
  [[nodiscard]] bool has_channels() const { return channel_count_.load(std::memory_order_relaxed) != 0; }

  // Local.

  void send(const RpcHandle& handle, int rank, int kind, const void* item, std::size_t bytes);
  void make_progress();
  void wait_for_flag(const RpcHandle& handle, int rank, const int& flag);

 private:
  struct Totals {
    std::int64_t in_flight = 0;
    std::int64_t failure_count = 0;
    std::int64_t exiting_member_count = 0;
  };
  struct PollResult {
    bool has_received = false;
    bool has_sent = false;
  };
  struct BarrierResult {
    std::optional<std::string> failure;  // Of a handler on any member.
    bool are_all_members_exiting = false;
  };

  std::shared_ptr<RpcChannel> find_channel(const Team& team);
  template <typename Visit>
  void for_each_own_channel(Visit visit);
  template <typename Done>
  void wait_until(RpcChannel& channel, int rank, Done done);
  PollResult poll_and_flush();
  void serve();
  void run_background_progress();

  void serve_until_arrival_slow_path(Team& team, Collective call);
  template <typename Count>
  Totals detect_termination(Team& team, RpcChannel* channel, const CollectiveDescriptor& descriptor, Count count);
  BarrierResult complete_calls(Team& team, RpcChannel* channel, const CollectiveDescriptor& descriptor);
  void drain_and_close(RpcChannel& channel);

  AddressSpace& space_;
  BiasedSpinLock lock_;  // For `channels_`.
  std::vector<std::shared_ptr<RpcChannel>> channels_;
  std::atomic<std::size_t> channel_count_{0};
  DeferredError background_error_;
  bool is_exiting_ = false;
};

/// Returns the channel of `handle`, or throws if it is closed or belongs to another thread.
RpcChannel& get_usable_channel(const RpcHandle& handle);

}  // namespace fletch
