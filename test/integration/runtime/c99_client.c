#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx.h>

#if defined(MPI_VERSION) || defined(EOF)
#error "The headers must include neither mpi.h nor stdio.h"
#endif

/* Strict C hides HOST_NAME_MAX, which must not change the structs. */
typedef char hwinfo_has_expected_size[sizeof(dart_hwinfo_t) == 276 ? 1 : -1];
typedef char gptr_has_expected_size[sizeof(dart_gptr_t) == 16 ? 1 : -1];

/* Passes `value` to the next unit and returns what the previous one passed, or -1. */
int ring_shift_in_c99(int value) {
  dart_global_unit_t me = DART_UNDEFINED_GLOBAL_UNIT_ID;
  dart_gptr_t cells = DART_GPTR_NULL;
  size_t size = 0;
  int received = -1;
  if (dart_myid(&me) || dart_size(&size) || dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_INT, &cells) ||
      DART_GPTR_ISNULL(cells) || dart_gptr_setunit(&cells, DART_TEAM_UNIT_ID((me.id + 1) % (int)size)) ||
      dart_put_blocking(cells, &value, 1, DART_TYPE_INT, DART_TYPE_INT) || dart_barrier(DART_TEAM_ALL) ||
      dart_gptr_setunit(&cells, DART_TEAM_UNIT_ID(me.id)) ||
      dart_get_blocking(&received, cells, 1, DART_TYPE_INT, DART_TYPE_INT) || dart_team_memfree(cells)) {
    return -1;
  }
  return received;
}
