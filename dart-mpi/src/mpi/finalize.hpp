#pragma once

namespace fletch {

/// Runs `callback` before the next MPI_Finalize starts, whichever loaded object calls that. MPICH disables its locks
/// before it runs any callback of its own, and aborts if another thread is inside MPI then.
void intercept_finalize(void (*callback)());
void stop_intercepting_finalize();

/// Call inside MPI_Finalize, for MpiWorkarounds::finalize_can_hang. A thread then polls MPICH's UCX workers from the
/// time that MPICH closes its endpoints until it destroys the workers.
void poll_ucx_during_finalize();

}  // namespace fletch
