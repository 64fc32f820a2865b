/* Each unit writes its id to the next unit. Uses both libraries and MPI itself. */
#include <dash/dart/if/dartx.h>
#include <mpi.h>
#include <stdio.h>

static void check(dart_ret_t code) {
  if (code == DART_OK) return;
  fprintf(stderr, "%s\n", dartx_strerror(code));
  exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  dart_global_unit_t me;
  dart_gptr_t slot;
  int size = 0;
  int received = -1;

  check(dart_init(&argc, &argv));
  check(dart_myid(&me));
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  check(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_INT, &slot));
  slot.unitid = (me.id + 1) % size;
  check(dart_put_blocking(slot, &me.id, 1, DART_TYPE_INT, DART_TYPE_INT));
  check(dart_barrier(DART_TEAM_ALL));
  slot.unitid = me.id;
  check(dart_get_blocking(&received, slot, 1, DART_TYPE_INT, DART_TYPE_INT));
  if (me.id == 0) printf("unit 0 of %d received %d\n", size, received);
  check(dart_exit());
  return EXIT_SUCCESS;
}
