#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/p2p/message_transport.hpp"

namespace fletch {

/// Matches receives with message headers, which arrive in each sender's order. Thread-safe. It never probes: polling
/// MPI_Improbe hangs on libfabric's tcp provider.
class MessageReceiver {
 public:
  explicit MessageReceiver(const MessageTransport& transport);
  MessageReceiver(const MessageReceiver&) = delete;
  MessageReceiver& operator=(const MessageReceiver&) = delete;
  ~MessageReceiver();

  /// A message that is too long for `envelope` stays for the next receive.
  void receive(const MessageEnvelope& envelope);
  void enqueue_self_send(const MessageEnvelope& envelope);

  /// Drops what has arrived. No other thread may use the receiver meanwhile.
  void discard_unreceived();
  [[nodiscard]] long get_mpi_receive_count() const { return mpi_receive_count_; }

 private:
  enum class PollResult : std::uint8_t { kIdle, kEnqueued, kMatched };

  struct Receive {
    MessageEnvelope envelope;
    MessageHeader header{};  // Of the matched message.
    MPI_Request body_request = MPI_REQUEST_NULL;
  };
  struct UnexpectedMessage {
    MessageHeader header;
    std::vector<std::byte> inline_data;
  };
  struct PostedReceive {
    MPI_Request request;  // Null once `packet` has arrived.
    MessagePacket packet;
  };
  using PostedReceives = std::map<int, PostedReceive>;

  bool try_match(Receive& receive);
  bool dequeue_unexpected(Receive& receive);
  /// These take one message, for `receive` if that is not null and matches, and otherwise for the unexpected queue.
  PollResult poll_ring(int awaited_local_rank, Receive* receive);
  PollResult poll_packet(int source, bool is_fallback, Receive* receive);
  /// Matches or enqueues a message. Returns where the caller must copy its inline data.
  std::pair<PollResult, std::span<std::byte>> accept_header(int sender, const MessageHeader& header, Receive* receive);
  void start_body(Receive& receive, const MessageHeader& header);
  void finish_body(Receive& receive);
  void buffer_oversized_body(const MessageEnvelope& envelope);

  const MessageTransport& transport_;
  Job& job_;
  BiasedSpinLock lock_;
  std::optional<RingReader> ring_reader_;
  PostedReceives posted_receives_;  // By source.
  PostedReceives::node_type spare_posted_receive_;
  /// By sender and tag, and then in order of arrival.
  std::multimap<std::pair<int, int>, UnexpectedMessage> unexpected_queue_;
  std::optional<int> discard_source_;  // Of the receive that `discard_unreceived` has posted.
  long mpi_receive_count_ = 0;
};

}  // namespace fletch
