#pragma once

#include <dash/dart/if/dartx.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "dart-mpi/src/transport/packet_router.hpp"

namespace fletch {

/// Aggregates items into one send buffer for each target, and dispatches each run of received items with one call. The
/// items of one source reach a target in order, whatever their streams. For one thread at a time; no call blocks.
class ActiveMessages {
 public:
  /// Gets one or more whole items of `stream`. It may call anything but `receive`.
  using Dispatch = std::function<void(std::uint32_t stream, int source, ByteView items)>;

  /// `cursors` has a zeroed entry for each member. Whoever finds `base_key + stream` in an entry's `key` may append
  /// items of that stream at its `cursor`, up to its `limit`. `plan` and `cursors` must outlive this object.
  ActiveMessages(const MessagePlan& plan, const PacketRouter::Links& links, std::span<dartx_rpc_cursor_t> cursors,
                 std::uintptr_t base_key, Dispatch dispatch);
  ActiveMessages(const ActiveMessages&) = delete;
  ActiveMessages& operator=(const ActiveMessages&) = delete;
  ~ActiveMessages();

  /// Copies `item`, of any size but 0. Returns true if the caller should make progress now, and
  /// stop appending for `target` while `router().is_congested(target)`.
  bool append(int target, std::uint32_t stream, ByteView item);
  /// Starts sending all that has been appended.
  void flush();
  [[nodiscard]] bool has_unsent_items() const { return !open_targets_.empty() || router_.has_unsent_packets(); }

  PacketRouter& router() { return router_; }

 private:
  struct SendBuffer {
    std::unique_ptr<std::byte[]> data;  // Allocated at the first item.
    std::uint32_t run_offset = 0;       // Of the header of the open run.
    bool is_listed = false;             // Whether it is in `open_targets_`.
  };

  bool is_poll_due(int target);
  void open_packet(int target);
  void close_run(int target);
  void submit_packet(int target);
  void submit_fragments(int target, std::uint32_t stream, ByteView item);
  void dispatch_runs(int source, ByteView runs);

  const MessagePlan& plan_;
  std::span<dartx_rpc_cursor_t> cursors_;
  std::uintptr_t base_key_;
  Dispatch dispatch_;
  std::vector<SendBuffer> send_buffers_;
  std::vector<int> open_targets_;
  std::size_t bytes_since_poll_ = 0;
  std::unordered_map<int, ByteBuffer> partial_items_;  // By source.
  PacketRouter router_;
};

}  // namespace fletch
