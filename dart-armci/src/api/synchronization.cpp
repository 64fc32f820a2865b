#include <armcix.h>

#include <utility>

#include "dart-armci/src/api/boundary.hpp"

using namespace fletch::armci;

FLETCH_PROFILED(ARMCI_WaitProc, PARMCI_WaitProc);
FLETCH_PROFILED(ARMCI_WaitAll, PARMCI_WaitAll);
FLETCH_PROFILED(ARMCI_Fence, PARMCI_Fence);
FLETCH_PROFILED(ARMCI_AllFence, PARMCI_AllFence);
FLETCH_PROFILED(ARMCI_Barrier, PARMCI_Barrier);
FLETCH_PROFILED(ARMCI_Rmw, PARMCI_Rmw);
FLETCH_PROFILED(ARMCI_Create_mutexes, PARMCI_Create_mutexes);
FLETCH_PROFILED(ARMCI_Destroy_mutexes, PARMCI_Destroy_mutexes);
FLETCH_PROFILED(ARMCI_Lock, PARMCI_Lock);
FLETCH_PROFILED(ARMCI_Unlock, PARMCI_Unlock);

int ARMCI_WaitProc(int proc) {
  return run_with_context(__func__, [&](Context& context) {
    context.world->require_rank(proc);
    context.pending_transfers.wait(proc);
  });
}

int ARMCI_WaitAll(void) {
  return run_with_context(__func__,
                          [](Context& context) { context.pending_transfers.wait(PendingTransfers::kAllProcs); });
}

void ARMCI_Fence(int proc) {
  run_with_context(__func__, [&](Context& context) {
    context.world->require_rank(proc);
    context.pending_transfers.fence(proc);
  });
}

void ARMCI_AllFence(void) {
  run_with_context(__func__, [](Context& context) { context.pending_transfers.fence(PendingTransfers::kAllProcs); });
}

void ARMCI_Barrier(void) {
  run_with_context(__func__, [](Context& context) { context.synchronize(); });
}

int ARMCI_Rmw(int op, void* local, void* remote, int value, int proc) {
  return run_with_context(
      __func__, [&](Context& context) { context.transfers.read_modify_write(op, local, remote, value, proc); });
}

int ARMCI_Create_mutexes(int count) {
  return run_with_context(__func__, [&](Context& context) {
    if (context.standard_mutexes != nullptr) fail("the mutexes already exist; call ARMCI_Destroy_mutexes first");
    context.standard_mutexes = context.mutex_sets.create(context.world, count);
  });
}

int ARMCI_Destroy_mutexes(void) {
  return run_with_context(
      __func__, [](Context& context) { context.mutex_sets.destroy(std::exchange(context.standard_mutexes, nullptr)); });
}

void ARMCI_Lock(int mutex, int proc) {
  run_with_context(__func__,
                   [&](Context& context) { context.mutex_sets.at(context.standard_mutexes).lock(mutex, proc); });
}

void ARMCI_Unlock(int mutex, int proc) {
  run_with_context(__func__,
                   [&](Context& context) { context.mutex_sets.at(context.standard_mutexes).unlock(mutex, proc); });
}

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group* group) {
  return run_with_context(__func__, [&](Context& context) {
    return reinterpret_cast<armcix_mutex_hdl_t>(context.mutex_sets.create(context.groups.at(group).team(), count));
  });
}

int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set) {
  return run_with_context(__func__, [&](Context& context) { context.mutex_sets.destroy(set); });
}

void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc) {
  run_with_context(__func__, [&](Context& context) { context.mutex_sets.at(set).lock(mutex, proc); });
}

int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc) {
  return run_with_context(__func__,
                          [&](Context& context) { return context.mutex_sets.at(set).try_lock(mutex, proc) ? 0 : 1; });
}

void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc) {
  run_with_context(__func__, [&](Context& context) { context.mutex_sets.at(set).unlock(mutex, proc); });
}
