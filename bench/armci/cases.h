/* A Global Arrays benchmark. It is C so that it can be linked twice into one program, once for each ARMCI. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Every function is collective. */
typedef struct {
  const char* name;
  /** The maximum ratio to ARMCI-MPI's time on one node, or 0 for no target. */
  double target;
  /** Rows and columns of the transferred patch. */
  int patch_size;
  /** The number of unused arrays that exist during the case. */
  int extra_array_count;
  void (*run)(size_t count);
  bool (*check)(size_t count);
} GaCase;

typedef struct {
  void (*start)(void);
  void (*stop)(void);
  /** Called before and after each case. */
  void (*open)(int patch_size, int extra_array_count);
  void (*close)(void);
  /** Before each batch: gives the arrays new contents. */
  void (*refill)(void);
  /** Terminated by an entry whose name is NULL. */
  const GaCase* cases;
  /** `count` tasks for each process, scheduled through a shared counter. Each calls `compute` once. */
  void (*run_tasks)(size_t count, void (*compute)(size_t task));
  bool (*check_tasks)(size_t count);
} GaProgram;

extern const GaProgram ga_program;
/** The copy that is bound to ARMCI-MPI. */
extern const GaProgram ga_program_on_armci_mpi;

#ifdef __cplusplus
}
#endif
