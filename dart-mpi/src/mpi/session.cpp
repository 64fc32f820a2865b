#include "dart-mpi/src/mpi/session.hpp"

#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <list>
#include <memory>
#include <thread>
#include <utility>

#include "dart-base/src/diagnostics/startup_watchdog.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/finalize.hpp"
#include "dart-mpi/src/mpi/open_mpi.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

/// How far apart the units may return from a start-up step that has failed on all of them.
constexpr std::chrono::seconds kStartupFailureTimeout{5};

// Plain data, because MPI_Finalize may be called from a static destructor.
bool started_mpi = false;
std::list<MpiResources>* process_resources = nullptr;  // One for each process group that has run the runtime.
void (*finalize_hook)() = nullptr;

int choose_thread_level(bool threads_requested, const Settings& settings) {
  if (!get_library_version().is_older_than(LibraryVersion::Vendor::kOpenMpi, 5)) {
    return threads_requested || settings.progress != ProgressMode::kOff ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  }
  // `osc pt2pt`, its only component for TCP, refuses MPI_THREAD_MULTIPLE.
  const bool is_requested = threads_requested || settings.progress == ProgressMode::kOn;
  return is_requested && !is_open_mpi_job_over_tcp() ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
}

int run_finalize_hook(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) noexcept {
  finalize_hook();
  const std::unique_ptr<std::list<MpiResources>> all_resources(std::exchange(process_resources, nullptr));
  // In creation order, in which these collectives cannot deadlock.
  for (MpiResources& resources : *all_resources) resources.close();
  try {
    if (get_mpi_workarounds().finalize_can_hang) poll_ucx_during_finalize();
  } catch (const std::exception&) {
    return MPI_ERR_OTHER;
  }
  return MPI_SUCCESS;
}

void register_finalize_hook(void (*on_finalize)()) {
  auto resources = std::make_unique<std::list<MpiResources>>();
  // MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while MPI still works.
  int key = MPI_KEYVAL_INVALID;
  check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_finalize_hook, &key, nullptr), "MPI_Comm_create_keyval");
  check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
  MPI_Comm_free_keyval(&key);
  process_resources = resources.release();
  finalize_hook = on_finalize;
  // The hook must survive a dlclose. This also covers a plugin that contains the static library.
  if (Dl_info own_object{}; dladdr(static_cast<void*>(&finalize_hook), &own_object) != 0) {
    dlopen(own_object.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

MpiResources* find_resources(MPI_Comm parent) {
  if (process_resources == nullptr) return nullptr;
  for (MpiResources& resources : *process_resources) {
    int relation = MPI_UNEQUAL;
    if (resources.messages) MPI_Comm_compare(parent, resources.messages.get(), &relation);
    if (relation == MPI_CONGRUENT) return &resources;
  }
  return nullptr;
}

/// Returns whether all processes of `comm` arrived before `deadline`.
bool run_barrier_until(MPI_Comm comm, std::chrono::steady_clock::time_point deadline) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(comm, &request), "MPI_Ibarrier");
  while (!test_request(request)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

const MpiResources& MpiSession::initialize_mpi(int* argc, char*** argv, bool threads_requested,
                                               const Settings& settings, void (*on_finalize)(), MPI_Comm parent) {
  int flag = 0;
  MPI_Finalized(&flag);
  if (flag != 0) {
    fail(DART_ERR_OTHER,
         "MPI is finalized and cannot start again; to repeat dart_init, call MPI_Init and MPI_Finalize yourself");
  }
  MPI_Initialized(&flag);
  if (flag == 0) {
    set_open_mpi_defaults();
    // After 64 unexpected messages, libfabric's tcp provider stops reading the connection, and a later barrier hangs.
    setenv("FI_TCP_MAX_SAVED", "1000000000", 0);
  }
  const StartupWatchdog watchdog(settings.hang_warn_seconds);
  if (flag == 0) {
    int provided = 0;
    check_mpi(MPI_Init_thread(argc, argv, choose_thread_level(threads_requested, settings), &provided),
              "MPI_Init_thread");
    started_mpi = true;
  }
  if (process_resources == nullptr) {
    check_launcher();
    register_finalize_hook(on_finalize);
  }
  MpiResources* resources = find_resources(parent);
  if (resources == nullptr) {
    resources = &process_resources->emplace_back();
    resources->open(parent);
  } else if (resources->idle_request == MPI_REQUEST_NULL) {
    fail(DART_ERR_OTHER, "an earlier dart_init failed while it created its MPI objects");
  } else {
    run_barrier_until(resources->comm.get(), std::chrono::steady_clock::time_point::max());
  }
  set_mpi_workarounds(resources->workarounds);
  // On one node, only registered memory needs the window.
  if (resources->window_error != nullptr && get_comm_size(resources->node.get()) != get_comm_size(parent)) {
    fail(DART_ERR_OTHER, "{}", resources->window_error);
  }
  return *resources;
}

bool MpiSession::has_startup_failed_everywhere(MPI_Comm parent) noexcept {
  try {
    if (!is_mpi_running() || get_comm_size(parent) == 1) return true;
    // No other collective uses this communicator.
    const MpiResources* resources = find_resources(parent);
    return resources != nullptr &&
           run_barrier_until(resources->messages.get(), std::chrono::steady_clock::now() + kStartupFailureTimeout);
  } catch (const std::exception&) {
    return false;
  }
}

void MpiSession::finalize_mpi() {
  if (std::exchange(started_mpi, false)) check_mpi(MPI_Finalize(), "MPI_Finalize");
}

}  // namespace fletch
