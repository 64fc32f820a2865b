#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/p2p/message_receiver.hpp"
#include "dart-mpi/src/p2p/message_transport.hpp"

namespace fletch {

/// Two-sided messages: through shared memory to a local peer, and otherwise through MPI.
class Messages {
 public:
  using Envelope = MessageEnvelope;

  /// Collective.
  explicit Messages(Job& job);

  /// Sends, receives, or does both at once. A message that is too long for its receive stays for the next one.
  void transfer(const std::optional<Envelope>& send, const std::optional<Envelope>& receive);

  /// Drops what has arrived, so that nothing is left for the next dart_init.
  void discard_unreceived() { receiver_.discard_unreceived(); }
  /// Messages sent through MPI minus those received through it. The sum over the job is the number in flight.
  [[nodiscard]] long unreceived_mpi_count() const { return mpi_send_count_ - receiver_.get_mpi_receive_count(); }

 private:
  struct PendingSend {
    MPI_Request packet_request = MPI_REQUEST_NULL;
    MPI_Request body_request = MPI_REQUEST_NULL;
    std::unique_lock<BiasedSpinLock> stream_guard;  // Owns `stream_lock_` if the body is streamed.
    MessagePacket packet;
  };

  void check_envelope(const Envelope& envelope) const;
  void start_send(const Envelope& envelope, bool can_stream, PendingSend& send);
  void send_packet(const Envelope& envelope, const MessageHeader& header, bool is_fallback, PendingSend& send);
  void finish_send(const Envelope& envelope, PendingSend& send);

  Job& job_;
  MessageTransport transport_;
  MessageReceiver receiver_;
  std::vector<RingWriter> ring_writers_;       // By the receiver's local rank.
  std::array<BiasedSpinLock, 16> send_locks_;  // By the receiver's id, modulo their number.
  BiasedSpinLock stream_lock_;
  StreamRing* stream_ring_ = nullptr;
  std::atomic<long> mpi_send_count_{0};
};

}  // namespace fletch
