#include "test/integration/mpi/wrappers.hpp"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <mpi.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <chrono>
#include <cstdarg>
#include <ctime>

#include "test/fault_injection/program.hpp"

namespace {

thread_local long simulated_switch_count = 0;

template <typename Function>
Function* find_next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void check_tag(int tag) { CHECK(wrapper_state.tag_limit == 0 || tag <= wrapper_state.tag_limit); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int MPI_Group_translate_ranks(MPI_Group from, int count, const int* ranks, MPI_Group to, int* translated) {
  if (wrapper_state.fails_rank_translation) return MPI_ERR_INTERN;
  return PMPI_Group_translate_ranks(from, count, ranks, to, translated);
}

int MPI_Win_get_attr(MPI_Win window, int key, void* value, int* is_found) {
  static int separate_model = MPI_WIN_SEPARATE;
  const int code = PMPI_Win_get_attr(window, key, value, is_found);
  if (key == MPI_WIN_MODEL && wrapper_state.has_separate_model) *static_cast<int**>(value) = &separate_model;
  return code;
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* value, int* is_found) {
  const int code = PMPI_Comm_get_attr(comm, key, value, is_found);
  if (key == MPI_TAG_UB && wrapper_state.tag_limit != 0) *static_cast<int**>(value) = &wrapper_state.tag_limit;
  return code;
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  check_tag(tag);
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

int MPI_Irecv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request* request) {
  check_tag(tag);
  return PMPI_Irecv(data, count, type, from, tag, comm, request);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* created) {
  check_tag(tag);
  return PMPI_Comm_create_group(comm, group, tag, created);
}

int MPI_Iprobe(int from, int tag, MPI_Comm comm, int* is_found, MPI_Status* status) {
  ++wrapper_state.probe_count;
  return PMPI_Iprobe(from, tag, comm, is_found, status);
}

int MPI_Improbe(int from, int tag, MPI_Comm comm, int* is_found, MPI_Message* message, MPI_Status* status) {
  ++wrapper_state.probe_count;
  return PMPI_Improbe(from, tag, comm, is_found, message, status);
}

int MPI_Reduce_local(const void* input, void* result, int count, MPI_Datatype type, MPI_Op op) {
  const int code = PMPI_Reduce_local(input, result, count, type, op);
  if (wrapper_state.has_saturating_sums && type == MPI_UNSIGNED_CHAR) *static_cast<unsigned char*>(result) = 255;
  return code;
}

int MPI_Put(const void* data, int count, MPI_Datatype type, int rank, MPI_Aint displacement, int target_count,
            MPI_Datatype target_type, MPI_Win window) {
  if (wrapper_state.fails_next_put.exchange(false)) return MPI_ERR_INTERN;
  return PMPI_Put(data, count, type, rank, displacement, target_count, target_type, window);
}

int sched_yield() noexcept {
  if (wrapper_state.has_slow_yields) {
    simulated_switch_count += wrapper_state.context_switches_per_yield;
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(5);
    while (std::chrono::steady_clock::now() < end) {
    }
  }
  return static_cast<int>(syscall(SYS_sched_yield));
}

int getrusage(int who, rusage* usage) noexcept {
  const auto result = static_cast<int>(syscall(SYS_getrusage, who, usage));
  if (wrapper_state.has_slow_yields) usage->ru_nivcsw = simulated_switch_count;
  return result;
}

int nanosleep(const timespec* duration, timespec* remaining) {
  if (gettid() == getpid()) ++wrapper_state.sleep_count;
  return static_cast<int>(syscall(SYS_nanosleep, duration, remaining));
}

// Like the C library's, this reads six arguments however many the caller passed.
[[gnu::no_sanitize_address]] long syscall(long number, ...) noexcept {
  static constinit std::atomic<long (*)(long, ...)> next_syscall = nullptr;
  if (next_syscall == nullptr) next_syscall = find_next_definition<long(long, ...)>("syscall");
  std::array<long, 6> arguments{};
  va_list list;
  va_start(list, number);
  for (long& argument : arguments) argument = va_arg(list, long);
  va_end(list);
  if (number == SYS_membarrier && static_cast<int>(arguments[0]) == MEMBARRIER_CMD_GLOBAL_EXPEDITED) {
    ++wrapper_state.global_membarrier_count;
  }
  return next_syscall.load()(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                             arguments[5]);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
