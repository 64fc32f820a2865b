#include <armcix.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <format>

#include "dart-armci/src/api/boundary.hpp"

using namespace fletch::armci;

// Global Arrays embeds these types, and reads a group's communicator.
static_assert(sizeof(armci_hdl_t) == 8 && alignof(armci_hdl_t) == 4);
static_assert(offsetof(ARMCI_Group, comm) == 0 && alignof(ARMCI_Group) == alignof(void*));
static_assert(offsetof(ARMCI_Group, rank) == 2 * sizeof(MPI_Comm) + 2 * sizeof(void*));
static_assert(sizeof(ARMCI_Group) == offsetof(ARMCI_Group, rank) + 2 * sizeof(int));
static_assert(offsetof(armci_giov_t, bytes) == 2 * sizeof(void*) && sizeof(armci_giov_t) == 2 * sizeof(void*) + 8);

int fletch::armci::get_own_rank() noexcept {
  if (current_context != nullptr) return current_context->world->rank();
  int rank = -1;
  if (is_mpi_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void fletch::armci::abort_job(const char* call, const char* message, int code) noexcept {
  std::fflush(stdout);
  std::fprintf(stderr, "%s on process %d: %s\n", call, get_own_rank(), message);
  dart_abort(code % 256 != 0 ? code : 1);
}

FLETCH_PROFILED(ARMCI_Init, PARMCI_Init);
FLETCH_PROFILED(ARMCI_Init_args, PARMCI_Init_args);
FLETCH_PROFILED(ARMCI_Init_thread, PARMCI_Init_thread);
FLETCH_PROFILED(ARMCI_Init_thread_comm, PARMCI_Init_thread_comm);
FLETCH_PROFILED(ARMCI_Init_mpi_comm, PARMCI_Init_mpi_comm);
FLETCH_PROFILED(ARMCI_Initialized, PARMCI_Initialized);
FLETCH_PROFILED(ARMCI_Finalize, PARMCI_Finalize);

int ARMCI_Init(void) {
  run_or_abort(__func__, [] { initialize(MPI_THREAD_SINGLE, MPI_COMM_WORLD); });
  return 0;
}

int ARMCI_Init_args(int* /*argc*/, char*** /*argv*/) {
  run_or_abort(__func__, [] { initialize(MPI_THREAD_SINGLE, MPI_COMM_WORLD); });
  return 0;
}

int ARMCI_Init_thread(int thread_level) {
  run_or_abort(__func__, [&] { initialize(thread_level, MPI_COMM_WORLD); });
  return 0;
}

int ARMCI_Init_thread_comm(int thread_level, MPI_Comm comm) {
  run_or_abort(__func__, [&] { initialize(thread_level, comm); });
  return 0;
}

int ARMCI_Init_mpi_comm(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL) return 0;
  run_or_abort(__func__, [&] { initialize(MPI_THREAD_SINGLE, comm); });
  return 1;
}

int ARMCI_Initialized(void) { return current_context != nullptr ? 1 : 0; }

int ARMCI_Finalize(void) {
  run_or_abort(__func__, finalize);
  return 0;
}

void ARMCI_Cleanup(void) {}

void ARMCI_Error(const char* message, int code) {
  abort_job(__func__, std::format("{} ({})", message != nullptr ? message : "", code).c_str(), code);
}

void armci_msg_abort(int code) { abort_job(__func__, std::format("code {}", code).c_str(), code); }

double armci_timer(void) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void ARMCIX_Progress(void) {
  run_with_context(__func__, [](Context& context) { context.domains.poll_progress(); });
}
