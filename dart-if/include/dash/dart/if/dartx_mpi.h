/* Conversions between teams and MPI communicators. The only header of Fletch that includes mpi.h. */
#ifndef DARTX_MPI_H
#define DARTX_MPI_H

#include <dash/dart/if/dartx.h>
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * dart_init for the processes of the intracommunicator `comm` alone, after MPI_Init. They form DART_TEAM_ALL, in that
 * order, and the other processes need not call Fletch. Threads may call the runtime if MPI has MPI_THREAD_MULTIPLE.
 */
dart_ret_t dartx_init_comm(MPI_Comm comm) DART_NOTHROW;

/** Collective over `comm`, an intracommunicator within DART_TEAM_ALL. The new team has its order. */
dart_ret_t dartx_team_from_comm(MPI_Comm comm, dart_team_t* team) DART_NOTHROW;

/** Collective over `team`. A new communicator in team order, which the caller frees with MPI_Comm_free. */
dart_ret_t dartx_team_to_comm(dart_team_t team, MPI_Comm* comm) DART_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
