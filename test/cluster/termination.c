/*
 * Terminates a job in the mode that argv[1] selects.
 *
 *   termination exit       dart_exit finalizes MPI
 *   termination finalize   MPI_Finalize, with no dart_exit
 *   termination late       the program owns MPI, and unit 1 calls MPI_Finalize 300 ms late
 *   termination cleanup    the program owns MPI, and another library communicates inside MPI_Finalize
 *   termination kill UNIT  that unit raises SIGKILL while the others wait in a barrier
 */
#include <dash/dart/if/dart.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void check(dart_ret_t code) {
  if (code != DART_OK) dart_abort(EXIT_FAILURE);
}

/* A message without a reply makes MPICH 4.0 hang in MPI_Finalize over TCP. */
static void send_one_way(int me, int from, int to) {
  int word = 0;
  if (me == from) MPI_Send(&word, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
  if (me == to) MPI_Recv(&word, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Unit 1 then closes its endpoints long after its peers have closed theirs. */
static int run_library_cleanup(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  send_one_way(rank, 1, size - 1);
  if (rank == 1) usleep(300000);
  return MPI_SUCCESS;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "exit";
  const bool is_late = strcmp(mode, "late") == 0;
  const bool has_cleanup = strcmp(mode, "cleanup") == 0;
  if (is_late || has_cleanup) MPI_Init(&argc, &argv);
  if (has_cleanup) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, run_library_cleanup, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  }

  dart_global_unit_t me;
  size_t size = 0;
  dart_gptr_t slot;
  check(dart_init(&argc, &argv));
  check(dart_myid(&me));
  check(dart_size(&size));
  check(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_INT, &slot));
  slot.unitid = (me.id + 1) % (int)size;
  check(dart_put_blocking(slot, &me.id, 1, DART_TYPE_INT, DART_TYPE_INT));
  check(dart_barrier(DART_TEAM_ALL));

  if (strcmp(mode, "kill") == 0 && argc > 2) {
    if (me.id == strtol(argv[2], NULL, 10)) {
      puts("raising SIGKILL");
      fflush(stdout);
      raise(SIGKILL);
    }
    check(dart_barrier(DART_TEAM_ALL));
  }

  send_one_way(me.id, 1, (int)size - 1);
  if (strcmp(mode, "finalize") == 0) return MPI_Finalize();
  check(dart_exit());
  if (!is_late && !has_cleanup) return EXIT_SUCCESS;
  if (is_late && me.id == 1) usleep(300000);
  return MPI_Finalize();
}
