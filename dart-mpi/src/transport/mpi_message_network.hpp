#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "dart-base/src/group/rank_map.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/mpi/tags.hpp"
#include "dart-mpi/src/transport/message_network.hpp"
#include "dart-mpi/src/transport/message_plan.hpp"

namespace fletch {

/// A MessageNetwork on MPI sends and posted receives.
///
/// Flow control needs no messages of its own. MPI matches one sender's messages in order, so the completion of an
/// MPI_Issend confirms that the target has also received all earlier ones.
class MpiMessageNetwork final : public MessageNetwork {
 public:
  /// `order` maps ranks to those of `key.comm`, and must outlive this object.
  MpiMessageNetwork(MatchKey key, const RankMap& order, const MessagePlan& plan);
  /// Requires that all messages have been received, on all members.
  ~MpiMessageNetwork() override;

  [[nodiscard]] bool is_window_open(int rank) const override;
  void send_with_flow_control(int rank, ByteView message) override;
  void send(int rank, ByteView message) override { start_send(rank, message, 0); }
  void advance_sends() override;
  ByteView receive() override;

 private:
  struct Send {
    ByteBuffer data;
    MPI_Request request = MPI_REQUEST_NULL;
    std::size_t confirmed_bytes = 0;  // What its completion confirms; 0 unless it is synchronous.
  };
  struct Window {
    std::uint32_t unconfirmed_bytes = 0;
    std::uint32_t bytes_since_synchronous_send = 0;
  };
  using ReceiveBuffer = std::unique_ptr<std::byte[]>;

  void start_send(int rank, ByteView message, std::size_t confirmed_bytes);
  bool try_post_receive();
  void post_receive_if_starved();

  MatchKey key_;
  const RankMap& order_;
  const MessagePlan& plan_;
  std::vector<Window> windows_;                      // By rank.
  std::unordered_map<int, std::deque<Send>> sends_;  // By rank, oldest first. No queue is empty.
  std::vector<ByteBuffer> spare_buffers_;
  // Posted receives, oldest first.
  std::vector<MPI_Request> receive_requests_;
  std::vector<ReceiveBuffer> receive_buffers_;
  std::vector<ReceiveBuffer> idle_buffers_;  // The last holds the message that `receive` has returned.
  unsigned idle_poll_count_ = 0;
};

}  // namespace fletch
