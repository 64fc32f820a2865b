#include "test/integration/runtime/argument_generator.hpp"

#define CALL(function, ...) {#function, [](ArgumentGenerator& a) { return function(__VA_ARGS__); }}
/// A non-blocking collective may report an error when it starts or when it completes.
#define CALL_AND_WAIT(function, ...) \
  {#function,                        \
   [](ArgumentGenerator& a) { return wait_if_started(function(__VA_ARGS__, a.get_pointer(&a.out.handle)), a); }}
#define OUT(field) a.get_pointer(&a.out.field)

namespace fletch::test {
namespace {

dart_ret_t wait_if_started(dart_ret_t started, ArgumentGenerator& a) {
  return started == DART_OK ? dart_wait(&a.out.handle) : started;
}

void ignore_operands(const void* /*in*/, void* /*inout*/, size_t /*count*/, void* /*user_data*/) {}

}  // namespace

const std::vector<Call>& get_local_calls() {
  static const std::vector<Call> calls{
      CALL(dart_myid, OUT(unit)),
      CALL(dart_size, OUT(size)),
      CALL(dart_team_myid, a.get_team(), OUT(rank)),
      CALL(dart_team_size, a.get_team(), OUT(size)),
      CALL(dart_team_get_group, a.get_team(), OUT(group)),
      CALL(dart_team_unit_l2g, a.get_team(), a.get_unit(), OUT(unit)),
      CALL(dart_team_unit_g2l, a.get_team(), a.get_unit(), OUT(rank)),
      CALL(dart_team_locality_finalize, a.get_team()),

      CALL(dart_group_create, OUT(group)),
      CALL(dart_group_clone, a.get_group(), OUT(group)),
      CALL(dart_group_union, a.get_group(), a.get_group(), OUT(group)),
      CALL(dart_group_intersect, a.get_group(), a.get_group(), OUT(group)),
      CALL(dart_group_addmember, a.get_group(), a.get_unit()),
      CALL(dart_group_delmember, a.get_group(), 0),
      CALL(dart_group_ismember, a.get_group(), 0, OUT(flag)),
      CALL(dart_group_size, a.get_group(), OUT(size)),
      CALL(dart_group_getmembers, a.get_group(), static_cast<dart_global_unit_t*>(a.get_recv_buffer())),
      CALL(dart_group_split, a.get_group(), a.get_value("parts", 1, {0}), OUT(size), OUT(group)),

      CALL(dart_type_create_custom, a.get_value("size", 8, {0}), OUT(type)),
      CALL(dart_type_create_strided, a.get_contiguous_type(), a.get_count(), a.get_value("block", 1, {0, -1}),
           OUT(type)),
      CALL(dart_type_create_indexed, a.get_contiguous_type(), 1, a.get_pointer(a.counts.data()),
           a.get_pointer(a.counts.data()), OUT(type)),
      CALL(dart_op_create, a.get_pointer(ignore_operands), nullptr, true, a.get_contiguous_type(), false, OUT(op)),

      CALL(dart_gptr_getaddr, a.get_segment_gptr(), OUT(address)),
      CALL(dart_gptr_setaddr, a.get_pointer(&(a.out.gptr = a.get_segment_gptr())), nullptr),
      CALL(dart_gptr_getflags, a.get_segment_gptr(), OUT(flags)),
      CALL(dart_gptr_setflags, a.get_pointer(&(a.out.gptr = a.get_segment_gptr())), 1),
      CALL(dartx_gptr_direct, a.get_segment_gptr(), OUT(address), &a.out.size),
      CALL(dart_memalloc, a.get_count(), a.get_contiguous_type(), OUT(gptr)),
      CALL(dart_allocator_alloc, a.get_count(), a.get_contiguous_type(), OUT(gptr), a.get_pointer(a.pool)),

      CALL(dart_get, a.get_recv_buffer(), a.get_element_gptr(), a.get_count(), a.get_type(), a.get_type()),
      CALL(dart_get_blocking, a.get_recv_buffer(), a.get_element_gptr(), a.get_count(), a.get_type(), a.get_type()),
      CALL(dart_get_handle, a.get_recv_buffer(), a.get_element_gptr(), a.get_count(), a.get_type(), a.get_type(),
           OUT(handle)),
      CALL(dart_put, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_type(), a.get_type()),
      CALL(dart_put_blocking, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_type(), a.get_type()),
      CALL(dart_put_handle, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_type(), a.get_type(),
           OUT(handle)),
      CALL(dart_accumulate, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_basic_type(),
           a.get_atomic_op()),
      CALL(dart_accumulate_blocking_local, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_basic_type(),
           a.get_atomic_op()),
      CALL(dart_fetch_and_op, a.get_element_gptr(), a.get_send_buffer(), a.get_recv_buffer(), a.get_basic_type(),
           a.get_atomic_op()),
      CALL(dart_compare_and_swap, a.get_element_gptr(), a.get_send_buffer(), a.get_send_buffer(), a.get_recv_buffer(),
           a.get_basic_type()),
      CALL(dart_flush, a.get_unit_gptr()),
      CALL(dart_flush_local, a.get_unit_gptr()),
      CALL(dart_flush_all, a.get_segment_gptr()),
      CALL(dart_flush_local_all, a.get_segment_gptr()),
      CALL(dart_test, &a.out.handle, OUT(flag)),
      CALL(dart_test_local, &a.out.handle, OUT(flag)),
      CALL(dart_testall, &a.out.handle, 1, OUT(flag)),
      CALL(dart_testall_local, &a.out.handle, 1, OUT(flag)),
      CALL(dartx_put_signal, a.get_element_gptr(), a.get_send_buffer(), a.get_count(), a.get_contiguous_type(),
           a.get_element_gptr(), 1, a.get_value("operation", a.get_atomic_op(), {DART_OP_MAX, DART_OP_NO_OP})),
      CALL(dartx_wait_until, a.get_element_gptr(),
           static_cast<dartx_cmp_t>(a.get_value("comparison", DARTX_CMP_EQ, {6})), 0, 0, nullptr),

      CALL(dart_sendrecv, a.get_send_buffer(), a.get_count(), a.get_contiguous_type(), a.get_tag(), a.get_unit(),
           a.get_recv_buffer(), a.get_count(), a.get_contiguous_type(), a.get_tag(), a.get_unit()),
      CALL(dart_lock_try_acquire, a.get_pointer(a.lock), OUT(flag)),
  };
  return calls;
}

const std::vector<Call>& get_collective_calls() {
  static const std::vector<Call> calls{
      CALL(dart_team_create, a.get_team(), a.members, OUT(teams[0])),
      CALL(dart_team_clone, a.get_team(), OUT(teams[0])),
      CALL(dart_team_locality_init, a.get_team()),
      CALL(dartx_team_split, a.get_team(), a.get_value("color", 0, {-2}), 0, OUT(teams[0])),
      CALL(dartx_team_split_strided, a.get_team(), a.get_value("start", 0, {world_size(), -1}), 1,
           a.get_value("size", world_size(), {world_size() + 1, -1}, {1}), OUT(teams[0])),
      CALL(dartx_team_split_grid, a.get_team(), a.get_value("dimensions", 2, {0, DARTX_GRID_MAX_DIMS + 1}, {1}),
           a.get_pointer(
               Sizes{static_cast<size_t>(a.get_value("extent", world_size(), {0, world_size() + 1, -1})), 1}.data()),
           OUT(teams[0])),
      CALL(dartx_team_create_from_group, a.members, 0, OUT(teams[0])),
      CALL(dartx_team_from_comm, MPI_COMM_WORLD, OUT(teams[0])),
      CALL(dartx_team_to_comm, a.get_team(), OUT(comm)),

      CALL(dart_team_memalloc_aligned, a.get_team(), a.get_count(), a.get_contiguous_type(), OUT(gptr)),
      CALL(dartx_team_memalloc, a.get_team(), a.get_count(), a.get_contiguous_type(),
           a.get_value("alignment", 0, {24, 2 * DARTX_MAX_ALIGNMENT}),
           a.get_value("NUMA node", DARTX_NUMA_LOCAL, {-3, 1 << 20}), OUT(gptr)),
      CALL(dart_team_memregister, a.get_team(), a.get_count(), a.get_contiguous_type(), a.get_recv_buffer(), OUT(gptr)),
      CALL(dart_team_memregister_aligned, a.get_team(), a.get_count(), a.get_contiguous_type(), a.get_recv_buffer(),
           OUT(gptr)),
      CALL(dart_allocator_new, 64, a.get_team(), OUT(pool)),
      CALL(dart_team_lock_init, a.get_team(), OUT(lock)),

      CALL(dart_barrier, a.get_team()),
      CALL(dart_bcast, a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(), a.get_root(), a.get_team()),
      CALL(dart_scatter, a.get_root_pointer(a.sent.data()), a.get_recv_buffer(), a.get_matching_count(),
           a.get_matching_type(), a.get_root(), a.get_team()),
      CALL(dart_gather, a.get_send_buffer(), a.get_root_pointer(a.received.data()), a.get_matching_count(),
           a.get_matching_type(), a.get_root(), a.get_team()),
      CALL(dart_allgather, a.sent.data(), a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(),
           a.get_team()),
      CALL(dart_alltoall, a.sent.data(), a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(),
           a.get_team()),
      CALL(dart_allgatherv, a.sent.data(), a.get_matching_count(), a.get_matching_type(), a.get_recv_buffer(),
           a.get_pointer(a.counts.data()), a.get_pointer(a.displacements.data()), a.get_team()),
      CALL(dartx_gatherv, a.get_send_buffer(), a.get_matching_count(), a.get_matching_type(),
           a.get_root_pointer(a.received.data()), a.get_root_pointer(a.counts.data()),
           a.get_root_pointer(a.displacements.data()), a.get_root(), a.get_team()),
      CALL(dartx_scatterv, a.get_root_pointer(a.sent.data()), a.get_root_pointer(a.counts.data()),
           a.get_root_pointer(a.displacements.data()), a.get_matching_type(), a.get_recv_buffer(),
           a.get_matching_count(), a.get_root(), a.get_team()),
      CALL(dartx_alltoallv, a.get_send_buffer(), a.get_pointer(Sizes(world_size(), a.get_matching_count()).data()),
           a.get_pointer(a.displacements.data()), a.get_matching_type(), a.get_recv_buffer(),
           a.get_pointer(a.counts.data()), a.get_pointer(a.displacements.data()), a.get_team()),
      CALL(dart_allreduce, a.get_send_buffer(), a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(),
           a.get_reduction_op(), a.get_team()),
      CALL(dart_reduce, a.get_send_buffer(), a.get_root_pointer(a.received.data()), a.get_matching_count(),
           a.get_matching_type(), a.get_reduction_op(), a.get_root(), a.get_team()),
      CALL(dartx_scan, a.get_send_buffer(), a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(),
           a.get_reduction_op(), a.get_team()),
      CALL(dartx_exscan, a.get_send_buffer(), a.received.data(), a.get_matching_count(), a.get_matching_type(),
           a.get_reduction_op(), a.get_team()),
      CALL_AND_WAIT(dartx_ibarrier, a.get_team()),
      CALL_AND_WAIT(dartx_ibcast, a.get_recv_buffer(), a.get_matching_count(), a.get_matching_type(), a.get_root(),
                    a.get_team()),
      CALL_AND_WAIT(dartx_iallreduce, a.get_send_buffer(), a.get_recv_buffer(), a.get_matching_count(),
                    a.get_matching_type(), a.get_reduction_op(), a.get_team()),
  };
  return calls;
}

}  // namespace fletch::test

#undef CALL
#undef CALL_AND_WAIT
#undef OUT
