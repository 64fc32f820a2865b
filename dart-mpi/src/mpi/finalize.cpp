#include "dart-mpi/src/mpi/finalize.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "dart-base/src/os/import_redirection.hpp"
#include "dart-base/src/os/scoped_signal_mask.hpp"

namespace fletch {
namespace {

struct FinalizeInterception {
  template <int (*kFinalize)()>
  static int run_callback_and_finalize();

  static int call_profiled_finalize() { return MPI_Finalize(); }
  static int call_internal_finalize() { return PMPI_Finalize(); }

  void (*callback)();
  ImportRedirection profiled{"MPI_Finalize",
                             reinterpret_cast<void*>(&run_callback_and_finalize<call_profiled_finalize>)};
  // Fortran's bindings and profiling tools call this one.
  ImportRedirection internal{"PMPI_Finalize",
                             reinterpret_cast<void*>(&run_callback_and_finalize<call_internal_finalize>)};
};

// Plain pointers, because MPI_Finalize may be called from a static destructor.
FinalizeInterception* finalize_interception = nullptr;

template <int (*kFinalize)()>
int FinalizeInterception::run_callback_and_finalize() {
  if (finalize_interception != nullptr) finalize_interception->callback();
  stop_intercepting_finalize();
  return kFinalize();
}

/// MPICH's sequence is: ucp_disconnect_nb for each endpoint, ucp_worker_progress until those are flushed,
/// ucp_request_release, the launcher's barrier, ucp_worker_destroy. In that barrier it acknowledges no peer's flush.
class UcxFinalizePoller {
 public:
  UcxFinalizePoller(void* ucp_library, const char* mpi_path) {
    const auto redirect = [&]<typename Function>(const char* name, Function*& original, Function* replacement) {
      original = reinterpret_cast<Function*>(dlsym(ucp_library, name));
      redirections_.emplace_back(name, reinterpret_cast<void*>(replacement), mpi_path);
    };
    redirect("ucp_disconnect_nb", disconnect_, disconnect_endpoint);
    redirect("ucp_worker_progress", progress_, poll_worker);
    redirect("ucp_request_release", release_, release_request);
    redirect("ucp_worker_destroy", destroy_, destroy_worker);
  }

  static inline UcxFinalizePoller* instance = nullptr;

 private:
  static void* disconnect_endpoint(void* endpoint) {
    instance->is_disconnecting_ = true;
    return instance->disconnect_(endpoint);
  }

  static unsigned poll_worker(void* worker) {
    const std::scoped_lock guard(instance->mutex_);
    if (instance->is_disconnecting_) instance->add_worker(worker);
    return instance->progress_(worker);
  }

  static void release_request(void* request) {
    const std::scoped_lock guard(instance->mutex_);
    instance->release_(request);
  }

  static void destroy_worker(void* worker) {
    const auto destroy = instance->destroy_;
    instance->thread_ = {};
    delete std::exchange(instance, nullptr);
    destroy(worker);
  }

  void add_worker(void* worker) noexcept {
    const auto entry = std::ranges::find_if(workers_, [&](void* known) { return known == worker || known == nullptr; });
    if (entry != workers_.end()) *entry = worker;
    if (thread_.joinable()) return;
    try {
      const ScopedSignalMask blocked;
      thread_ = std::jthread([this](const std::stop_token& stop) { poll_until_stopped(stop); });
    } catch (const std::exception&) {
      return;  // The next poll tries again.
    }
  }

  void poll_until_stopped(const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      const std::scoped_lock guard(mutex_);
      for (void* worker : workers_) {
        while (worker != nullptr && progress_(worker) != 0) {
        }
      }
    }
  }

  void* (*disconnect_)(void*) = nullptr;
  unsigned (*progress_)(void*) = nullptr;
  void (*release_)(void*) = nullptr;
  void (*destroy_)(void*) = nullptr;
  std::list<ImportRedirection> redirections_;
  bool is_disconnecting_ = false;
  std::recursive_mutex mutex_;  // MPICH's handlers release requests inside ucp_worker_progress.
  std::array<void*, 64> workers_{};
  std::jthread thread_;
};

}  // namespace

void intercept_finalize(void (*callback)()) {
  stop_intercepting_finalize();
  finalize_interception = new FinalizeInterception{callback};
}

void stop_intercepting_finalize() { delete std::exchange(finalize_interception, nullptr); }

void poll_ucx_during_finalize() {
  void* ucp_library = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
  Dl_info mpi_library{};
  if (ucp_library == nullptr || dladdr(reinterpret_cast<void*>(&PMPI_Get_library_version), &mpi_library) == 0) return;
  UcxFinalizePoller::instance = new UcxFinalizePoller(ucp_library, mpi_library.dli_fname);
}

}  // namespace fletch
