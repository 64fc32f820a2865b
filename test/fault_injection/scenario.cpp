// Tests that each need their own process: `scenario NAME`. The `jobs` script runs them.

#include <dash/dart/if/dartx_mpi.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <string_view>

#include "test/fault_injection/program.hpp"

namespace {

constexpr size_t kMiB = size_t{1} << 20;

bool is_mpi_finalized() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  return finalized != 0;
}

void check_outside_init() {
  dart_global_unit_t me = 5;
  size_t size = 5;
  dart_team_t team = DART_TEAM_NULL;
  dart_gptr_t gptr{};
  dart_config_t* config = nullptr;
  dart_config(&config);
  CHECK(config->log_enabled == 1);
  CHECK(!dart_initialized() && !dart_lock_initialized(DART_LOCK_NULL));
  CHECK(dart_myid(&me) == DART_ERR_OTHER && me.id == -1);
  CHECK(dart_size(&size) == DART_ERR_OTHER && size == 0);
  CHECK(dart_exit() == DART_ERR_OTHER);
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_ERR_NOTINIT);
  CHECK(std::strstr(dartx_last_error(), "dart_barrier") != nullptr);
  CHECK(dart_put_blocking(gptr, &size, 1, DART_TYPE_INT, DART_TYPE_INT) == DART_ERR_NOTINIT);
  CHECK(dart_send(&size, 1, DART_TYPE_INT, 0, 0) == DART_ERR_NOTINIT);
  CHECK(dart_memfree(gptr) == DART_ERR_NOTINIT);
  CHECK(dartx_team_from_comm(MPI_COMM_WORLD, &team) == DART_ERR_NOTINIT);
}

/// Calls the runtime before main and after it, as static DASH objects do.
struct StaticObject {
  StaticObject() { check_outside_init(); }
  ~StaticObject() {
    check_outside_init();
    CHECK(dart_team_lock_destroy(&lock) == DART_OK && lock == DART_LOCK_NULL);
    CHECK(dart_handle_free(&handle) != DART_ERR_OTHER);
  }
  dart_lock_t lock = DART_LOCK_NULL;
  dart_handle_t handle = DART_HANDLE_NULL;
} static_object;

/// Fills `bytes` bytes on each unit and reads from the next unit. Deliberately leaks its team, memory, lock and a
/// handle.
void run_workload(size_t bytes = kMiB) {
  static char fetched = 0;
  dart_team_t team = DART_TEAM_NULL;
  dart_gptr_t gptr = DART_GPTR_NULL;
  void* local_address = nullptr;
  CHECK(dart_team_clone(DART_TEAM_ALL, &team) == DART_OK);
  CHECK(dart_team_lock_init(team, &static_object.lock) == DART_OK);
  CHECK(dart_team_memalloc_aligned(team, bytes, DART_TYPE_BYTE, &gptr) == DART_OK);
  dart_gptr_setunit(&gptr, get_unit_id());
  CHECK(dart_gptr_getaddr(gptr, &local_address) == DART_OK);
  std::memset(local_address, get_unit_id() + 1, bytes);
  CHECK(dart_barrier(team) == DART_OK);
  dart_gptr_setunit(&gptr, (get_unit_id() + 1) % get_unit_count());
  dart_gptr_incaddr(&gptr, static_cast<int64_t>(bytes) - 1);
  CHECK(dart_get_blocking(&fetched, gptr, 1, DART_TYPE_BYTE, DART_TYPE_BYTE) == DART_OK && fetched == gptr.unitid + 1);
  CHECK(dart_get_handle(&fetched, gptr, 1, DART_TYPE_BYTE, DART_TYPE_BYTE, &static_object.handle) == DART_OK);
}

void test_runtime_owns_mpi() {
  init_runtime();
  run_workload(100 * kMiB);
  exit_runtime();
  CHECK(is_mpi_finalized());
  CHECK(dart_init(nullptr, nullptr) == DART_ERR_OTHER);
}

void test_runtime_owns_threaded_mpi() {
  dart_thread_support_level_t provided = DART_THREAD_SINGLE;
  int level = MPI_THREAD_SINGLE;
  CHECK(dart_init_thread(nullptr, nullptr, &provided) == DART_OK);
  MPI_Query_thread(&level);
  CHECK(provided == DART_THREAD_MULTIPLE && level == MPI_THREAD_MULTIPLE);
  run_workload();
  MPI_Finalize();
}

void test_finalize_without_exit() {
  init_runtime();
  run_workload();
  // Competing for MPI's lock makes it likely that the progress thread is inside MPI when MPI_Finalize begins.
  int found = 0;
  for (const double end = MPI_Wtime() + 0.01; MPI_Wtime() < end;) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  MPI_Finalize();
}

