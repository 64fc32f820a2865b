#include "dart-mpi/src/rpc/rpc_channel.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

namespace fletch {
namespace {

using namespace std::chrono_literals;

constexpr unsigned kBusyPollsPerFlush = 64;
/// A flush visits a buffer for each member, and an early one shrinks the messages, so the delay grows with the team.
constexpr std::chrono::microseconds kMinFlushDelay = 1ms;
constexpr std::chrono::microseconds kFlushDelayPerMember = 5us;

MessagePlan make_message_plan(const Team& team) {
  std::vector<int> node_ids(team.size());
  for (int rank = 0; rank < team.size(); ++rank) {
    node_ids[rank] = team.job().node_map().node_of(team.order().to_global_id(rank));
  }
  return {node_ids, team.my_rank(), team.job().settings().rpc_buffer_kib * kKiB};
}

/// Returns the `value` of the first member on the caller's node. The other members pass 0.
std::uint64_t broadcast_on_each_node(CollectiveContext& context, const MessagePlan& plan, std::uint64_t value) {
  constexpr std::size_t kNodesPerRound = 2048;
  std::vector<std::uint64_t> values(plan.node_count());
  std::uint64_t& node_value = values[plan.get_node(plan.my_rank())];
  node_value = value;
  for (std::size_t first = 0; first < values.size(); first += kNodesPerRound) {
    const std::size_t bytes = std::min(kNodesPerRound, values.size() - first) * sizeof(value);
    context.run_allreduce({CollectiveDescriptor(Collective::kRpcCreate), &values[first], &values[first], bytes});
  }
  return node_value;
}

}  // namespace

RpcChannel::Connection::Connection(Team& team)
    : progress_requirement(team.job().progress_engine()), plan(make_message_plan(team)) {}

RpcChannel::RpcChannel(Team& team, Heap& heap, const NodeMemory& memory) : team_(team) {
  CollectiveContext& context = team.context();
  Heap::Allocation directory;  // On a node's first member: the location of each local member's rings.
  context.run_or_propagate_error(Collective::kRpcCreate, [&] {
    cursors_.resize(team.size());
    connection_ = std::make_unique<Connection>(team);
    const MessagePlan& plan = connection_->plan;
    connection_->rings = heap.allocate(
        {.size = PacketRouter::get_ring_area_bytes(plan), .alignment = 2 * kCacheLine, .is_zeroed = true});
    if (plan.get_local_index(team.my_rank()) != 0) return;
    directory = heap.allocate({.size = plan.get_local_members().size() * sizeof(std::uint64_t)});
  });

  // Locations are offsets, since each process maps the node's memory at a different address.
  const MessagePlan& plan = connection_->plan;
  const int my_index = plan.get_local_index(team.my_rank());
  auto* offsets = reinterpret_cast<std::uint64_t*>(
      memory.base() + broadcast_on_each_node(context, plan, my_index == 0 ? directory.data() - memory.base() : 0));
  offsets[my_index] = connection_->rings.data() - memory.base();
  context.barrier(CollectiveDescriptor(Collective::kRpcCreate));

  context.run_or_propagate_error(Collective::kRpcCreate, [&] {
    std::vector<std::byte*> ring_areas;
    for (const std::uint64_t offset : std::span(offsets, plan.get_local_members().size())) {
      ring_areas.push_back(memory.base() + offset);
    }
    PacketRouter::Links links{ring_areas};
    if (plan.node_count() > 1) {
      const MatchKey key = team.job().mpi_resources().get_match_key(TagSpace::kActiveMessage, team.id());
      links.network = &connection_->network.emplace(key, team.order(), plan);
    }
    connection_->messages.emplace(plan, links, cursors_, base_key_, std::bind_front(&RpcChannel::run_handler, this));
  });
  context.barrier(CollectiveDescriptor(Collective::kRpcCreate));
  if (team.my_rank() != 0) return;
  team.job().settings().log(LogLevel::kInfo, "remote calls on team {}: routing={}, ring_bytes={}, message_bytes={}",
                            team.id(), plan.is_routed ? "by node" : "direct", plan.ring_bytes, plan.message_bytes);
}

void RpcChannel::require_owner() const {
  if (!is_owned_by_this_thread()) {
    fail(DART_ERR_INVAL, "the remote calls of team {} belong to another thread; give each thread its own team",
         team_.id());
  }
}

std::uint32_t RpcChannel::add_handler(dartx_rpc_handler_t function, void* context) {
  const auto index = std::ranges::find(handlers_, nullptr, &Handler::function) - handlers_.begin();
  if (index == std::ssize(handlers_)) handlers_.emplace_back();
  handlers_[index] = {function, context};
  ++handler_count_;
  return index;
}

void RpcChannel::remove_handler(std::uint32_t index) {
  handlers_[index] = {};
  --handler_count_;
}

dartx_rpc_appender_t RpcChannel::make_appender(std::uint32_t index) {
  return {cursors_.data(), cursors_.size(), get_stream(index, 0)};
}

void RpcChannel::run_handler(std::uint32_t stream, int source, ByteView items) {
  const Handler handler = handlers_[stream / DARTX_RPC_KINDS];
  FLETCH_ASSERT(handler.function != nullptr && !call_state.is_in_handler);
  const char* call_name = call_state.name;
  call_state.is_in_handler = true;
  handler.function(handler.context, source, static_cast<int>(stream % DARTX_RPC_KINDS), items.data(), items.size());
  call_state.is_in_handler = false;
  call_state.name = call_name;
}

bool RpcChannel::poll() {
  PacketRouter& router = messages().router();
  router.advance_sends();
  return router.receive();
}

/// The first poll that receives anything flushes, for the latency of a lone call. While more keeps arriving, the
/// buffers can fill.
bool RpcChannel::flush_after_poll(bool has_received) {
  const bool is_due = !has_received || busy_poll_count_ % kBusyPollsPerFlush == 0;
  busy_poll_count_ = has_received ? busy_poll_count_ + 1 : 0;
  if (!messages().has_unsent_items()) return false;
  if (is_due) {
    messages().flush();
    flush_deadline_.reset();
  }
  return true;
}

void RpcChannel::flush_if_overdue() {
  if (!messages().has_unsent_items()) return;
  const Clock::time_point now = Clock::now();
  if (!flush_deadline_) {
    flush_deadline_ = now + std::max(kMinFlushDelay, kFlushDelayPerMember * team_.size());
  } else if (now >= *flush_deadline_) {
    messages().flush();
    flush_deadline_.reset();
  }
}

void RpcChannel::record_failure(std::string_view message) {
  if (!failure_) failure_.emplace(message);
}

}  // namespace fletch
