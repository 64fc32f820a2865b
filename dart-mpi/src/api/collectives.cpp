#include <dash/dart/if/dartx.h>

#include <numeric>
#include <optional>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/api/handle.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/collective/reduction.hpp"
#include "dart-mpi/src/collective/rooted/rooted.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

using namespace fletch;

namespace {

bool try_eager_exchange(CollectiveContext& context, const ExchangePattern& pattern) {
  switch (pattern.descriptor.call) {
    case Collective::kBcast:
      return try_eager_broadcast(context, pattern.descriptor, pattern.receive.base);
    case Collective::kScatter:
      return try_eager_scatter(context, pattern.descriptor, pattern.send.base, pattern.receive.base);
    case Collective::kGather:
      return try_eager_gather(context, pattern.descriptor, pattern.send.base, pattern.receive.base);
    default:
      return false;
  }
}

template <bool kIsInclusive>
void run_scan(CollectiveContext& context, const AllreduceArgs& args) {
  if (!try_eager_scan(context, args, kIsInclusive)) scan(context, args, kIsInclusive);
}

/// `describe(team, pattern, bytes)` sets the buffers and flags of `pattern`, and may adjust its descriptor.
template <typename Describe>
dart_ret_t run_exchange_call(Collective collective, dart_team_t id, size_t count, dart_datatype_t type,
                             std::optional<int> root, Describe describe) {
  const auto prepare = [&](Team& team) {
    if (root) team.require_rank(*root, "root");
    ExchangePattern pattern{CollectiveDescriptor(collective, get_byte_count(count, type), type, root.value_or(-1))};
    describe(team, pattern, pattern.descriptor.count);
    return pattern;
  };
  return run_collective_call(get_collective_name(collective), collective, id, prepare,
                             [](Runtime&, Team& team, const ExchangePattern& pattern) {
                               if (!try_eager_exchange(team.context(), pattern)) run_exchange(team.context(), pattern);
                             });
}

/// The send block of an allgather, which is in place if `send` is null or the receive buffer.
Blocks make_send_block(const void* send, const Blocks& receive, size_t bytes, int me) {
  if (send != nullptr && send != receive.base) return Blocks::from_block_size(send, bytes, 1, "send");
  FLETCH_ASSERT(bytes == receive.at(me).size());
  return {receive.at(me).data(), bytes};
}

template <typename Run>
dart_ret_t run_reduction_call(Collective collective, const void* send, void* recv, size_t count, dart_datatype_t type,
                              dart_operation_t op, std::optional<int> root, dart_team_t id, Run run) {
  const auto prepare = [&](Team& team) {
    if (root) team.require_rank(*root, "root");
    const bool needs_result = root ? *root == team.my_rank() : collective != Collective::kExscan || team.my_rank() != 0;
    return make_reduction_args(collective, send, recv, needs_result, count, type, op, root.value_or(-1));
  };
  return run_collective_call(get_collective_name(collective), collective, id, prepare,
                             [&](Runtime&, Team& team, const AllreduceArgs& args) { run(team.context(), args); });
}

template <typename Describe>
dart_ret_t start_nonblocking_call(Collective collective, dart_team_t id, dart_handle_t* handle, Describe describe) {
  set_if_not_null(handle, DART_HANDLE_NULL);
  return run_blocking_call(get_collective_name(collective), [&](Runtime& runtime) {
    Team& team = runtime.teams.at(id);
    try {
      require_pointer(handle, "handle");
      const AllreduceArgs args = describe(team);
      CollectiveContext& context = team.get_nonblocking_context();
      record_traffic(args.bytes, !context.topology().is_single_node);
      *handle = Handle::from_collective_id(runtime.pending.start(context, args));
    } catch (...) {
      const AllreduceArgs error{CollectiveDescriptor::make_error_descriptor(collective, get_current_error_code())};
      runtime.pending.abandon(
          run_or_abort([&] { return runtime.pending.start(team.get_nonblocking_context(), error); }));
      call_state.has_propagated_error = true;
      throw;
    }
  });
}

}  // namespace

