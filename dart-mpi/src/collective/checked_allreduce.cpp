#include "dart-mpi/src/collective/checked_allreduce.hpp"

#include <cstring>
#include <memory>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

/// If there is no memory for the buffer, `args` becomes that of a member that only propagates the error.
StagingBufferPool::BufferHandle try_acquire_staging_buffer(CollectiveContext& context, const TeamTopology& topology,
                                                           AllreduceArgs& args) noexcept {
  try {
    if (args.bytes > ControlLine::kDataBytes && topology.local_member_count() > 1)
      return context.acquire_staging_buffer(args.bytes);
  } catch (...) {
    args = {CollectiveDescriptor::make_error_descriptor(args.descriptor.call, get_current_error_code())};
  }
  return {nullptr, {nullptr}};
}

}  // namespace

CheckedAllreduce::CheckedAllreduce(CollectiveContext& context, const TeamTopology& topology, const AllreduceArgs& args,
                                   std::span<std::byte> message_memory)
    : CheckedAllreduce(start_call(context, topology, args, message_memory)) {}

CheckedAllreduce CheckedAllreduce::start_call(CollectiveContext& context, const TeamTopology& topology,
                                              AllreduceArgs args, std::span<std::byte> message_memory) {
  // A member that has omitted calls will not make them anymore, and the others' next dart_exit needs it.
  if (args.descriptor.call == Collective::kExit) context.failing_call_count_ = 0;
  args.descriptor = context.record_step(args.descriptor);
  const std::unique_ptr<CheckedAllreduce> abandoned = context.take_abandoned_step();
  CheckedAllreduce allreduce =
      abandoned ? std::move(*abandoned) : CheckedAllreduce(Start::kNewStep, context, topology, args, message_memory);
  context.begin_collective();
  return allreduce;
}

CheckedAllreduce::CheckedAllreduce(Start start, CollectiveContext& context, const TeamTopology& topology,
                                   AllreduceArgs args, std::span<std::byte> message_memory) noexcept
    : context_(context),
      topology_(topology),
      staging_buffer_(try_acquire_staging_buffer(context, topology, args)),
      node_(context.exchange(), topology, args,
            {context.resources().memory.base(), staging_buffer_ ? staging_buffer_->swap_buffers() : nullptr}) {
  if (start == Start::kAlreadyPublished) {
    node_.skip_publish();
    return;
  }
  context.exchange().start_step();
  node_.advance();
  if (topology.is_single_node || topology.my_index != 0) return;
  FLETCH_ASSERT(args.bytes <= AllreduceArgs::kMaxFirstRoundBytes || !message_memory.empty());
  if (message_memory.empty()) {
    messages_.emplace(context.resources().message_memory);
  } else {
    messages_.emplace(message_memory);
  }
}

bool CheckedAllreduce::advance() noexcept {
  node_.advance();
  if (is_in_inter_node_phase() && !std::exchange(has_reduced_node_, true)) {
    has_data_ = node_.reduce(get_partial_result());
    start_step();
  }
  while (is_in_inter_node_phase() && messages_->test()) {
    const Step::Receive receive = topology_.steps[step_index_++].receive;
    if (receive != Step::Receive::kNothing) merge_received(receive);
    start_step();
  }
  return node_.is_done();
}

void CheckedAllreduce::start_step() {
  if (step_index_ == topology_.steps.size()) return node_.release(get_partial_result());
  const Step& step = topology_.steps[step_index_];
  const MatchKey key{context_.comm(), context_.tag()};
  if (step.send) {
    const Header header{node_.check_result(), has_data_ ? 1U : 0U};
    std::memcpy(messages_->send_buffer(), &header, sizeof(header));
    messages_->start_send(sizeof(Header) + (has_data_ ? node_.get_checked_bytes() : 0), step.peer, key);
  }
  if (step.receive != Step::Receive::kNothing) messages_->start_receive(step.peer, key);
}

void CheckedAllreduce::merge_received(Step::Receive receive) {
  Header received;
  std::memcpy(&received, messages_->receive_buffer(), sizeof(received));
  ArgumentCheckResult& check_result = node_.check_result();
  if (receive != Step::Receive::kUpper) std::swap(check_result, received.check_result);
  if (receive != Step::Receive::kResult) check_result.merge(received.check_result);
  if (received.has_data == 0) return;

  const bool combines = node_.args().root < 0 && receive != Step::Receive::kResult;
  if (!combines || receive == Step::Receive::kUpper) messages_->swap_buffers();
  if (combines) {
    node_.args().combine(messages_->receive_buffer() + sizeof(Header), get_partial_result(), node_.get_checked_bytes());
  }
  has_data_ = true;
}

void CheckedAllreduce::throw_if_failed() const { context_.finish_step(node_.check_result()); }

int CheckedAllreduce::get_awaited_unit() const {
  return is_in_inter_node_phase() ? topology_.steps[step_index_].peer : node_.get_awaited_unit();
}

}  // namespace fletch
