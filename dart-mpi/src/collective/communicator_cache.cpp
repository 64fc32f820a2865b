#include "dart-mpi/src/collective/communicator_cache.hpp"

#include <dash/dart/if/dart_team_group.h>

#include <atomic>
#include <vector>

namespace fletch {
namespace {

/// MPICH allows 2,048 communicators per process, including the application's.
constexpr int kMaxCachedComms = 256;

struct CountedComm {
  explicit CountedComm(std::atomic<int>& counter) : live_count(counter) { ++live_count; }
  CountedComm(const CountedComm&) = delete;
  CountedComm& operator=(const CountedComm&) = delete;
  ~CountedComm() { --live_count; }

  Comm comm;
  std::atomic<int>& live_count;
};

MpiGroup make_team_group(const CollectiveContext& context, MPI_Comm parent) {
  std::vector<int> units(context.size());
  for (int rank = 0; rank < context.size(); ++rank) units[rank] = context.order().to_global_id(rank);
  MpiGroup job_group;  // MPICH 4.0 crashes unless this comes from `parent`.
  MpiGroup team_group;
  check_mpi(MPI_Comm_group(parent, job_group.out()), "MPI_Comm_group");
  check_mpi(MPI_Group_incl(job_group.get(), context.size(), units.data(), team_group.out()), "MPI_Group_incl");
  return team_group;
}

/// Runs `checked_step` between the allocations and MPI's collective call.
Comm create_comm_after_step(CollectiveContext& context, const AllreduceArgs& checked_step) {
  // Some MPIs match this tag against point-to-point messages.
  const MatchKey key = context.job().mpi_resources().get_match_key(TagSpace::kCommCreation, context.team_id());
  const MpiGroup group =
      context.run_or_propagate_error(checked_step.descriptor.call, [&] { return make_team_group(context, key.comm); });
  context.run_allreduce(checked_step);
  Comm comm;
  check_mpi(MPI_Comm_create_group(key.comm, group.get(), key.tag, comm.out()), "MPI_Comm_create_group");
  MPI_Comm_set_errhandler(comm.get(), MPI_ERRORS_RETURN);
  return comm;
}

}  // namespace

Comm create_comm(CollectiveContext& context, Collective call) {
  return create_comm_after_step(context, {CollectiveDescriptor(call)});
}

std::shared_ptr<MPI_Comm> get_cached_comm(CollectiveContext& context, const CollectiveDescriptor& descriptor) {
  std::shared_ptr<MPI_Comm>& cached = context.cached_comm;
  if (!cached && context.team_id() == DART_TEAM_ALL) {
    cached = context.run_or_propagate_error(descriptor.call,
                                            [&] { return std::make_shared<MPI_Comm>(context.job().comm()); });
  }
  if (cached) return cached;

  std::atomic<int>& live_count = context.resources().live_comm_count;
  int max_live_count = live_count;
  const auto owner =
      context.run_or_propagate_error(descriptor.call, [&] { return std::make_shared<CountedComm>(live_count); });
  std::shared_ptr<MPI_Comm> comm(owner, owner->comm.out());
  owner->comm = create_comm_after_step(context, {descriptor, &max_live_count, &max_live_count, sizeof(max_live_count),
                                                 find_reduction(DART_OP_MAX, DART_TYPE_INT, 1)});
  if (max_live_count < kMaxCachedComms) cached = comm;
  return comm;
}

}  // namespace fletch
