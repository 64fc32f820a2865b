#include "dart-mpi/src/collective/pairwise.hpp"

#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {

PairwiseMessages::Request& PairwiseMessages::add_request(int rank) {
  if (started_count_ - completed_count_ == kMaxRequests) wait_for_oldest();
  return requests_[started_count_++ % kMaxRequests] = {MPI_REQUEST_NULL, context_.order().to_global_id(rank)};
}

void PairwiseMessages::send(std::span<const std::byte> data, int rank) noexcept {
  if (data.empty()) return;
  Request& request = add_request(rank);
  run_or_abort([&] {
    const ByteCount size(data.size());
    check_mpi(MPI_Isend(data.data(), size.count(), size.type(), request.unit, context_.tag(), context_.comm(),
                        &request.handle),
              "MPI_Isend");
  });
}

void PairwiseMessages::receive(std::span<std::byte> data, int rank) noexcept {
  if (data.empty()) return;
  Request& request = add_request(rank);
  run_or_abort([&] {
    const ByteCount size(data.size());
    check_mpi(MPI_Irecv(data.data(), size.count(), size.type(), request.unit, context_.tag(), context_.comm(),
                        &request.handle),
              "MPI_Irecv");
  });
}

void PairwiseMessages::wait_for_oldest() noexcept {
  Request& request = requests_[completed_count_++ % kMaxRequests];
  run_or_abort(
      [&] { context_.job().progress_engine().await(request.handle, context_.make_wait_reason(request.unit)); });
}

LeaderGroup::LeaderGroup(const CollectiveContext& context, const NodeLeaders* nodes, int root)
    : nodes_(nodes), root_(root), size_(nodes != nullptr ? nodes->node_count() : context.size()) {
  const auto find_index = [&](int rank) {
    if (nodes == nullptr || rank < 0) return rank;
    return nodes->find_node_index(context.job().node_map().node_of(context.order().to_global_id(rank)));
  };
  my_index_ = find_index(context.my_rank());
  root_index_ = find_index(root);
}

}  // namespace fletch
