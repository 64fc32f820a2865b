#include "dart-mpi/src/p2p/message_receiver.hpp"

#include <mutex>

#include "dart-base/src/sync/backoff.hpp"
#include "dart-base/src/util/copy.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {

MessageReceiver::MessageReceiver(const MessageTransport& transport) : transport_(transport), job_(transport.job()) {
  if (!transport.has_rings()) return;
  const int local_rank = job_.node_map().local_rank(job_.me());
  ring_reader_.emplace(transport.get_message_ring(local_rank), transport.get_fallback_counters(local_rank));
}

MessageReceiver::~MessageReceiver() {
  for (auto& [source, posted] : posted_receives_) {
    if (posted.request == MPI_REQUEST_NULL) continue;
    MPI_Cancel(&posted.request);
    MPI_Wait(&posted.request, MPI_STATUS_IGNORE);
  }
}

void MessageReceiver::receive(const MessageEnvelope& envelope) {
  Receive receive{envelope};
  const auto is_matched = [&] { return try_match(receive); };
  const auto describe = [&] { return envelope.make_wait_reason(WaitKind::kReceive); };
  try {
    if (envelope.unit == job_.me() || transport_.has_ring_to(envelope.unit)) {
      job_.progress_engine().wait_until(is_matched, describe);
    } else {
      job_.progress_engine().wait_until_polling_mpi(is_matched, describe);
    }
  } catch (const Error& error) {
    if (error.code() == DART_ERR_INVAL) buffer_oversized_body(envelope);
    throw;
  }
  if (receive.header.body != MessageHeader::Body::kInline) finish_body(receive);
}

/// Moves the body of a message that is too long for `envelope` into the unexpected queue. Otherwise its sender would
/// keep waiting, and two units that both fail in dart_sendrecv would deadlock.
void MessageReceiver::buffer_oversized_body(const MessageEnvelope& envelope) {
  const std::pair key(envelope.unit, envelope.tag);
  std::unique_lock guard(lock_);
  const auto oldest = unexpected_queue_.lower_bound(key);
  if (oldest == unexpected_queue_.end() || oldest->first != key) return;
  const MessageHeader& header = oldest->second.header;
  if (header.body == MessageHeader::Body::kInline) return;
  std::vector<std::byte> data(header.bytes);
  Receive receive{{data, envelope.tag, envelope.unit}};
  start_body(receive, header);
  auto entry = unexpected_queue_.extract(oldest);
  guard.unlock();
  finish_body(receive);
  entry.mapped().header.body = MessageHeader::Body::kInline;
  entry.mapped().inline_data = std::move(data);
  guard.lock();
  unexpected_queue_.insert(unexpected_queue_.lower_bound(key), std::move(entry));
}

void MessageReceiver::enqueue_self_send(const MessageEnvelope& envelope) {
  const MessageHeader header{envelope.data.size(), MessageHeader::Body::kInline, envelope.tag, 0};
  const std::scoped_lock guard(lock_);
  copy_bytes(accept_header(job_.me(), header, nullptr).second.data(), envelope.data.data(), envelope.data.size());
}

bool MessageReceiver::try_match(Receive& receive) {
  const int unit = receive.envelope.unit;
  const std::scoped_lock guard(lock_);
  while (!dequeue_unexpected(receive)) {
    if (unit == job_.me()) return false;
    const PollResult result = transport_.has_ring_to(unit) ? poll_ring(job_.node_map().local_rank(unit), &receive)
                                                           : poll_packet(unit, false, &receive);
    if (result != PollResult::kEnqueued) return result == PollResult::kMatched;
  }
  return true;
}

bool MessageReceiver::dequeue_unexpected(Receive& receive) {
  const MessageEnvelope& envelope = receive.envelope;
  const std::pair key(envelope.unit, envelope.tag);
  const auto oldest = unexpected_queue_.lower_bound(key);
  if (oldest == unexpected_queue_.end() || oldest->first != key) return false;
  const auto& [header, inline_data] = oldest->second;
  if (const std::size_t bytes = header.bytes; bytes > envelope.data.size()) {
    fail(DART_ERR_INVAL,
         "the message from unit {} with tag {} has {} bytes, but the receive buffer holds {}; it stays for the next "
         "receive",
         envelope.unit, envelope.tag, bytes, envelope.data.size());
  }
  start_body(receive, header);
  copy_bytes(envelope.data.data(), inline_data.data(), inline_data.size());
  unexpected_queue_.erase(oldest);
  return true;
}

