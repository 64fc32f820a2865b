#pragma once

#include "dart-mpi/src/transport/packet.hpp"

namespace fletch {

/// Reliable, unordered messages between members on different nodes. No call blocks.
class MessageNetwork {
 public:
  MessageNetwork() = default;
  MessageNetwork(const MessageNetwork&) = delete;
  MessageNetwork& operator=(const MessageNetwork&) = delete;
  virtual ~MessageNetwork() = default;

  /// Whether `rank` has received enough of the earlier `send_with_flow_control` messages to allow another one.
  [[nodiscard]] virtual bool is_window_open(int rank) const = 0;
  /// Both copy `message`.
  virtual void send_with_flow_control(int rank, ByteView message) = 0;
  virtual void send(int rank, ByteView message) = 0;
  virtual void advance_sends() = 0;

  /// A message that has arrived, or an empty view. It stays valid until the next call.
  virtual ByteView receive() = 0;
};

}  // namespace fletch
