#include "dart-mpi/src/rpc/rpc_engine.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "dart-base/src/util/log.hpp"
#include "dart-mpi/src/rpc/rpc_channel.hpp"

namespace fletch {
namespace {

/// Bounds `serve`, so that the collective around it advances.
constexpr int kMaxPollsPerServe = 8192;
/// After a reply, the caller's next request is probably about to arrive.
constexpr int kIdlePollsAfterReply = 200;
/// A reply over a network takes longer than a wait spins, and a yield would delay its reception.
constexpr int kPollsPerReplyCheck = 16;

/// While one exists, the progress callback runs this thread's handlers.
class ServingScope {
 public:
  ServingScope() { call_state.is_serving_calls = true; }
  ServingScope(const ServingScope&) = delete;
  ServingScope& operator=(const ServingScope&) = delete;
  ~ServingScope() { call_state.is_serving_calls = false; }
};

/// Collective. Returns the failure of the lowest rank that has one, and clears all.
std::string broadcast_failure(Team& team, RpcChannel& channel, const CollectiveDescriptor& descriptor) {
  const std::optional<std::string> failure = channel.take_failure();
  int root = failure ? team.my_rank() : team.size();
  team.context().run_allreduce({descriptor, &root, &root, sizeof(root), find_reduction(DART_OP_MIN, DART_TYPE_INT, 1)});
  std::array<char, 256> text{};
  if (failure && root == team.my_rank()) failure->copy(text.data(), text.size() - 1);
  team.context().run_allreduce({descriptor, text.data(), text.data(), text.size()});
  return std::format("a handler failed on rank {} of team {}: {}", root, team.id(), text.data());
}

/// This member's share of the packets and network messages in flight.
std::int64_t count_in_flight(const PacketRouter& router) {
  const PacketRouter::Counters& counters = router.counters();
  return counters.messages_sent - counters.messages_received + counters.packets_sent - counters.packets_received;
}

void throw_if_failed(const std::optional<std::string>& failure) {
  if (failure) throw Error(DART_ERR_OTHER, *failure);
}

}  // namespace

RpcChannel& get_usable_channel(const RpcHandle& handle) {
  if (!handle.channel->is_open()) fail(DART_ERR_INVAL, "argument 'rpc' belongs to a destroyed team");
  handle.channel->require_owner();
  return *handle.channel;
}

RpcEngine::RpcEngine(AddressSpace& space) : space_(space) {
  space.job.progress_engine().add_progress_callback([this] { run_background_progress(); }, background_error_);
}

std::shared_ptr<RpcChannel> RpcEngine::find_channel(const Team& team) {
  const std::scoped_lock guard(lock_);
  const auto found = std::ranges::find(channels_, &team, [](const auto& channel) { return &channel->team(); });
  return found != channels_.end() ? *found : nullptr;
}

/// Only a channel's owner removes it, so `visit` needs no lock. A concurrent removal may make this skip a channel once.
template <typename Visit>
void RpcEngine::for_each_own_channel(Visit visit) {
  for (std::size_t index = 0; index < channel_count_.load(std::memory_order_relaxed); ++index) {
    std::unique_lock guard(lock_);
    if (index >= channels_.size() || !channels_[index]->is_owned_by_this_thread()) continue;
    RpcChannel& channel = *channels_[index];
    guard.unlock();
    visit(channel);
  }
}

RpcEngine::PollResult RpcEngine::poll_and_flush() {
  PollResult result;
  for_each_own_channel([&](RpcChannel& channel) {
    const bool has_received = channel.poll();
    result.has_received |= has_received;
    result.has_sent |= channel.flush_after_poll(has_received);
  });
  return result;
}

void RpcEngine::serve() {
  for (int polls = 0, idle_polls_left = 0; polls < kMaxPollsPerServe; ++polls) {
    const PollResult result = poll_and_flush();
    if (!result.has_received && --idle_polls_left < 0) return;
    if (result.has_received && result.has_sent && !call_state.is_oversubscribed) idle_polls_left = kIdlePollsAfterReply;
  }
}

void RpcEngine::run_background_progress() {
  if (!has_channels() || call_state.is_in_handler) return;
  if (call_state.is_serving_calls) return serve();
  for_each_own_channel([](RpcChannel& channel) {
    channel.messages().router().advance_without_receiving();
    channel.flush_if_overdue();
  });
}

void RpcEngine::make_progress() {
  if (call_state.is_in_handler) return;
  background_error_.rethrow_if_set();
  poll_and_flush();  // First, since the progress callback could time out a gateway whose answer has arrived.
  space_.job.progress_engine().poll_progress();
  for_each_own_channel([](RpcChannel& channel) { channel.messages().flush(); });
}

template <typename Done>
void RpcEngine::wait_until(RpcChannel& channel, int rank, Done done) {
  const auto describe = [&] {
    return WaitReason{.kind = WaitKind::kRemote, .peer = rank < 0 ? -1 : channel.team().order().to_global_id(rank)};
  };
  if (channel.team().context().topology().is_single_node)
    return space_.job.progress_engine().wait_until(done, describe);
  space_.job.progress_engine().wait_until_polling_mpi(done, describe);
}

void RpcEngine::send(const RpcHandle& handle, int rank, int kind, const void* item, std::size_t bytes) {
  RpcChannel& channel = get_usable_channel(handle);
  channel.team().require_rank(rank, "rank");
  if (kind < 0 || kind >= DARTX_RPC_KINDS) fail(DART_ERR_INVAL, "kind={} is outside [0, {})", kind, DARTX_RPC_KINDS);
  if (bytes == 0 || bytes > kMaxBytes) fail(DART_ERR_INVAL, "size={} is outside [1, {}]", bytes, kMaxBytes);
  require_pointer(item, "item");
  ActiveMessages& messages = channel.messages();
  if (!messages.append(rank, RpcChannel::get_stream(handle.index, kind),
                       {static_cast<const std::byte*>(item), bytes})) {
    return;
  }
  // A handler must not wait: its target may be in a handler too, and handlers do not nest.
  if (call_state.is_in_handler) return messages.router().advance_sends();
  wait_until(channel, rank, [&] {
    for_each_own_channel([](RpcChannel& own) {
      own.poll();
      own.flush_if_overdue();
    });
    return !messages.router().is_congested(rank);
  });
}

void RpcEngine::wait_for_flag(const RpcHandle& handle, int rank, const int& flag) {
  RpcChannel& channel = get_usable_channel(handle);
  if (rank != -1) channel.team().require_rank(rank, "rank");
  require_outside_handler();
  if (flag != 0) return;
  channel.messages().flush();
  wait_until(channel, rank, [&] {
    background_error_.rethrow_if_set();
    for (int polls = call_state.is_oversubscribed ? 1 : kPollsPerReplyCheck; polls > 0 && flag == 0; --polls) {
      poll_and_flush();
    }
    return flag != 0;
  });
}

void RpcEngine::serve_until_arrival_slow_path(Team& team, Collective call) {
  if (!find_channel(team)) return;
  const ServingScope serving;
  team.context().barrier(CollectiveDescriptor(call));
}

/// Sums `count()` over the members until it is 0 twice in a row. Members run handlers during the first of the two
/// allreduces, but not during the second. That one is therefore a consistent cut, and no member runs a call that
/// another has made after returning.
template <typename Count>
RpcEngine::Totals RpcEngine::detect_termination(Team& team, RpcChannel* channel, const CollectiveDescriptor& descriptor,
                                                Count count) {
  const auto sum_counts = [&](bool runs_handlers) {
    std::optional<ServingScope> serving;
    if (runs_handlers) serving.emplace();
    Totals totals = team.context().run_or_propagate_error(descriptor.call, [&] {
      background_error_.rethrow_if_set();
      if (runs_handlers) serve();
      if (channel == nullptr) return Totals();
      channel->require_owner();
      channel->messages().flush();
      return Totals{count(channel->messages().router()), channel->has_failure() ? 1 : 0, is_exiting_ ? 1 : 0};
    });
    team.context().run_allreduce(
        {descriptor, &totals, &totals, sizeof(totals), find_reduction(DART_OP_SUM, DART_TYPE_LONG, 3)});
    return totals;
  };
  while (true) {
    if (sum_counts(true).in_flight != 0) continue;
    if (const Totals totals = sum_counts(false); totals.in_flight == 0) return totals;
  }
}

RpcEngine::BarrierResult RpcEngine::complete_calls(Team& team, RpcChannel* channel,
                                                   const CollectiveDescriptor& descriptor) {
  const Totals totals = detect_termination(team, channel, descriptor, [](const PacketRouter& router) {
    return router.counters().packets_sent - router.counters().packets_received;
  });
  BarrierResult result;
  result.are_all_members_exiting = totals.exiting_member_count == team.size();
  if (totals.failure_count != 0) result.failure = broadcast_failure(team, *channel, descriptor);
  return result;
}

void RpcEngine::run_barrier(Team& team) {
  throw_if_failed(
      complete_calls(team, find_channel(team).get(), CollectiveDescriptor(Collective::kRpcBarrier)).failure);
}

void RpcEngine::create(Team& team, dartx_rpc_handler_t function, void* context, RpcHandle* result) {
  const CollectiveDescriptor descriptor(Collective::kRpcCreate);
  std::shared_ptr<RpcChannel> channel = find_channel(team);
  {
    const ServingScope serving;
    team.context().run_or_propagate_error(descriptor.call, [&] {
      if (function == nullptr) fail(DART_ERR_INVAL, "argument 'handler' is NULL");
      require_pointer(result, "rpc");
      if (channel) channel->require_owner();
    });
    team.context().barrier(descriptor);
  }
  if (channel) {
    *result = {channel, channel->add_handler(function, context)};
    return team.context().barrier(descriptor);
  }
  channel = std::make_shared<RpcChannel>(team, space_.team_heap, space_.memory);
  *result = {channel, channel->add_handler(function, context)};
  const std::scoped_lock guard(lock_);
  channels_.push_back(std::move(channel));
  ++channel_count_;
}

void RpcEngine::destroy(RpcHandle& handle) {
  RpcChannel& channel = *handle.channel;
  const auto failure =
      complete_calls(channel.team(), &channel, CollectiveDescriptor(Collective::kRpcDestroy, handle.index)).failure;
  if (channel.handler_count() == 1) drain_and_close(channel);
  channel.remove_handler(handle.index);
  handle.channel.reset();
  throw_if_failed(failure);
}

/// All calls have run, but duplicates and gateways' answers may still be in the network.
void RpcEngine::drain_and_close(RpcChannel& channel) {
  if (!channel.team().context().topology().is_single_node) {
    detect_termination(
        channel.team(), &channel, CollectiveDescriptor(Collective::kRpcDestroy),
        [](const PacketRouter& router) { return count_in_flight(router) + (router.has_unsent_packets() ? 1 : 0); });
  }
  {
    const std::scoped_lock guard(lock_);
    channel_count_ -= std::erase_if(channels_, [&](const auto& entry) { return entry.get() == &channel; });
  }
  channel.close();
}

void RpcEngine::close_channel(Team& team) {
  const std::shared_ptr<RpcChannel> channel = has_channels() ? find_channel(team) : nullptr;
  if (!channel) return;
  const BarrierResult result = complete_calls(team, channel.get(), CollectiveDescriptor(Collective::kTeamDestroy));
  if (!result.are_all_members_exiting) drain_and_close(*channel);
  if (result.failure && team.my_rank() == 0) print_message("{}", *result.failure);
}

void RpcEngine::begin_exit() {
  is_exiting_ = true;
  for (const auto& channel : channels_) channel->transfer_to_this_thread();
  // Ascending team ids are an order that all units agree on.
  std::ranges::sort(channels_, {}, [](const auto& channel) { return channel->team().id(); });
  for (const auto& channel : auto(channels_)) close_channel(channel->team());
}

/// No member runs a handler between its count and the end of the allreduce, so a packet that is counted as received is
/// also counted as sent.
RpcEngine::ExitCounts RpcEngine::advance_exit() {
  background_error_.rethrow_if_set();
  serve();
  ExitCounts counts;
  for (const auto& channel : channels_) {
    channel->messages().flush();
    counts.in_flight += count_in_flight(channel->messages().router());
    counts.unsent_channel_count += channel->messages().has_unsent_items() ? 1 : 0;
  }
  return counts;
}

void RpcEngine::finish_exit() {
  channel_count_ = 0;
  for (const auto& channel : std::exchange(channels_, {})) {
    if (const std::optional<std::string> failure = channel->take_failure()) {
      print_message("a handler failed on rank {} of team {}: {}", channel->team().my_rank(), channel->team().id(),
                    *failure);
    }
    channel->close();
  }
}

}  // namespace fletch
