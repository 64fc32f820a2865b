#include "dart-mpi/src/transport/message_plan.hpp"

#include <algorithm>
#include <bit>

#include "dart-base/src/shm/record_ring.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-mpi/src/transport/packet.hpp"

namespace fletch {
namespace {

constexpr std::size_t kMinRingBytes = 4 * kKiB;
constexpr std::size_t kMaxRingBytes = 256 * kKiB;
/// A larger packet would evict the program's data from the L1 cache, and shared memory gains nothing from it.
constexpr std::size_t kMaxLocalPacketBytes = 16 * kKiB;
constexpr std::size_t kMinSendBufferBytes = 128;
constexpr std::size_t kMinMessageBytes = 8 * kKiB;
constexpr std::size_t kMaxMessageBytes = 256 * kKiB;
constexpr std::size_t kMaxWindowBytes = kMiB;

}  // namespace

MessagePlan::MessagePlan(std::span<const int> node_ids, int my_rank, std::size_t budget_bytes) : my_rank_(my_rank) {
  std::vector<int> nodes_by_id(std::ranges::max(node_ids) + 1, -1);
  std::size_t max_local_count = 0;
  locations_.reserve(node_ids.size());
  for (const int id : node_ids) {
    int& node = nodes_by_id[id];
    if (node < 0) {
      node = node_count();
      node_members_.emplace_back();
    }
    std::vector<int>& members = node_members_[node];
    locations_.push_back({node, static_cast<int>(members.size())});
    members.push_back(size() - 1);
    max_local_count = std::max(max_local_count, members.size());
  }

  // Shares of the budget. Rings take 1/8. Without routing, send buffers take 1/6, and a window plus one message for
  // each member can be unreceived in both directions. With routing, send buffers take 1/4, and each node has a bundle
  // being filled, one retained for retransmission and one unreceived.
  const std::size_t member_count = node_ids.size();
  ring_bytes = std::bit_floor(std::clamp(budget_bytes / 8 / max_local_count, kMinRingBytes, kMaxRingBytes));
  window_bytes = std::min(budget_bytes / 12 / member_count, kMaxWindowBytes);
  const std::size_t direct_bytes = budget_bytes / 6 / member_count;
  is_routed = direct_bytes < kMinMessageBytes && node_count() > 1 && max_local_count > 1;
  message_bytes = std::clamp(is_routed ? budget_bytes * 5 / 32 / node_members_.size() : direct_bytes, kMinMessageBytes,
                             kMaxMessageBytes);
  send_buffer_bytes_ = std::max(is_routed ? budget_bytes / 4 / member_count : direct_bytes, kMinSendBufferBytes);
}

int MessagePlan::get_gateway(int node) const {
  const std::vector<int>& members = node_members_[node];
  return members[(get_local_index(my_rank_) + get_node(my_rank_)) % members.size()];
}

std::size_t MessagePlan::get_max_packet_bytes(int rank) const {
  const std::size_t record_bytes = std::min(RecordRing::get_max_record_bytes(ring_bytes), kMaxLocalPacketBytes);
  if (is_local(rank)) return record_bytes;
  return is_routed ? std::min(record_bytes, message_bytes - sizeof(PacketHeader)) : message_bytes;
}

std::size_t MessagePlan::get_send_buffer_bytes(int rank) const {
  return std::min(send_buffer_bytes_, get_max_packet_bytes(rank));
}

}  // namespace fletch