extern "C" {

dart_ret_t dart_barrier(dart_team_t team) {
  return run_blocking_call(__func__, [&](Runtime& runtime) {
    Team& resolved_team = runtime.teams.at(team);
    runtime.rpc.serve_until_arrival(resolved_team, Collective::kBarrier);
    CollectiveContext& context = resolved_team.context();
    context.run_or_propagate_error(Collective::kBarrier, [&] { runtime.pending_reads.complete_reads(runtime.window); });
    context.barrier(CollectiveDescriptor(Collective::kBarrier));
    call_state.off_node = !context.topology().is_single_node;
  });
}

dart_ret_t dart_bcast(void* buf, size_t nelem, dart_datatype_t type, dart_team_unit_t root, dart_team_t team) {
  return run_exchange_call(Collective::kBcast, team, nelem, type, root.id,
                           [&](Team&, ExchangePattern& pattern, size_t bytes) {
                             pattern.from_root = true;
                             pattern.send = pattern.receive = Blocks::from_block_size(buf, bytes, 1, "buf");
                           });
}

dart_ret_t dart_scatter(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_unit_t root,
                        dart_team_t team) {
  return run_exchange_call(Collective::kScatter, team, nelem, type, root.id,
                           [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
                             pattern.from_root = pattern.is_personalized = true;
                             if (resolved_team.my_rank() == root.id)
                               pattern.send = Blocks::from_block_size(send, bytes, resolved_team.size(), "send");
                             pattern.receive = Blocks::from_block_size(recv, bytes, 1, "recv");
                           });
}

dart_ret_t dart_gather(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_unit_t root,
                       dart_team_t team) {
  return run_exchange_call(Collective::kGather, team, nelem, type, root.id,
                           [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
                             pattern.to_root = true;
                             pattern.send = Blocks::from_block_size(send, bytes, 1, "send");
                             if (resolved_team.my_rank() == root.id)
                               pattern.receive = Blocks::from_block_size(recv, bytes, resolved_team.size(), "recv");
                           });
}

dart_ret_t dart_allgather(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_t team) {
  return run_exchange_call(Collective::kAllgather, team, nelem, type, {},
                           [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
                             pattern.receive = Blocks::from_block_size(recv, bytes, resolved_team.size(), "recv");
                             pattern.send = make_send_block(send, pattern.receive, bytes, resolved_team.my_rank());
                           });
}

dart_ret_t dart_alltoall(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_team_t team) {
  return run_exchange_call(
      Collective::kAlltoall, team, nelem, type, {}, [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
        pattern.is_personalized = true;
        pattern.receive = Blocks::from_block_size(recv, bytes, resolved_team.size(), "recv");
        pattern.send = Blocks::from_block_size(send != nullptr ? send : recv, bytes, resolved_team.size(), "send");
      });
}

dart_ret_t dart_allgatherv(const void* send, size_t nsend, dart_datatype_t type, void* recv, const size_t* nrecv,
                           const size_t* displs, dart_team_t team) {
  return run_exchange_call(
      Collective::kAllgatherv, team, nsend, type, {}, [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
        pattern.has_variable_counts = true;
        pattern.receive = Blocks::from_counts(recv, get_element_size(type), nrecv, displs, resolved_team.size(),
                                              {"recv", "nrecv", "displs"});
        const bool in_place = send == nullptr || send == recv;  // As in MPI, the send count is then ignored.
        pattern.send = make_send_block(send, pattern.receive,
                                       in_place ? pattern.receive.at(resolved_team.my_rank()).size() : bytes,
                                       resolved_team.my_rank());
        pattern.descriptor.count =
            std::accumulate(nrecv, nrecv + resolved_team.size(), size_t{0}) * get_element_size(type);
      });
}

dart_ret_t dartx_alltoallv(const void* send, const size_t nsend[], const size_t send_displs[], dart_datatype_t type,
                           void* recv, const size_t nrecv[], const size_t recv_displs[], dart_team_t team) {
  return run_exchange_call(
      Collective::kAlltoallv, team, 0, type, {}, [&](Team& resolved_team, ExchangePattern& pattern, size_t) {
        pattern.has_variable_counts = pattern.is_personalized = true;
        pattern.descriptor.count = CollectiveDescriptor::kNoCount;
        pattern.send = Blocks::from_counts(send, get_element_size(type), nsend, send_displs, resolved_team.size(),
                                           {"send", "nsend", "send_displs"});
        pattern.receive = Blocks::from_counts(recv, get_element_size(type), nrecv, recv_displs, resolved_team.size(),
                                              {"recv", "nrecv", "recv_displs"});
      });
}

dart_ret_t dartx_gatherv(const void* send, size_t nsend, dart_datatype_t type, void* recv, const size_t nrecv[],
                         const size_t displs[], dart_team_unit_t root, dart_team_t team) {
  return run_exchange_call(Collective::kGatherv, team, nsend, type, root.id,
                           [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
                             pattern.has_variable_counts = pattern.to_root = true;
                             pattern.descriptor.count = CollectiveDescriptor::kNoCount;
                             pattern.send = Blocks::from_block_size(send, bytes, 1, "send");
                             if (resolved_team.my_rank() == root.id)
                               pattern.receive = Blocks::from_counts(recv, get_element_size(type), nrecv, displs,
                                                                     resolved_team.size(), {"recv", "nrecv", "displs"});
                           });
}

dart_ret_t dartx_scatterv(const void* send, const size_t nsend[], const size_t displs[], dart_datatype_t type,
                          void* recv, size_t nrecv, dart_team_unit_t root, dart_team_t team) {
  return run_exchange_call(Collective::kScatterv, team, nrecv, type, root.id,
                           [&](Team& resolved_team, ExchangePattern& pattern, size_t bytes) {
                             pattern.has_variable_counts = pattern.from_root = pattern.is_personalized = true;
                             pattern.descriptor.count = CollectiveDescriptor::kNoCount;
                             if (resolved_team.my_rank() == root.id)
                               pattern.send = Blocks::from_counts(send, get_element_size(type), nsend, displs,
                                                                  resolved_team.size(), {"send", "nsend", "displs"});
                             pattern.receive = Blocks::from_block_size(recv, bytes, 1, "recv");
                           });
}

dart_ret_t dart_allreduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                          dart_team_t team) {
  return run_reduction_call(Collective::kAllreduce, send, recv, nelem, type, op, {}, team, reduce);
}

