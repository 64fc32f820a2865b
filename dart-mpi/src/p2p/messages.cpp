#include "dart-mpi/src/p2p/messages.hpp"

#include <cstddef>
#include <cstdlib>

#include "dart-base/src/util/copy.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/log.hpp"
#include "dart-mpi/src/mpi/abort.hpp"

namespace fletch {

Messages::Messages(Job& job) : job_(job), transport_(job), receiver_(transport_) {
  if (!transport_.has_rings()) return;
  const int sender = job.node_map().local_rank(job.me());
  for (int receiver = 0; receiver < std::ssize(job.node_map().local_peers()); ++receiver) {
    ring_writers_.emplace_back(transport_.get_message_ring(receiver),
                               transport_.get_fallback_counters(receiver)[sender], sender);
  }
  stream_ring_ = &transport_.get_stream_ring(sender);
}

void Messages::check_envelope(const Envelope& envelope) const {
  job_.require_unit(envelope.unit);
  if (const int max_tag = job_.mpi_resources().max_tag; envelope.tag < 0 || envelope.tag > max_tag)
    fail(DART_ERR_INVAL, "tag={} is outside [0, {}]", envelope.tag, max_tag);
  if (envelope.data.data() == nullptr && !envelope.data.empty())
    fail(DART_ERR_INVAL, "argument 'buf' ('send' or 'recv' in dart_sendrecv) is NULL, with {} bytes",
         envelope.data.size());
  record_traffic(envelope.data.size(), !job_.node_map().is_local_peer(envelope.unit));
}

void Messages::transfer(const std::optional<Envelope>& send, const std::optional<Envelope>& receive) {
  if (receive) check_envelope(*receive);
  if (send) check_envelope(*send);
  job_.progress_engine().poll_progress();
  if (!send) return receive ? receiver_.receive(*receive) : void();
  PendingSend pending;
  start_send(*send, !receive, pending);
  try {
    if (receive) receiver_.receive(*receive);
  } catch (...) {
    finish_send(*send, pending);
    throw;
  }
  finish_send(*send, pending);
}

void Messages::start_send(const Envelope& envelope, bool can_stream, PendingSend& send) {
  if (envelope.unit == job_.me()) return receiver_.enqueue_self_send(envelope);
  const std::size_t bytes = envelope.data.size();
  RingWriter* writer =
      transport_.has_ring_to(envelope.unit) ? &ring_writers_[job_.node_map().local_rank(envelope.unit)] : nullptr;
  MessageHeader header{bytes, MessageHeader::Body::kInline, envelope.tag, 0};
  const std::scoped_lock guard(send_locks_[envelope.unit % send_locks_.size()]);
  if (writer != nullptr && writer->try_write(header, envelope.data.data())) return;

  if (writer != nullptr && can_stream && bytes > StreamRing::kBytes) {
    send.stream_guard = std::unique_lock(stream_lock_, std::try_to_lock);
  }
  if (send.stream_guard) {
    header.body = MessageHeader::Body::kStream;
    header.first_stream_cell = stream_ring_->get_next_cell();
  } else if (bytes > MessagePacket::kMaxInlineBytes) {
    header.body = MessageHeader::Body::kMpi;
  }
  const ByteCount body_size(header.body == MessageHeader::Body::kMpi ? bytes : 0);
  if (writer == nullptr || !writer->try_write(header, envelope.data.data())) {
    send_packet(envelope, header, writer != nullptr, send);
    if (writer != nullptr) writer->record_mpi_fallback();
  }
  if (header.body != MessageHeader::Body::kMpi) return;
  const MatchKey key = transport_.get_body_key(envelope.tag);
  if (MPI_Isend(envelope.data.data(), body_size.count(), body_size.type(), envelope.unit, key.tag, key.comm,
                &send.body_request) != MPI_SUCCESS) {
    // The receiver would wait forever, or take a later message's body for this one's.
    print_message("unit {}: MPI_Isend failed for {} bytes to unit {} after their header was sent; aborting the job",
                  job_.me(), bytes, envelope.unit);
    abort_job(EXIT_FAILURE);
  }
  ++mpi_send_count_;
}

void Messages::send_packet(const Envelope& envelope, const MessageHeader& header, bool is_fallback, PendingSend& send) {
  send.packet.header = header;
  send.packet.sender = job_.me();
  copy_bytes(send.packet.data.data(), envelope.data.data(), header.get_inline_bytes());
  const auto bytes = static_cast<int>(offsetof(MessagePacket, data) + header.get_inline_bytes());
  const MatchKey key = transport_.get_packet_key(is_fallback);
  check_mpi(MPI_Isend(&send.packet, bytes, MPI_BYTE, envelope.unit, key.tag, key.comm, &send.packet_request),
            "MPI_Isend");
  ++mpi_send_count_;
}

void Messages::finish_send(const Envelope& envelope, PendingSend& send) {
  const WaitReason reason = envelope.make_wait_reason(WaitKind::kSend);
  for (MPI_Request* request : {&send.packet_request, &send.body_request}) {
    if (*request != MPI_REQUEST_NULL && !test_transfer(*request)) job_.progress_engine().await(*request, reason);
  }
  if (!send.stream_guard) return;
  for (std::span<const std::byte> rest = envelope.data; !rest.empty();) {
    const std::size_t unsent_bytes = rest.size();
    job_.progress_engine().wait_until([&] { return (rest = stream_ring_->write(rest)).size() != unsent_bytes; },
                                      [&] { return reason; });
  }
}

}  // namespace fletch
