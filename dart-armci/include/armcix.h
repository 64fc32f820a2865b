/* The extensions that ARMCI-MPI adds to ARMCI. */
#ifndef DART_ARMCI_ARMCIX_H
#define DART_ARMCI_ARMCIX_H

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Collective over `parent`, as MPI_Comm_split and MPI_Comm_dup are. */
int ARMCIX_Group_split(ARMCI_Group* parent, int color, int key, ARMCI_Group* group);
int ARMCIX_Group_dup(ARMCI_Group* parent, ARMCI_Group* group);

/* Any number of sets of mutexes, each created and destroyed by all members of its group. `proc` is a world rank. */

typedef struct armcix_mutex_hdl_s* armcix_mutex_hdl_t;

armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, ARMCI_Group* group);
int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set);
void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
/** Returns 0 if the caller now holds the mutex. */
int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);

/** Drives progress on operations that other nodes have issued to the caller. */
void ARMCIX_Progress(void);

#ifdef __cplusplus
}
#endif

#endif
