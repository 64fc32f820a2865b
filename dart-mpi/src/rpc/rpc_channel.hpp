#pragma once

#include <dash/dart/if/dartx.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/team/team.hpp"
#include "dart-mpi/src/transport/active_messages.hpp"
#include "dart-mpi/src/transport/mpi_message_network.hpp"

namespace fletch {

/// One team's remote calls: its handlers and its active messages. Only the thread that created it may use it.
class RpcChannel {
 public:
  /// Collective.
  RpcChannel(Team& team, Heap& heap, const NodeMemory& memory);

  /// Frees the buffers, which requires that nothing is in flight on any member. `cursors` stays valid, and then makes
  /// every inline append fail.
  void close() { connection_.reset(); }
  [[nodiscard]] bool is_open() const { return connection_ != nullptr; }

  /// Requires `is_open()`, like all that follows.
  [[nodiscard]] Team& team() const { return team_; }
  ActiveMessages& messages() { return *connection_->messages; }
  [[nodiscard]] bool is_owned_by_this_thread() const { return owner_thread_ == __builtin_thread_pointer(); }
  void require_owner() const;
  void transfer_to_this_thread() { owner_thread_ = __builtin_thread_pointer(); }

  /// Returns the lowest free index, which is the same on all members.
  std::uint32_t add_handler(dartx_rpc_handler_t function, void* context);
  void remove_handler(std::uint32_t index);
  [[nodiscard]] int handler_count() const { return handler_count_; }
  dartx_rpc_appender_t make_appender(std::uint32_t index);
  static std::uint32_t get_stream(std::uint32_t index, int kind) { return index * DARTX_RPC_KINDS + kind; }

  /// Advances sends and runs handlers. Returns false if nothing had arrived.
  bool poll();
  /// Call after each `poll` of a wait, with its result. Returns whether anything was left to send.
  bool flush_after_poll(bool has_received);
  /// Bounds how long an item stays in a partly filled buffer while the thread calls the runtime.
  void flush_if_overdue();

  /// Keeps the first message for the next barrier.
  void record_failure(std::string_view message);
  std::optional<std::string> take_failure() { return std::exchange(failure_, std::nullopt); }
  [[nodiscard]] bool has_failure() const { return failure_.has_value(); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Handler {
    dartx_rpc_handler_t function = nullptr;
    void* context = nullptr;
  };
  struct Connection {
    explicit Connection(Team& team);

    ProgressEngine::ProgressRequirement progress_requirement;
    MessagePlan plan;
    Heap::Allocation rings;
    std::optional<MpiMessageNetwork> network;
    std::optional<ActiveMessages> messages;
  };

  void run_handler(std::uint32_t stream, int source, ByteView items);

  Team& team_;
  const void* owner_thread_ = __builtin_thread_pointer();
  std::uintptr_t base_key_ = dartx_rpc_get_thread_key();
  std::vector<dartx_rpc_cursor_t> cursors_;
  std::unique_ptr<Connection> connection_;
  std::vector<Handler> handlers_;
  int handler_count_ = 0;
  unsigned busy_poll_count_ = 0;
  std::optional<Clock::time_point> flush_deadline_;
  std::optional<std::string> failure_;
};

}  // namespace fletch
