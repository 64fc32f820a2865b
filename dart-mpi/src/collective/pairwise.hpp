#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "dart-base/src/topology/node_leaders.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// Point-to-point messages within a collective whose sizes have been checked. It allocates nothing, and skips empty
/// messages. An MPI error ends the job: no other member could be told, and unwinding would free buffers under live
/// requests.
class PairwiseMessages {
 public:
  /// A further request first waits for the oldest.
  static constexpr std::size_t kMaxRequests = 64;

  explicit PairwiseMessages(CollectiveContext& context) : context_(context) {}
  PairwiseMessages(const PairwiseMessages&) = delete;
  PairwiseMessages& operator=(const PairwiseMessages&) = delete;
  ~PairwiseMessages() { wait(); }

  void send(std::span<const std::byte> data, int rank) noexcept;
  void receive(std::span<std::byte> data, int rank) noexcept;
  void wait_for_oldest() noexcept;
  void wait() noexcept {
    while (completed_count_ != started_count_) wait_for_oldest();
  }

 private:
  struct Request {
    MPI_Request handle;
    int unit;
  };

  Request& add_request(int rank);

  CollectiveContext& context_;
  std::array<Request, kMaxRequests> requests_;
  std::size_t started_count_ = 0;
  std::size_t completed_count_ = 0;
};

/// The members that use the network in one collective, by index: one for each node, or all if `nodes` is null. The root
/// replaces the leader of its node, which saves a copy.
class LeaderGroup {
 public:
  /// `root` is a rank, or -1.
  LeaderGroup(const CollectiveContext& context, const NodeLeaders* nodes, int root);

  [[nodiscard]] int size() const { return size_; }
  /// The index of this member's leader, and of the root or -1.
  [[nodiscard]] int my_index() const { return my_index_; }
  [[nodiscard]] int root_index() const { return root_index_; }
  [[nodiscard]] int get_rank(int index) const {
    if (index == root_index_) return root_;
    return nodes_ != nullptr ? nodes_->get_leader_rank(index) : index;
  }

 private:
  const NodeLeaders* nodes_;
  int root_;
  int size_;
  int my_index_;
  int root_index_;
};

}  // namespace fletch