dart_ret_t dart_reduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                       dart_team_unit_t root, dart_team_t team) {
  return run_reduction_call(Collective::kReduce, send, recv, nelem, type, op, root.id, team,
                            [](CollectiveContext& context, const AllreduceArgs& args) {
                              if (!try_eager_reduce(context, args)) reduce(context, args);
                            });
}

dart_ret_t dartx_scan(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                      dart_team_t team) {
  return run_reduction_call(Collective::kScan, send, recv, nelem, type, op, {}, team, run_scan<true>);
}

dart_ret_t dartx_exscan(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                        dart_team_t team) {
  return run_reduction_call(Collective::kExscan, send, recv, nelem, type, op, {}, team, run_scan<false>);
}

dart_ret_t dartx_ibarrier(dart_team_t team, dart_handle_t* handle) {
  return start_nonblocking_call(Collective::kIbarrier, team, handle,
                                [](Team&) { return AllreduceArgs{CollectiveDescriptor(Collective::kIbarrier)}; });
}

dart_ret_t dartx_ibcast(void* buf, size_t nelem, dart_datatype_t type, dart_team_unit_t root, dart_team_t team,
                        dart_handle_t* handle) {
  return start_nonblocking_call(Collective::kIbcast, team, handle, [&](Team& resolved_team) {
    resolved_team.require_rank(root.id, "root");
    const Blocks data = Blocks::from_block_size(buf, get_byte_count(nelem, type), 1, "buf");
    return AllreduceArgs::broadcast(CollectiveDescriptor(Collective::kIbcast, data.size, type, root.id), data.at(0),
                                    resolved_team.my_rank());
  });
}

dart_ret_t dartx_iallreduce(const void* send, void* recv, size_t nelem, dart_datatype_t type, dart_operation_t op,
                            dart_team_t team, dart_handle_t* handle) {
  return start_nonblocking_call(Collective::kIallreduce, team, handle, [&](Team&) {
    return make_reduction_args(Collective::kIallreduce, send, recv, true, nelem, type, op, -1);
  });
}
}
