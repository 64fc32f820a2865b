#include "dart-mpi/src/transport/packet_router.hpp"

#include <cstring>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {
namespace {

// Bounds on one call of `receive`, so that a fast sender cannot starve the other senders or the program.
constexpr int kMaxRecordsPerRing = 16;
constexpr int kMaxMessagesPerPoll = 8;
/// Gateways time out after this many polls even if the network is never empty.
constexpr unsigned kMaxBusyPolls = 1024;
/// After a message below this size, `receive` returns without another poll, which would delay the reply.
constexpr std::size_t kLatencyBoundBytes = kKiB;

ByteView get_bundled_packets(ByteView bundle) { return bundle.subspan(sizeof(PacketHeader)); }

bool has_single_target(ByteView packets) {
  const int first_target = load_header<PacketHeader>(packets).target;
  bool is_single = true;
  for_each_packet(packets, [&](const PacketHeader& header, ByteView) { is_single &= header.target == first_target; });
  return is_single;
}

}  // namespace

PacketRouter::PacketRouter(const MessagePlan& plan, const Links& links, Deliver deliver)
    : plan_(plan),
      network_(links.network),
      gateway_timeout_(links.gateway_timeout),
      deliver_(std::move(deliver)),
      sequence_numbers_(plan.size()),
      routes_(plan.is_routed ? plan.node_count() : 0) {
  FLETCH_ASSERT(links.ring_areas.size() == plan.get_local_members().size());
  const std::size_t footprint = RecordRing::get_footprint(plan.ring_bytes);
  const std::size_t my_index = plan.get_local_index(plan.my_rank());
  for (std::size_t index = 0; index < links.ring_areas.size(); ++index) {
    outgoing_rings_.emplace_back(links.ring_areas[index] + my_index * footprint, plan.ring_bytes);
    incoming_rings_.emplace_back(links.ring_areas[my_index] + index * footprint, plan.ring_bytes);
  }
  unflushed_nodes_.reserve(routes_.size());
  scheduled_nodes_.reserve(routes_.size());
}

void PacketRouter::submit(int target, std::span<std::byte> packet) {
  FLETCH_ASSERT(packet.size() <= plan_.get_max_packet_bytes(target));
  std::uint32_t& sequence_number = sequence_numbers_[target].next_sent;
  const PacketHeader header{static_cast<std::uint32_t>(packet.size()), plan_.my_rank(), target, sequence_number};
  std::memcpy(packet.data(), &header, sizeof(header));
  if (plan_.is_routed && !plan_.is_local(target)) {
    append_to_bundle(plan_.get_node(target), packet);
  } else if (backlogs_.contains(target) || !try_send_directly(target, packet)) {
    append_to_backlog(target, packet);
  }
  ++sequence_number;
  ++counters_.packets_sent;
}

bool PacketRouter::is_congested(int target) const {
  return backlogs_.contains(target) || (plan_.is_routed && routes_[plan_.get_node(target)].bundles.size() > 1);
}

bool PacketRouter::try_send_directly(int target, ByteView packets) {
  if (plan_.is_local(target)) return outgoing_rings_[plan_.get_local_index(target)].try_push(packets);
  if (!network_->is_window_open(target)) return false;
  network_->send_with_flow_control(target, packets);
  ++counters_.messages_sent;
  return true;
}

void PacketRouter::send_message(int target, ByteView message) {
  network_->send(target, message);
  ++counters_.messages_sent;
}

void PacketRouter::append_to_backlog(int target, ByteView packet) {
  const std::size_t limit = plan_.is_local(target) ? plan_.get_max_packet_bytes(target) : plan_.message_bytes;
  std::deque<ByteBuffer>& backlog = backlogs_[target];
  if (backlog.empty() || backlog.back().size() + packet.size() > limit) {
    backlog.emplace_back(packet.begin(), packet.end());
  } else {
    append_bytes(backlog.back(), packet);
  }
}