MessageReceiver::PollResult MessageReceiver::poll_ring(int awaited_local_rank, Receive* receive) {
  RingReader& reader = *ring_reader_;
  const auto& local_peers = job_.node_map().local_peers();
  const auto [cell, fallback_sender] = reader.find_next(awaited_local_rank);
  if (cell == nullptr) {
    if (fallback_sender < 0) return PollResult::kIdle;
    const PollResult result = poll_packet(local_peers[fallback_sender], true, receive);
    if (result != PollResult::kIdle) reader.record_fallback_received(fallback_sender);
    return result;
  }
  const auto [result, destination] = accept_header(local_peers[cell->sender], cell->header, receive);
  // The sender has reserved the later fragments, and writes them without waiting for anything. Progress callbacks
  // must not run under the lock.
  for (std::span rest = reader.read(destination); !rest.empty(); rest = reader.read(rest)) {
    constexpr int kSpinsBeforeYield = 200;
    for (int spins = 0; spins < kSpinsBeforeYield && reader.front() == nullptr; ++spins) cpu_relax();
    yield_until([&] { return reader.front() != nullptr; });
  }
  return result;
}

/// A packet stays in `posted_receives_` until it is accepted, so an error loses no message.
MessageReceiver::PollResult MessageReceiver::poll_packet(int source, bool is_fallback, Receive* receive) {
  auto entry = posted_receives_.find(source);
  if (entry == posted_receives_.end()) {
    if (!spare_posted_receive_)
      spare_posted_receive_ = posted_receives_.extract(posted_receives_.try_emplace(source).first);
    PostedReceive& posted = spare_posted_receive_.mapped();
    const MatchKey key = transport_.get_packet_key(is_fallback);
    check_mpi(MPI_Irecv(&posted.packet, sizeof(MessagePacket), MPI_BYTE, source, key.tag, key.comm, &posted.request),
              "MPI_Irecv");
    spare_posted_receive_.key() = source;
    entry = posted_receives_.insert(std::move(spare_posted_receive_)).position;
  }
  auto& [request, packet] = entry->second;
  if (!test_transfer(request)) return PollResult::kIdle;
  const auto [result, destination] = accept_header(static_cast<int>(packet.sender), packet.header, receive);
  copy_bytes(destination.data(), packet.data.data(), destination.size());
  spare_posted_receive_ = posted_receives_.extract(entry);
  ++mpi_receive_count_;
  return result;
}

std::pair<MessageReceiver::PollResult, std::span<std::byte>> MessageReceiver::accept_header(int sender,
                                                                                            const MessageHeader& header,
                                                                                            Receive* receive) {
  if (receive != nullptr && receive->envelope.unit == sender && receive->envelope.tag == header.tag &&
      receive->envelope.data.size() >= header.bytes) {
    start_body(*receive, header);
    return {PollResult::kMatched, receive->envelope.data.first(header.get_inline_bytes())};
  }
  const auto entry = unexpected_queue_.emplace(
      std::pair(sender, header.tag), UnexpectedMessage{header, std::vector<std::byte>(header.get_inline_bytes())});
  return {PollResult::kEnqueued, entry->second.inline_data};
}

/// Runs under the lock, which keeps the bodies of one tag in order.
void MessageReceiver::start_body(Receive& receive, const MessageHeader& header) {
  receive.header = header;
  if (header.body != MessageHeader::Body::kMpi) return;
  const ByteCount size(header.bytes);
  const MatchKey key = transport_.get_body_key(header.tag);
  check_mpi(MPI_Irecv(receive.envelope.data.data(), size.count(), size.type(), receive.envelope.unit, key.tag, key.comm,
                      &receive.body_request),
            "MPI_Irecv");
  ++mpi_receive_count_;
}

void MessageReceiver::finish_body(Receive& receive) {
  const WaitReason reason = receive.envelope.make_wait_reason(WaitKind::kReceive);
  if (!test_transfer(receive.body_request)) job_.progress_engine().await(receive.body_request, reason);
  if (receive.header.body != MessageHeader::Body::kStream) return;
  StreamRing& ring = transport_.get_stream_ring(job_.node_map().local_rank(receive.envelope.unit));
  std::uint32_t next_cell = receive.header.first_stream_cell;
  for (std::span rest = receive.envelope.data.first(receive.header.bytes); !rest.empty();) {
    const std::size_t unread_bytes = rest.size();
    job_.progress_engine().wait_until([&] { return (rest = ring.read(next_cell, rest)).size() != unread_bytes; },
                                      [&] { return reason; });
  }
}

void MessageReceiver::discard_unreceived() {
  const int local_count = transport_.has_rings() ? static_cast<int>(job_.node_map().local_peers().size()) : 0;
  for (int local_rank = 0; local_rank < local_count; ++local_rank) {
    while (poll_ring(local_rank, nullptr) != PollResult::kIdle) {
    }
  }
  while (local_count < job_.size()) {
    if (!discard_source_) discard_source_ = find_wildcard_source(transport_.get_packet_key(false));
    if (!discard_source_ || poll_packet(*discard_source_, false, nullptr) == PollResult::kIdle) break;
    discard_source_.reset();
  }
  while (!unexpected_queue_.empty()) {
    const auto& [key, message] = *unexpected_queue_.begin();
    std::vector<std::byte> data(message.header.bytes);
    receive({data, key.second, key.first});
  }
}

}  // namespace fletch
