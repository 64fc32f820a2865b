#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "dart-base/src/shm/record_ring.hpp"
#include "dart-mpi/src/transport/message_network.hpp"
#include "dart-mpi/src/transport/message_plan.hpp"

namespace fletch {

/// Delivers packets exactly once, and in order for each source and target. No call blocks: what a route cannot take
/// goes to a backlog, which `is_congested` reports.
///
/// A packet for the same node goes through a ring, and one for another node through the network. In a routed plan, the
/// packets for one node share a bundle, which a gateway on that node distributes through its rings. No packet depends
/// on the gateway: the source sends those that it rejects, or all after a timeout, directly to their targets, which
/// discard duplicates.
class PacketRouter {
 public:
  using Clock = std::chrono::steady_clock;
  /// Gets the runs of one packet. It may call `submit`, `flush` and `advance_sends`.
  using Deliver = std::function<void(int source, ByteView runs)>;

  struct Links {
    std::span<std::byte* const> ring_areas;  // By local index: zeroed shared memory of `get_ring_area_bytes`.
    MessageNetwork* network = nullptr;       // Null on a single node.
    Clock::duration gateway_timeout = std::chrono::milliseconds(10);
  };

  /// Summed over all members at a consistent cut, `sent` minus `received` is the number in flight.
  struct Counters {
    std::int64_t packets_sent = 0;
    std::int64_t packets_received = 0;
    std::int64_t messages_sent = 0;
    std::int64_t messages_received = 0;
  };

  static std::size_t get_ring_area_bytes(const MessagePlan& plan) {
    return plan.get_local_members().size() * RecordRing::get_footprint(plan.ring_bytes);
  }

  PacketRouter(const MessagePlan& plan, const Links& links, Deliver deliver);

  /// Fills in the header, for which `packet` starts with space, and copies the packet.
  void submit(int target, std::span<std::byte> packet);
  /// Marks all partly filled bundles to be sent.
  void flush();
  void advance_sends();
  /// Delivers and forwards a bounded amount of what has arrived. Returns false if nothing had. It also bypasses
  /// the gateways that have timed out, but only after it has read the answers that have arrived.
  bool receive();
  /// `advance_sends` for a wait that cannot call `receive`. Gateways time out only once that has lasted for the
  /// timeout.
  void advance_without_receiving();

  /// Whether the route to `target` has a backlog.
  [[nodiscard]] bool is_congested(int target) const;
  /// Whether anything has yet to enter a ring or the network, or awaits a gateway's answer.
  [[nodiscard]] bool has_unsent_packets() const {
    return !backlogs_.empty() || queued_bundle_count_ != 0 || !deadlines_.empty();
  }
  [[nodiscard]] const Counters& counters() const { return counters_; }

 private:
  struct SequenceNumbers {
    std::uint32_t next_sent = 0;
    std::uint32_t next_expected = 0;
  };
  struct NodeRoute {
    std::deque<ByteBuffer> bundles;  // The last is being filled.
    ByteBuffer retained_bundle;      // Sent to the gateway, and neither answered nor timed out.
    Clock::time_point deadline;
    bool is_awaiting_answer = false;
    bool is_flush_requested = false;
    bool is_unflushed = false;  // Whether it is in `unflushed_nodes_`.
    bool is_scheduled = false;  // Whether it is in `scheduled_nodes_`.
  };

  bool try_send_directly(int target, ByteView packets);
  void append_to_backlog(int target, ByteView packet);
  void append_to_bundle(int node, ByteView packet);
  void schedule_route(int node);
  void advance_route(int node);
  void bypass_gateway(ByteView bundle);
  void release_retained_bundle(int node);
  void expire_deadlines();
  void send_message(int target, ByteView message);

  void receive_message(ByteView message);
  void forward_bundle(int source, ByteView bundle);
  void receive_answer(int node, ByteView rejected_offsets);
  void receive_packets(ByteView packets);
  void receive_packet(const PacketHeader& header, ByteView packet);

  const MessagePlan& plan_;
  MessageNetwork* network_;
  Clock::duration gateway_timeout_;
  Deliver deliver_;
  std::vector<RecordRing> outgoing_rings_;  // By local index. The member's ring to itself is one of them.
  std::vector<RecordRing> incoming_rings_;
  std::vector<SequenceNumbers> sequence_numbers_;             // By rank.
  std::unordered_map<int, std::deque<ByteBuffer>> backlogs_;  // By target. No queue is empty.
  std::vector<NodeRoute> routes_;                             // By node; empty unless the plan is routed.
  std::size_t queued_bundle_count_ = 0;                       // In all routes' `bundles`.
  std::vector<int> unflushed_nodes_;                          // Appended to since the last `flush`.
  std::vector<int> scheduled_nodes_;                          // The only ones that `advance_sends` visits.
  std::set<std::pair<Clock::time_point, int>> deadlines_;     // Of the retained bundles, with their nodes.
  std::optional<Clock::time_point> receive_pause_start_;      // The first `advance_without_receiving` since `receive`.
  unsigned busy_poll_count_ = 0;  // Consecutive calls of `receive` that have left messages in the network.
  std::map<std::pair<int, std::uint32_t>, ByteBuffer> early_packets_;  // By source and sequence number.
  Counters counters_;
};

}  // namespace fletch