void PacketRouter::append_to_bundle(int node, ByteView packet) {
  NodeRoute& route = routes_[node];
  if (route.bundles.empty() || route.bundles.back().size() + packet.size() > plan_.message_bytes) {
    ByteBuffer bundle;
    bundle.reserve(plan_.message_bytes);
    append_bytes(bundle, view_header(PacketHeader{.source = plan_.my_rank(), .target = PacketHeader::kBundle}));
    route.bundles.push_back(std::move(bundle));
    ++queued_bundle_count_;
    if (route.bundles.size() > 1) schedule_route(node);
  }
  append_bytes(route.bundles.back(), packet);
  if (!std::exchange(route.is_unflushed, true)) unflushed_nodes_.push_back(node);
}

void PacketRouter::schedule_route(int node) {
  if (!std::exchange(routes_[node].is_scheduled, true)) scheduled_nodes_.push_back(node);
}

void PacketRouter::flush() {
  for (const int node : unflushed_nodes_) {
    routes_[node].is_unflushed = false;
    routes_[node].is_flush_requested = true;
    schedule_route(node);
  }
  unflushed_nodes_.clear();
}

void PacketRouter::advance_sends() {
  if (network_ != nullptr) network_->advance_sends();
  for (; !scheduled_nodes_.empty(); scheduled_nodes_.pop_back()) {
    advance_route(scheduled_nodes_.back());
    routes_[scheduled_nodes_.back()].is_scheduled = false;
  }
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [target, backlog] = *entry;
    while (!backlog.empty() && try_send_directly(target, backlog.front())) backlog.pop_front();
    entry = backlog.empty() ? backlogs_.erase(entry) : std::next(entry);
  }
}

void PacketRouter::advance_without_receiving() {
  if (!deadlines_.empty()) {
    const Clock::time_point now = Clock::now();
    if (!receive_pause_start_) receive_pause_start_ = now;
    if (now - *receive_pause_start_ >= gateway_timeout_) expire_deadlines();
  }
  advance_sends();
}

void PacketRouter::advance_route(int node) {
  NodeRoute& route = routes_[node];
  for (; route.retained_bundle.empty() && route.bundles.size() > (route.is_flush_requested ? 0 : 1);
       route.bundles.pop_front(), --queued_bundle_count_) {
    ByteBuffer& bundle = route.bundles.front();
    // After a timeout, the gateway gets no more bundles until it has answered.
    if (route.is_awaiting_answer || has_single_target(get_bundled_packets(bundle))) {
      bypass_gateway(bundle);
      continue;
    }
    auto deadline_entry = std::set{std::pair(Clock::now() + gateway_timeout_, node)};  // Allocates before the send.
    send_message(plan_.get_gateway(node), bundle);
    route.retained_bundle = std::move(bundle);
    route.deadline = deadline_entry.begin()->first;
    deadlines_.merge(deadline_entry);
    route.is_awaiting_answer = true;
  }
  if (route.bundles.empty()) route.is_flush_requested = false;
}

void PacketRouter::bypass_gateway(ByteView bundle) {
  for_each_packet(get_bundled_packets(bundle),
                  [&](const PacketHeader& header, ByteView packet) { append_to_backlog(header.target, packet); });
}

void PacketRouter::release_retained_bundle(int node) {
  NodeRoute& route = routes_[node];
  route.retained_bundle = ByteBuffer();
  deadlines_.erase({route.deadline, node});
  schedule_route(node);
}

void PacketRouter::expire_deadlines() {
  if (deadlines_.empty()) return;
  for (const Clock::time_point now = Clock::now(); !deadlines_.empty() && deadlines_.begin()->first <= now;) {
    const int node = deadlines_.begin()->second;
    bypass_gateway(routes_[node].retained_bundle);
    release_retained_bundle(node);
  }
}

