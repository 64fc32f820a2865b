// A user's program for memory checkers and core dumps. Usage: target MODE

#include <dash/dart/if/dartx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kPartBytes = 4096, kBlockBytes = 96, kLargeBytes = 200 << 20 };

static void check_status(dart_ret_t status) {
  if (status != DART_OK) exit(2);
}

static char* get_own_part(dart_gptr_t pointer) {
  dart_global_unit_t unit;
  void* address = NULL;
  check_status(dart_myid(&unit));
  pointer.unitid = unit.id;
  check_status(dart_gptr_getaddr(pointer, &address));
  return address;
}

static void write_past_end(volatile char* data, size_t size) { data[size] = 1; }

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const char* mode = argv[1];
  check_status(dart_init(&argc, &argv));
  dart_gptr_t large;
  dart_gptr_t part;
  dart_gptr_t block;
  check_status(dart_team_memalloc_aligned(DART_TEAM_ALL, kLargeBytes, DART_TYPE_BYTE, &large));
  check_status(dart_team_memfree(large));
  check_status(dart_team_memalloc_aligned(DART_TEAM_ALL, kPartBytes, DART_TYPE_BYTE, &part));
  // The second block reuses the first, with a redzone that starts later.
  check_status(dart_memalloc(kBlockBytes - 8, DART_TYPE_BYTE, &block));
  check_status(dart_memfree(block));
  check_status(dart_memalloc(kBlockBytes, DART_TYPE_BYTE, &block));
  memset(get_own_part(block), 1, kBlockBytes);

  const long one = 1;
  char copy[kPartBytes];
  check_status(dart_accumulate(part, &one, 1, DART_TYPE_LONG, DART_OP_SUM));
  check_status(dart_flush(part));
  check_status(dart_barrier(DART_TEAM_ALL));
  check_status(dart_get_blocking(copy, part, kPartBytes, DART_TYPE_BYTE, DART_TYPE_BYTE));
  check_status(dart_barrier(DART_TEAM_ALL));
  if (copy[0] == 0 || copy[kPartBytes - 1] != 0) return 3;

  if (strcmp(mode, "overflow_part") == 0) write_past_end(get_own_part(part), kPartBytes);
  if (strcmp(mode, "overflow_block") == 0) write_past_end(get_own_part(block), kBlockBytes);
  if (strcmp(mode, "abort") == 0) {
    snprintf(get_own_part(part), kPartBytes, "part:%d", kPartBytes);
    snprintf(get_own_part(block), kBlockBytes, "block:%d", kBlockBytes);
    abort();
  }
  if (strcmp(mode, "skip_exit") != 0) check_status(dart_exit());
  return 0;
}
