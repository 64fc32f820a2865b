#include "dart-mpi/src/bootstrap/job.hpp"

#include <sched.h>

#include <exception>
#include <random>

#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

/// Broadcasts a random job id and the settings that must be equal on all units, which not every launcher forwards.
std::uint64_t broadcast_job_identity(MPI_Comm comm, Settings& settings) {
  struct {
    std::uint64_t job_id;
    bool profile;
    bool has_trace;
    bool check_every_call;
    CollectiveTuning collectives;
    int rpc_buffer_kib;
  } shared{0,
           settings.profile,
           !settings.trace.empty(),
           settings.check_every_call,
           settings.collectives,
           settings.rpc_buffer_kib};
  if (get_comm_rank(comm) == 0) {
    std::random_device random;
    shared.job_id = std::uint64_t{random()} << 32 | random();
  }
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibcast(&shared, sizeof(shared), MPI_BYTE, 0, comm, &request), "MPI_Ibcast");
  while (!test_request(request)) sched_yield();  // The progress engine cannot exist before the job id does.
  settings.profile = shared.profile;
  settings.check_every_call = shared.check_every_call;
  settings.collectives = shared.collectives;
  settings.rpc_buffer_kib = shared.rpc_buffer_kib;
  if (!shared.has_trace) settings.trace.clear();
  if (shared.has_trace && settings.trace.empty()) settings.trace = "unit 0's file";
  return shared.job_id;
}

int get_node_leader(const MpiResources& world) {
  MpiGroup node;
  MpiGroup all;
  MPI_Comm_group(world.node.get(), node.out());
  MPI_Comm_group(world.comm.get(), all.out());
  const int first = 0;
  int unit = 0;
  check_mpi(MPI_Group_translate_ranks(node.get(), 1, &first, all.get(), &unit), "MPI_Group_translate_ranks");
  return unit;
}

}  // namespace

Job::Job(const MpiResources& world, Settings settings)
    : mpi_resources_(world),
      me_(get_comm_rank(comm())),
      size_(get_comm_size(comm())),
      settings_(std::move(settings)),
      status_publisher_(me_, size_, broadcast_job_identity(comm(), settings_), settings_),
      progress_engine_(world.idle_request, status_publisher_),
      node_map_(allgather(get_node_leader(world), comm()), me_) {
  if (!is_single_node()) serves_other_nodes_.emplace(progress_engine_);
}

std::int64_t Job::allreduce_max(std::int64_t value) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_MAX, comm(), &request), "MPI_Iallreduce");
  progress_engine_.await(request);
  return value;
}

void Job::run_collectively_checked(const std::function<void()>& step) {
  std::exception_ptr failure;
  std::int64_t code = DART_OK;
  try {
    step();
  } catch (...) {
    failure = std::current_exception();
    code = get_current_error_code();
  }
  const std::int64_t max_failure = allreduce_max(code * size_ + me_);
  const auto max_code = static_cast<dart_ret_t>(max_failure / size_);
  if (max_code == DART_OK) return;
  if (code == max_code) std::rethrow_exception(failure);
  fail(max_code, "unit {} could not start; see its message", max_failure % size_);
}

void Job::allgather_bytes(const void* own_value, void* all, int bytes, MPI_Comm over_comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Iallgather(own_value, bytes, MPI_BYTE, all, bytes, MPI_BYTE, over_comm, &request), "MPI_Iallgather");
  progress_engine_.await(request);
}

}  // namespace fletch
