/* ARMCI's messages and collectives. Calls without a group act on the world, and every rank is a world rank. */
#include "armci.h"

#ifndef DART_ARMCI_MESSAGE_H
#define DART_ARMCI_MESSAGE_H

#ifdef __cplusplus
extern "C" {
#endif

/** All members, those in the caller's domain, or the first in each domain. A caller outside the scope returns at once.
 */
enum armci_scope_e { SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS };
enum armci_type_e { ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE };

/* Local, and usable before ARMCI_Init. */

int armci_msg_me(void);
int armci_msg_nproc(void);
void armci_msg_abort(int code);
/** Seconds since some fixed time. */
double armci_timer(void);

/* Messages. `received`, unless NULL, gets the length in bytes. */

void armci_msg_snd(int tag, void* buffer, int bytes, int to);
void armci_msg_rcv(int tag, void* buffer, int capacity, int* received, int from);
/** Returns the sender. */
int armci_msg_rcvany(int tag, void* buffer, int capacity, int* received);

/** Local. The caller's parent and children in a binary tree over the scope, or -1 where it has none. */
void armci_msg_bintree(int scope, int* root, int* up, int* left, int* right);

/* Barriers. These complete no transfer. */

void armci_msg_barrier(void);
void armci_msg_group_barrier(ARMCI_Group* group);

void armci_msg_bcast(void* buffer, int bytes, int root);
void armci_msg_brdcst(void* buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void* buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void* buffer, int bytes, int root, ARMCI_Group* group);

/*
 * Reductions in place, with the result on every caller. `op` is "+", "*", "min", "max", "absmin" or "absmax", and for
 * integers also "&&" or "land", "||" or "lor", "&" or "band", and "|", "bor" or "or".
 */

void armci_msg_igop(int* values, int count, char* op);
void armci_msg_lgop(long* values, int count, char* op);
void armci_msg_llgop(long long* values, int count, char* op);
void armci_msg_fgop(float* values, int count, char* op);
void armci_msg_dgop(double* values, int count, char* op);
void armci_msg_gop_scope(int scope, void* values, int count, char* op, int type);
void armci_msg_reduce(void* values, int count, char* op, int type);
void armci_msg_reduce_scope(int scope, void* values, int count, char* op, int type);

void armci_msg_group_igop(int* values, int count, char* op, ARMCI_Group* group);
void armci_msg_group_lgop(long* values, int count, char* op, ARMCI_Group* group);
void armci_msg_group_llgop(long long* values, int count, char* op, ARMCI_Group* group);
void armci_msg_group_fgop(float* values, int count, char* op, ARMCI_Group* group);
void armci_msg_group_dgop(double* values, int count, char* op, ARMCI_Group* group);
void armci_msg_group_gop_scope(int scope, void* values, int count, char* op, int type, ARMCI_Group* group);

/** Every caller gets the contributed record that starts with the "min" or "max" value of `type`; ties go by rank. */
void armci_msg_sel(void* record, int bytes, char* op, int type, int contribute);
void armci_msg_sel_scope(int scope, void* record, int bytes, char* op, int type, int contribute);

#ifdef __cplusplus
}
#endif

#endif
