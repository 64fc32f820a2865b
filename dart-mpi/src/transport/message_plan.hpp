#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace fletch {

/// The routes and buffer sizes of active messages among some members, from one member's view. The sizes are equal on
/// all members.
class MessagePlan {
 public:
  /// `node_ids[rank]` is any non-negative id of that member's node. `budget_bytes` bounds a member's buffers.
  MessagePlan(std::span<const int> node_ids, int my_rank, std::size_t budget_bytes);

  [[nodiscard]] int size() const { return static_cast<int>(locations_.size()); }
  [[nodiscard]] int my_rank() const { return my_rank_; }
  [[nodiscard]] int node_count() const { return static_cast<int>(node_members_.size()); }
  /// Nodes are numbered from 0, in the order of their first members.
  [[nodiscard]] int get_node(int rank) const { return locations_[rank].node; }
  [[nodiscard]] int get_local_index(int rank) const { return locations_[rank].local_index; }
  [[nodiscard]] bool is_local(int rank) const { return get_node(rank) == get_node(my_rank_); }
  [[nodiscard]] std::span<const int> get_local_members() const { return node_members_[get_node(my_rank_)]; }
  /// The member of `node` that forwards this member's bundles. Each serves an equal share of the senders.
  [[nodiscard]] int get_gateway(int node) const;

  /// The size at which the packet that collects items for `rank` is sent.
  [[nodiscard]] std::size_t get_send_buffer_bytes(int rank) const;
  /// The size of the largest packet that the route to `rank` can carry.
  [[nodiscard]] std::size_t get_max_packet_bytes(int rank) const;

  bool is_routed = false;         // Whether packets for other nodes go in bundles through gateways.
  std::size_t ring_bytes = 0;     // The capacity of the ring between two members of a node.
  std::size_t message_bytes = 0;  // The maximum size of a network message.
  std::size_t window_bytes = 0;   // A sender stops once a target has not received this much.

 private:
  struct Location {
    int node;
    int local_index;
  };

  int my_rank_;
  std::vector<Location> locations_;
  std::vector<std::vector<int>> node_members_;
  std::size_t send_buffer_bytes_ = 0;
};

}  // namespace fletch
