#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "dart-base/src/shm/message_ring.hpp"
#include "dart-base/src/shm/stream_ring.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/transport/node_mapping.hpp"

namespace fletch {

/// One end of a message.
struct MessageEnvelope {
  std::span<std::byte> data;
  int tag;
  int unit;

  [[nodiscard]] WaitReason make_wait_reason(WaitKind kind) const { return {.kind = kind, .peer = unit, .tag = tag}; }
};

/// A header and its inline data as one MPI message. Its size is bounded, so the receiver can post a receive for it.
struct MessagePacket {
  static constexpr std::size_t kMaxInlineBytes = 32 * kKiB;

  MessageHeader header;
  std::int64_t sender;  // 64 bits, so that no padding is sent.
  std::array<std::byte, kMaxInlineBytes> data;
};

/// The rings and MPI tags that senders and receivers share.
class MessageTransport {
 public:
  /// Collective.
  explicit MessageTransport(Job& job);

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] bool has_rings() const { return local_unit_count_ > 1; }
  [[nodiscard]] bool has_ring_to(int unit) const {
    return has_rings() && unit != job_.me() && job_.node_map().is_local_peer(unit);
  }

  // By the local rank of the unit that reads the first two, and writes the third.
  [[nodiscard]] MessageRing& get_message_ring(int local_rank) const { return rings_[local_rank].messages; }
  [[nodiscard]] std::span<MessageRing::FallbackCounter> get_fallback_counters(int local_rank) const {
    return {fallback_counters_ + local_rank * local_unit_count_, local_unit_count_};
  }
  [[nodiscard]] StreamRing& get_stream_ring(int local_rank) const { return rings_[local_rank].stream; }

  /// Fallbacks have their own tag, so that a wildcard receive cannot take one out of order.
  [[nodiscard]] MatchKey get_packet_key(bool is_fallback) const {
    return job_.mpi_resources().get_match_key(TagSpace::kMessageHeader, is_fallback ? 1 : 0);
  }
  /// Both ends post the bodies of one tag in the order of their headers, and MPI matches them in that order.
  [[nodiscard]] MatchKey get_body_key(int tag) const { return {job_.mpi_resources().messages.get(), tag}; }

 private:
  struct UnitRings {
    MessageRing messages;
    StreamRing stream;
  };

  Job& job_;
  std::optional<NodeMapping> mapping_;
  std::size_t local_unit_count_ = 0;  // 0 without a mapping.
  UnitRings* rings_ = nullptr;
  MessageRing::FallbackCounter* fallback_counters_ = nullptr;
};

}  // namespace fletch
