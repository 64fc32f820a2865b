/* Prints the hosts of each leaf switch's team, as "n1 n3 | n2 n4", or "no network level". */
#include <dash/dart/if/dart_locality.h>
#include <dash/dart/if/dartx.h>
#include <stdio.h>
#include <stdlib.h>

static void abort_on_error(dart_ret_t code) {
  if (code != DART_OK) dart_abort(1);
}

static void print_teams(const int* leader_of, int units) {
  for (int leader = 0; leader < units; ++leader) {
    for (int unit = 0; unit < units; ++unit) {
      if (leader_of[unit] != leader) continue;
      dart_unit_locality_t* locality = NULL;
      abort_on_error(dart_unit_locality(DART_TEAM_ALL, (dart_team_unit_t){unit}, &locality));
      printf("%s%s", unit == 0 ? "" : unit == leader ? " | " : " ", locality->hwinfo.host);
    }
  }
  printf("\n");
}

int main(int argc, char** argv) {
  abort_on_error(dart_init(&argc, &argv));
  dart_global_unit_t my_id;
  size_t units = 0;
  dart_domain_locality_t* root = NULL;
  abort_on_error(dart_myid(&my_id));
  abort_on_error(dart_size(&units));
  abort_on_error(dart_domain_team_locality(DART_TEAM_ALL, ".", &root));

  int switches = 0;
  dart_domain_locality_t** domains = NULL;
  if (dart_domain_scope_domains(root, DART_LOCALITY_SCOPE_NETWORK, &switches, &domains) != DART_OK || switches == 0) {
    if (my_id.id == 0) printf("no network level\n");
  } else {
    dart_team_t team = DART_TEAM_NULL;
    abort_on_error(dartx_team_split_locality(DART_TEAM_ALL, DART_LOCALITY_SCOPE_NETWORK, &team, NULL));
    int leader = my_id.id;
    int* leader_of = calloc(units, sizeof(int));
    abort_on_error(dart_bcast(&leader, 1, DART_TYPE_INT, (dart_team_unit_t){0}, team));
    abort_on_error(dart_allgather(&leader, leader_of, 1, DART_TYPE_INT, DART_TEAM_ALL));
    if (my_id.id == 0) print_teams(leader_of, (int)units);
    free(leader_of);
    abort_on_error(dart_team_destroy(&team));
  }
  free(domains);
  abort_on_error(dart_exit());
  return 0;
}
