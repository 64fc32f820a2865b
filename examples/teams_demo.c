/* Splits the job into two teams. Each allocates memory, passes data around a ring, verifies it and times its calls. */
#define _POSIX_C_SOURCE 199309L /* for clock_gettime */

#include <dash/dart/if/dartx.h>
#include <stdio.h>
#include <time.h>

enum { kTeams = 2, kWords = 1024, kRounds = 1000 };

static void check_result(dart_ret_t code) {
  if (code != DART_OK) {
    fprintf(stderr, "teams_demo: %s\n", dartx_last_error());
    dart_abort(EXIT_FAILURE);
  }
}

static double get_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Prints the slowest unit's time for one of the kRounds rounds since `start`. */
static void report_time(const char* label, double start) {
  const double elapsed = (get_seconds() - start) / kRounds;
  double max_elapsed = 0;
  dart_global_unit_t me;
  check_result(dart_myid(&me));
  check_result(dart_allreduce(&elapsed, &max_elapsed, 1, DART_TYPE_DOUBLE, DART_OP_MAX, DART_TEAM_ALL));
  if (me.id == 0) {
    printf("  %-34s %10.3f us\n", label, 1e6 * max_elapsed);
  }
  check_result(dart_barrier(DART_TEAM_ALL));
}

/* The caller's half of the job, made with the standard group calls. */
static dart_team_t create_half_team(dart_global_unit_t me) {
  dart_group_t all = DART_GROUP_NULL;
  dart_group_t halves[kTeams];
  size_t count = 0;
  int32_t in_first = 0;
  dart_team_t team = DART_TEAM_NULL;
  check_result(dart_team_get_group(DART_TEAM_ALL, &all));
  check_result(dart_group_split(all, kTeams, &count, halves));
  check_result(dart_group_ismember(halves[0], me, &in_first));
  check_result(dart_team_create(DART_TEAM_ALL, halves[in_first ? 0 : 1], &team));
  check_result(dart_group_destroy(&halves[0]));
  check_result(dart_group_destroy(&halves[1]));
  check_result(dart_group_destroy(&all));
  return team;
}

static dart_gptr_t make_unit_gptr(dart_gptr_t gptr, int rank) {
  check_result(dart_gptr_setunit(&gptr, DART_TEAM_UNIT_ID(rank)));
  return gptr;
}

static long* get_local_address(dart_gptr_t gptr, int rank) {
  void* address = NULL;
  check_result(dart_gptr_getaddr(make_unit_gptr(gptr, rank), &address));
  return address;
}

/* Each member writes to the next one's memory. Returns the number of wrong words that the caller received. */
static long run_ring_exchange(dart_team_t team, int rank, int size) {
  dart_gptr_t recv_buffer;
  long words[kWords];
  check_result(dart_team_memalloc_aligned(team, kWords, DART_TYPE_LONG, &recv_buffer));
  for (int i = 0; i < kWords; ++i) {
    words[i] = (long)rank * kWords + i;
  }

  const double start = get_seconds();
  for (int round = 0; round < kRounds; ++round) {
    words[0] = round;
    check_result(dart_put_blocking(make_unit_gptr(recv_buffer, (rank + 1) % size), words, kWords, DART_TYPE_LONG,
                                   DART_TYPE_LONG));
  }
  report_time("put 8 KiB to the next member", start);

  const long* received = get_local_address(recv_buffer, rank);
  const long sender = (rank + size - 1) % size;
  long error_count = received[0] != kRounds - 1;
  for (int i = 1; i < kWords; ++i) {
    error_count += received[i] != sender * kWords + i;
  }
  check_result(dart_team_memfree(recv_buffer));
  return error_count;
}

/* All members increment one counter. Returns 1 unless the fetched values have the sum of distinct tickets. */
static long run_shared_counter(dart_team_t team, int size) {
  const long one = 1;
  dart_gptr_t counter;
  long sum = 0;
  check_result(dart_team_memalloc_aligned(team, 1, DART_TYPE_LONG, &counter));

  double start = get_seconds();
  for (int round = 0; round < kRounds; ++round) {
    long ticket = 0;
    check_result(dart_fetch_and_op(counter, &one, &ticket, DART_TYPE_LONG, DART_OP_SUM));
    check_result(dart_flush(counter));
    sum += ticket;
  }
  report_time("fetch-and-add on a shared counter", start);

  long total = 0;
  start = get_seconds();
  for (int round = 0; round < kRounds; ++round) {
    check_result(dart_allreduce(&sum, &total, 1, DART_TYPE_LONG, DART_OP_SUM, team));
  }
  report_time("allreduce within each team", start);

  check_result(dart_team_memfree(counter));
  const long tickets = (long)size * kRounds;
  return total != tickets * (tickets - 1) / 2;
}

int main(int argc, char** argv) {
  dart_global_unit_t me;
  size_t units = 0;
  check_result(dart_init(&argc, &argv));
  check_result(dart_myid(&me));
  check_result(dart_size(&units));
  if (me.id == 0) {
    printf("Fletch %s on %zu units, in teams of %zu and %zu\n", dartx_version(), units, (units + 1) / 2, units / 2);
  }

  dart_team_t team = create_half_team(me);
  const double start = get_seconds();
  for (int round = 0; round < kRounds; ++round) {
    check_result(dart_team_destroy(&team));
    team = create_half_team(me);
  }
  report_time("split the job into teams", start);

  dart_team_unit_t rank;
  size_t size = 0;
  check_result(dart_team_myid(team, &rank));
  check_result(dart_team_size(team, &size));
  long error_count = run_ring_exchange(team, rank.id, (int)size);
  error_count += run_shared_counter(team, (int)size);
  check_result(dart_team_destroy(&team));

  long total_error_count = 0;
  check_result(dart_allreduce(&error_count, &total_error_count, 1, DART_TYPE_LONG, DART_OP_SUM, DART_TEAM_ALL));
  if (me.id == 0) {
    puts(total_error_count == 0 ? "All results verified." : "WRONG RESULTS");
  }
  check_result(dart_exit());
  return total_error_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
