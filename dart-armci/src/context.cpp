#include "dart-armci/src/context.hpp"

#include <dash/dart/if/dartx_mpi.h>

#include <utility>

namespace fletch::armci {
namespace {

int initialization_count = 0;

std::shared_ptr<const Team> make_world(MPI_Comm comm) {
  dart_team_t id = DART_TEAM_NULL;
  check_result(dartx_team_from_comm(comm, &id));
  return std::make_shared<Team>(id, id);
}

}  // namespace

DartSession::DartSession(MPI_Comm comm) : owns_runtime_(!dart_initialized()) {
  if (!owns_runtime_) return;
  // If `comm` only reorders the job, unit ids stay the ranks in MPI_COMM_WORLD, which the launcher and `fletch` show.
  int relation = MPI_UNEQUAL;
  MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
  check_result(dartx_init_comm(relation == MPI_UNEQUAL ? comm : MPI_COMM_WORLD));
}

DartSession::~DartSession() {
  if (owns_runtime_ && can_communicate()) dart_exit();
}

Context::Context(MPI_Comm comm, bool threaded)
    : session(comm),
      world(make_world(comm)),
      domains(world),
      groups(world, domains),
      messages(groups.world(), domains),
      memory(*world, domains, pending_transfers, threaded),
      transfers(*world, domains, memory, pending_transfers),
      mutex_sets(pending_transfers) {}

void Context::synchronize() {
  pending_transfers.fence(PendingTransfers::kAllProcs);
  world->barrier();
}

bool is_mpi_running() {
  int initialized = 0;
  int finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

void initialize(int thread_level, MPI_Comm comm) {
  if (!is_mpi_running()) fail("MPI is not initialized, or is already finalized; call MPI_Init first");
  int provided = MPI_THREAD_SINGLE;
  MPI_Query_thread(&provided);
  if (provided < thread_level) fail("thread_level={} exceeds the level that MPI provides, {}", thread_level, provided);
  if (comm == MPI_COMM_NULL) fail("argument 'comm' is MPI_COMM_NULL");

  if (initialization_count == 0) current_context = new Context(comm, provided == MPI_THREAD_MULTIPLE);
  ++initialization_count;
}

void finalize() {
  if (initialization_count == 0) return;
  --initialization_count;
  if (initialization_count > 0) return;
  const std::unique_ptr<Context> context(std::exchange(current_context, nullptr));
  if (can_communicate()) context->synchronize();
}

}  // namespace fletch::armci
