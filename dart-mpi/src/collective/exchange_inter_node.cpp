#include <cstdint>

#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/communicator_cache.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/collective/pairwise.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

MPI_Request start_mpi_exchange(const CollectiveContext& context, const ExchangePattern& pattern, MPI_Comm comm) {
  const ByteCount block(pattern.get_block_bytes());
  const int count = block.count();
  MPI_Datatype type = block.type();
  const int me = context.my_rank();
  const int root = pattern.descriptor.root;
  const bool in_place =
      pattern.is_connected(me, me) && pattern.get_send_block(me, me).data() == pattern.get_receive_block(me, me).data();
  void* send = pattern.send.base;
  void* receive = pattern.receive.base;
  MPI_Request request = MPI_REQUEST_NULL;
  if (pattern.from_root) {
    check_mpi(MPI_Iscatter(send, count, type, in_place ? MPI_IN_PLACE : receive, count, type, root, comm, &request),
              "MPI_Iscatter");
  } else if (pattern.to_root) {
    check_mpi(MPI_Igather(in_place ? MPI_IN_PLACE : send, count, type, receive, count, type, root, comm, &request),
              "MPI_Igather");
  } else {
    check_mpi(MPI_Ialltoall(send, count, type, receive, count, type, comm, &request), "MPI_Ialltoall");
  }
  return request;
}

/// For variable counts, and for totals that overflow MPI's int counts.
void exchange_pairwise(CollectiveContext& context, const ExchangePattern& pattern) {
  constexpr int kMaxPairsInFlight = PairwiseMessages::kMaxRequests / 2;
  context.log_algorithm(CollectiveAlgorithm::kPairwiseExchange);
  const int me = context.my_rank();
  const int rank_count = context.size();
  PairwiseMessages messages(context);
  for (int distance = 1; distance < rank_count; ++distance) {
    const int receiver = (me + distance) % rank_count;
    const int sender = (me + rank_count - distance) % rank_count;
    messages.receive(pattern.get_receive_block(me, sender), sender);
    messages.send(pattern.get_send_block(me, receiver), receiver);
    if (distance % kMaxPairsInFlight == 0) messages.wait();
  }
  copy_block(pattern.get_receive_block(me, me), pattern.get_send_block(me, me));
}

}  // namespace

void exchange_inter_node(CollectiveContext& context, const ExchangePattern& pattern) {
  ExchangePattern staged_pattern = pattern;
  ScratchBuffer send_copy;
  if (pattern.is_in_place_alltoall() && !pattern.has_variable_counts) {
    send_copy = allocate_scratch(context, pattern.descriptor.call, pattern.send.size * context.size());
    copy_bytes(send_copy.get(), pattern.send.base, pattern.send.size * context.size());
    staged_pattern.send.base = send_copy.get();
  }
  const bool uses_mpi_collective =
      !pattern.has_variable_counts && pattern.get_block_bytes() <= INT32_MAX / static_cast<std::size_t>(context.size());
  const auto comm = uses_mpi_collective ? get_cached_comm(context, pattern.descriptor) : nullptr;
  std::uint64_t checksum = pattern.compute_size_checksum(context);
  context.run_allreduce({pattern.descriptor, &checksum, &checksum, sizeof(checksum)});
  check_counts(context, pattern, checksum);
  if (uses_mpi_collective) {
    context.log_algorithm(CollectiveAlgorithm::kMpiExchange);
    // Unwinding would free `send_copy` under a live request.
    MPI_Request request = run_or_abort([&] { return start_mpi_exchange(context, staged_pattern, *comm); });
    run_or_abort([&] { context.job().progress_engine().await(request); });
  } else {
    exchange_pairwise(context, staged_pattern);
  }
}

}  // namespace fletch
