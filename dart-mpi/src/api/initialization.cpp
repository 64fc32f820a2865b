#include <dash/dart/if/dartx_mpi.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "dart-base/src/os/membarrier.hpp"
#include "dart-base/src/sync/revocable_bias.hpp"
#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/mpi/abort.hpp"
#include "dart-mpi/src/mpi/finalize.hpp"
#include "dart-mpi/src/mpi/session.hpp"
#include "dart-mpi/src/rma/segment_lifecycle.hpp"

using namespace fletch;

namespace {

void log_settings_warnings_once(const Runtime& runtime) {
  static bool printed = false;
  const Settings& settings = runtime.job.settings();
  if (std::exchange(printed, true) || runtime.job.me() != 0) return;
  for (const std::string& warning : settings.warnings) settings.log(LogLevel::kWarn, "{}", warning);
}

/// Returns an error of background progress that no call has reported.
std::exception_ptr stop_runtime() {
  global_state.runtime->shut_down();
  stop_intercepting_finalize();
  const std::unique_ptr<Runtime> runtime(std::exchange(global_state, {}).runtime);
  return runtime->background_error.take();
}

/// For programs that call MPI_Finalize without dart_exit.
void stop_before_finalize() {
  call_state.name = "MPI_Finalize";
  if (global_state.runtime == nullptr) return;
  translate_exceptions(call_state.name, [] {
    if (const std::exception_ptr background_error = stop_runtime()) std::rethrow_exception(background_error);
  });
}

/// Unlike ProgressEngine, this runs no progress callbacks, which might need the lock that the caller is waiting for.
void wait_and_report_stall(const std::function<bool()>& done) {
  if (global_state.runtime == nullptr) return;
  StatusPublisher::Wait published_wait(global_state.runtime->job.status_publisher(), "a spin lock of the runtime", {});
  for (; !done(); published_wait.tick()) std::this_thread::yield();
}

void stop_progress_thread() {
  if (global_state.runtime != nullptr) global_state.runtime->progress.reset();
}

std::unique_ptr<Runtime> create_runtime(int* argc, char*** argv, bool requests_threads, MPI_Comm parent) {
  Settings settings = read_settings();
  register_membarrier();  // Once the process has a second thread, this takes the kernel milliseconds.
  const MpiResources& mpi_resources =
      MpiSession::initialize_mpi(argc, argv, requests_threads, settings, stop_before_finalize, parent);
  auto runtime = std::make_unique<Runtime>(mpi_resources, std::move(settings));
  add_local_heap_segment(*runtime);
  log_settings_warnings_once(*runtime);
  if (runtime->progress) intercept_finalize(stop_progress_thread);
  return runtime;
}

void start_runtime(const char* name, int* argc, char*** argv, bool requests_threads, MPI_Comm parent = MPI_COMM_WORLD) {
  if (global_state.runtime != nullptr) fail(DART_ERR_OTHER, "the runtime is already initialized");
  call_state.name = name;
  try {
    Runtime* runtime = create_runtime(argc, argv, requests_threads, parent).release();
    global_state = {runtime, runtime->recorder ? nullptr : runtime->teams.table()};
    stall_handler = wait_and_report_stall;
  } catch (...) {
    if (MpiSession::has_startup_failed_everywhere(parent)) throw;
    report_failure(name);
    std::fputs("fletch: aborting the job, because the other units would wait for this one\n", stderr);
    abort_job(EXIT_FAILURE);
  }
}

}  // namespace

extern "C" {

dart_ret_t dart_init(int* argc, char*** argv) {
  return translate_exceptions(__func__, [&] { start_runtime("dart_init", argc, argv, false); });
}

dart_ret_t dart_init_thread(int* argc, char*** argv, dart_thread_support_level_t* provided) {
  return translate_exceptions(__func__, [&] {
    start_runtime("dart_init_thread", argc, argv, true);
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    set_if_not_null(provided, level == MPI_THREAD_MULTIPLE ? DART_THREAD_MULTIPLE : DART_THREAD_SINGLE);
  });
}

dart_ret_t dartx_init_comm(MPI_Comm comm) {
  return translate_exceptions(__func__, [&] {
    if (!is_mpi_running()) fail(DART_ERR_OTHER, "MPI is not initialized, or is already finalized; call MPI_Init first");
    if (comm == MPI_COMM_NULL) fail(DART_ERR_INVAL, "argument 'comm' is MPI_COMM_NULL");
    int is_intercommunicator = 0;
    check_mpi(MPI_Comm_test_inter(comm, &is_intercommunicator), "MPI_Comm_test_inter");
    if (is_intercommunicator != 0) fail(DART_ERR_INVAL, "argument 'comm' is an intercommunicator");
    start_runtime("dartx_init_comm", nullptr, nullptr, true, comm);
  });
}

dart_ret_t dart_exit() {
  call_state.name = __func__;
  return translate_exceptions(__func__, [] {
    if (global_state.runtime == nullptr) fail(DART_ERR_OTHER, "the runtime is not initialized");
    require_outside_handler();
    const std::exception_ptr background_error = stop_runtime();
    MpiSession::finalize_mpi();
    if (background_error) std::rethrow_exception(background_error);
  });
}

bool dart_initialized() { return global_state.runtime != nullptr; }

void dart_abort(int errorcode) { abort_job(errorcode); }
}
