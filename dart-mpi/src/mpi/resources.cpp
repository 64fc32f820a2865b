#include "dart-mpi/src/mpi/resources.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/open_mpi.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

/// Ascending in how much they tell the user.
enum WindowStatus : std::uint8_t { kWindowUsable, kWindowHasBrokenRegions, kWindowIsSeparate, kWindowNotCreated };

bool is_open_mpi() { return get_library_version().vendor == LibraryVersion::Vendor::kOpenMpi; }

int allreduce_int(int value, MPI_Op op, MPI_Comm comm) {
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, comm), "MPI_Allreduce");
  return value;
}

WindowStatus check_window(MPI_Win window) {
  // Before version 5, attaching corrupts the region table, which origins also read without a lock.
  if (get_osc_component(window) == "ucx" && get_library_version().major_version < 5) return kWindowHasBrokenRegions;
  int* model = nullptr;
  int is_found = 0;
  MPI_Win_get_attr(window, MPI_WIN_MODEL, static_cast<void*>(&model), &is_found);
  return is_found != 0 && *model == MPI_WIN_SEPARATE ? kWindowIsSeparate : kWindowUsable;
}

/// Collective. Sets `window` only if it is usable on all units.
WindowStatus try_create_dynamic_window(MPI_Comm comm, Win& window) {
  MPI_Win created = MPI_WIN_NULL;
  const bool is_created = MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &created) == MPI_SUCCESS;
  const auto status =
      static_cast<WindowStatus>(allreduce_int(is_created ? check_window(created) : kWindowNotCreated, MPI_MAX, comm));
  if (status == kWindowNotCreated) return status;  // Freeing is collective, so the other units' windows leak.
  MPI_Win_set_errhandler(created, MPI_ERRORS_RETURN);
  if (Win owner(created); status == kWindowUsable) window = std::move(owner);
  return status;
}

void create_dynamic_window(MpiResources& resources) {
  WindowStatus status = try_create_dynamic_window(resources.comm.get(), resources.window);
  if (status == kWindowHasBrokenRegions) {
    // Static windows, the program's too, keep `osc ucx`.
    unsigned* priority = find_osc_ucx_priority();
    const unsigned original_priority = priority != nullptr ? std::exchange(*priority, 0) : 0;
    status = try_create_dynamic_window(resources.comm.get(), resources.window);
    if (priority != nullptr) *priority = original_priority;
  }
  if (status == kWindowIsSeparate) {
    resources.window_error =
        "MPI's window has the memory model MPI_WIN_SEPARATE, but loads and stores on global memory need "
        "MPI_WIN_UNIFIED";
  } else if (status == kWindowHasBrokenRegions) {
    resources.window_error =
        "dynamic windows of osc ucx are faulty before Open MPI 5, and no other component is available: use "
        "--mca osc ucx,pt2pt without MPI_THREAD_MULTIPLE, or Open MPI 5";
  } else if (status == kWindowNotCreated) {
    resources.window_error =
        is_open_mpi() ? "MPI_Win_create_dynamic failed. Open MPI needs a one-sided component that reaches all units: "
                        "use --mca osc sm,rdma,ucx (Open MPI 5), or --mca osc sm,pt2pt (Open MPI 4), which does not "
                        "work with MPI_THREAD_MULTIPLE"
                      : "MPI_Win_create_dynamic failed";
  }
}

/// Not part of the dynamic window, where each operation costs a further round trip.
Win create_word_locks(MPI_Comm comm) {
  constexpr int kBytes = 64;
  void* lock = nullptr;
  MPI_Win locks = MPI_WIN_NULL;
  check_mpi(MPI_Win_allocate(kBytes, 1, MPI_INFO_NULL, comm, &lock, &locks), "MPI_Win_allocate");
  MPI_Win_set_errhandler(locks, MPI_ERRORS_RETURN);
  std::memset(lock, 0, kBytes);
  check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, locks), "MPI_Win_lock_all");
  check_mpi(MPI_Barrier(comm), "MPI_Barrier");
  return Win(locks);
}

void assign_tag_spaces(MpiResources& resources) {
  int* upper_bound = nullptr;
  int is_found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&upper_bound), &is_found);
  resources.max_tag = allreduce_int(is_found != 0 ? *upper_bound : kTagsPerSpace - 1, MPI_MIN, resources.comm.get());
  const int spaces_per_comm = std::max(static_cast<int>((resources.max_tag + std::int64_t{1}) / kTagsPerSpace), 1);
  resources.tag_spaces_per_comm = spaces_per_comm;
  for (int space = spaces_per_comm; space < std::to_underlying(TagSpace::kCount); space += spaces_per_comm) {
    check_mpi(MPI_Comm_dup(resources.comm.get(), resources.extra_tag_comms.emplace_back().out()), "MPI_Comm_dup");
  }
}

}  // namespace

void MpiResources::open(MPI_Comm parent) {
  check_mpi(MPI_Comm_dup(parent, comm.out()), "MPI_Comm_dup");
  MPI_Comm_set_errhandler(comm.get(), MPI_ERRORS_RETURN);
  check_mpi(MPI_Comm_dup(comm.get(), messages.out()), "MPI_Comm_dup");
  check_mpi(MPI_Comm_split_type(comm.get(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node.out()), "MPI_Comm_split_type");
  assign_tag_spaces(*this);
  if (get_comm_size(comm.get()) > 1) {
    create_dynamic_window(*this);
    agree_on_mpi_workarounds(comm.get(), window.get());
    workarounds = get_mpi_workarounds();
    if (workarounds.has_broken_integer_atomics) word_locks = create_word_locks(comm.get());
  }
  check_mpi(MPI_Irecv(nullptr, 0, MPI_BYTE, get_comm_rank(node.get()), 0, node.get(), &idle_request), "MPI_Irecv");
}

void MpiResources::close() {
  if (idle_request != MPI_REQUEST_NULL) {
    MPI_Send(nullptr, 0, MPI_BYTE, get_comm_rank(node.get()), 0, node.get());
    MPI_Wait(&idle_request, MPI_STATUS_IGNORE);
  }
  if (word_locks) MPI_Win_unlock_all(word_locks.get());
  word_locks = {};
  window = {};
}

void check_launcher() {
  if (get_comm_size(MPI_COMM_WORLD) != 1) return;
  // Slurm's comes last: under mpirun it counts nodes.
  for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    if (value == nullptr) continue;
    if (std::strtol(value, nullptr, 10) <= 1) return;
    fail(DART_ERR_OTHER,
         "the launcher started {} processes ({}={}), but MPI sees a job of 1: the launcher does not match this MPI. "
         "Use {}. To run independent copies on purpose, unset {}",
         value, name, value,
         is_open_mpi() ? "Open MPI's mpirun, or srun --mpi=pmix"
                       : "MPICH's own launcher (mpirun.mpich on Debian), or srun --mpi=pmi2",
         name);
  }
}

}  // namespace fletch