void test_program_owns_mpi() {
  MPI_Init(nullptr, nullptr);
  init_runtime();
  exit_runtime();
  CHECK(!is_mpi_finalized());
  test_finalize_without_exit();
}

/// Opening /proc/PID/fd of a non-dumpable process requires CAP_SYS_PTRACE, which this drops.
void test_inaccessible_proc() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> no_capabilities{};
  CHECK(syscall(SYS_capset, &header, no_capabilities.data()) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);
  test_runtime_owns_mpi();
}

/// Expects a memory limit that allows 100 MiB per unit, but not 8 GiB.
void test_memory_limit() {
  dart_gptr_t gptr = DART_GPTR_NULL;
  init_runtime();
  CHECK(dart_team_memalloc_aligned(DART_TEAM_ALL, get_unit_id() == 1 ? 8192 * kMiB : 8, DART_TYPE_BYTE, &gptr) ==
        DART_ERR_NOMEM);
  CHECK(dart_memalloc(8192 * kMiB, DART_TYPE_BYTE, &gptr) == DART_ERR_NOMEM);
  run_workload(100 * kMiB);
  exit_runtime();
}

/// Prints whether dart_init succeeded, and exits normally in both cases.
void try_to_start() {
  if (dart_init(nullptr, nullptr) != DART_OK) {
    std::puts("dart_init failed");
    return;
  }
  std::printf("started %d\n", get_unit_count());
  exit_runtime();
}

constexpr int kInterceptedExitCode = 8;

void abort_from_one_unit() {
  init_runtime();
  if (get_unit_id() == get_unit_count() - 1) dart_abort(7);
  dart_barrier(DART_TEAM_ALL);
}

/// Some launchers leave the other units running unless MPI_Abort is called. The MPI_Abort wrapper below detects the
/// call by changing the exit code to 9.
void abort_outside_init() {
  MPI_Init(nullptr, nullptr);
  dart_abort(kInterceptedExitCode);
}

/// Repeats a lock acquisition and a broadcast until the file `stop` exists in the working directory.
void run_until_stopped() {
  init_runtime();
  run_workload();
  std::printf("unit %d is process %d\n", get_unit_id(), getpid());
  std::fflush(stdout);
  for (int stop_requested = 0; stop_requested == 0;) {
    CHECK(dart_lock_acquire(static_object.lock) == DART_OK);
    usleep(get_unit_id() == 0 ? 2000 : 0);
    CHECK(dart_lock_release(static_object.lock) == DART_OK);
    stop_requested = access("stop", F_OK) == 0 ? 1 : 0;
    CHECK(dart_bcast(&stop_requested, 1, DART_TYPE_INT, 0, DART_TEAM_ALL) == DART_OK);
  }
  exit_runtime();
}

int mpi_send_count = 0;

/// Every unit sends to all local peers. All messages go through shared memory.
void test_all_pairs() {
  constexpr int kRounds = 3;
  init_runtime();
  const int me = get_unit_id();
  const int units = get_unit_count();
  mpi_send_count = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (int distance = 1; distance < units; ++distance) {
      const int value = round * units + me;
      CHECK(dart_send(&value, 1, DART_TYPE_INT, 0, (me + distance) % units) == DART_OK);
    }
  }
  CHECK(mpi_send_count == 0);
  for (int value = 0; value < kRounds * units; ++value) {
    int received = -1;
    if (value % units != me)
      CHECK(dart_recv(&received, 1, DART_TYPE_INT, 0, value % units) == DART_OK && received == value);
  }
  exit_runtime();
}

}  // namespace

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  ++mpi_send_count;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

extern "C" int MPI_Abort(MPI_Comm comm, int code) { return PMPI_Abort(comm, code == kInterceptedExitCode ? 9 : code); }

int main(int argc, char** argv) {
  const std::pair<std::string_view, void (*)()> scenarios[] = {
      {"runtime-owns-mpi", test_runtime_owns_mpi},
      {"runtime-owns-threaded-mpi", test_runtime_owns_threaded_mpi},
      {"finalize-without-exit", test_finalize_without_exit},
      {"program-owns-mpi", test_program_owns_mpi},
      {"inaccessible-proc", test_inaccessible_proc},
      {"memory-limit", test_memory_limit},
      {"try-to-start", try_to_start},
      {"abort", abort_from_one_unit},
      {"abort-outside-init", abort_outside_init},
      {"keep-busy", run_until_stopped},
      {"all-pairs", test_all_pairs},
  };
  for (const auto& [name, run] : scenarios) {
    if (argc == 2 && name == argv[1]) {
      run();
      return 0;
    }
  }
  std::fputs("usage: scenario NAME\n", stderr);
  return 2;
}