bool PacketRouter::receive() {
  receive_pause_start_.reset();
  bool has_received = false;
  for (RecordRing& ring : incoming_rings_) {
    ByteView record;
    for (int count = 0; count < kMaxRecordsPerRing && !(record = ring.front()).empty(); ++count) {
      receive_packets(record);
      ring.pop(record);
      has_received = true;
    }
  }
  bool is_network_empty = false;
  for (int count = 0; network_ != nullptr && count < kMaxMessagesPerPoll; ++count) {
    const ByteView message = network_->receive();
    is_network_empty = message.empty();
    if (is_network_empty) break;
    ++counters_.messages_received;
    receive_message(message);
    has_received = true;
    if (message.size() < kLatencyBoundBytes && !plan_.is_routed) break;
  }
  if (is_network_empty || ++busy_poll_count_ == kMaxBusyPolls) {
    busy_poll_count_ = 0;
    expire_deadlines();
  }
  return has_received;
}

void PacketRouter::receive_message(ByteView message) {
  const auto first = load_header<PacketHeader>(message);
  if (first.target >= 0) return receive_packets(message);
  if (first.target == PacketHeader::kBundle) return forward_bundle(first.source, message);
  receive_answer(plan_.get_node(first.source), message.subspan(sizeof(PacketHeader)));
}

/// Waiting for space in a ring would make the other targets depend on that ring's consumer.
void PacketRouter::forward_bundle(int source, ByteView bundle) {
  ByteBuffer answer(sizeof(PacketHeader));
  const PacketHeader answer_header{.source = plan_.my_rank(), .target = PacketHeader::kAnswer};
  std::memcpy(answer.data(), &answer_header, sizeof(answer_header));
  for_each_packet(get_bundled_packets(bundle), [&](const PacketHeader& header, ByteView packet) {
    FLETCH_ASSERT(plan_.is_local(header.target));
    if (try_send_directly(header.target, packet)) return;
    const auto offset = static_cast<std::uint32_t>(packet.data() - bundle.data());
    answer.resize(answer.size() + sizeof(offset));
    std::memcpy(&answer[answer.size() - sizeof(offset)], &offset, sizeof(offset));
  });
  send_message(source, answer);
}

void PacketRouter::receive_answer(int node, ByteView rejected_offsets) {
  NodeRoute& route = routes_[node];
  FLETCH_ASSERT(route.is_awaiting_answer);
  route.is_awaiting_answer = false;
  if (route.retained_bundle.empty()) return;  // It has timed out.
  for (; !rejected_offsets.empty(); rejected_offsets = rejected_offsets.subspan(sizeof(std::uint32_t))) {
    const ByteView packets = ByteView(route.retained_bundle).subspan(load_header<std::uint32_t>(rejected_offsets));
    const auto header = load_header<PacketHeader>(packets);
    append_to_backlog(header.target, packets.first(header.size));
  }
  release_retained_bundle(node);
}

void PacketRouter::receive_packets(ByteView packets) {
  for_each_packet(packets, [&](const PacketHeader& header, ByteView packet) { receive_packet(header, packet); });
}

void PacketRouter::receive_packet(const PacketHeader& header, ByteView packet) {
  FLETCH_ASSERT(header.target == plan_.my_rank());
  std::uint32_t& expected = sequence_numbers_[header.source].next_expected;
  if (header.sequence_number != expected) {
    const bool is_early = static_cast<std::int32_t>(header.sequence_number - expected) > 0;
    if (is_early) early_packets_.try_emplace({header.source, header.sequence_number}, packet.begin(), packet.end());
    return;
  }
  const auto deliver_packet = [&](ByteView next) {
    ++expected;
    ++counters_.packets_received;
    deliver_(header.source, next.subspan(sizeof(PacketHeader)));
  };
  deliver_packet(packet);
  while (!early_packets_.empty()) {
    const auto entry = early_packets_.extract({header.source, expected});
    if (!entry) break;
    deliver_packet(entry.mapped());
  }
}

}  // namespace fletch
