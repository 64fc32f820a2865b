// Behavior that DASH relies on but the DART interface does not specify.
#include <dash/dart/if/dart_locality.h>

#include "test/support/fixtures.hpp"

namespace fletch::test {
namespace {

// DASH's halo tests start their gets, allocate an array, and read the halos without ever waiting.
TEST(DashAssumptions, AnAllocationCompletesEarlierGets) {
  const Array<long> source(1);
  source[0] = my_rank() + 1;
  run_barrier();
  long halo = 0;
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dart_get_handle(&halo, source.at(get_next_rank()), 1, DART_TYPE_LONG, DART_TYPE_LONG, &handle));
  dart_gptr_t other = DART_GPTR_NULL;
  EXPECT_OK(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_LONG, &other));
  EXPECT_EQ(halo, get_next_rank() + 1);
  EXPECT_OK(dart_wait_local(&handle));
  EXPECT_OK(dart_team_memfree(other));
}

// DASH caches the end of the root's child list, so a new group must replace the nodes that it empties.
TEST(DashAssumptions, GroupingRemovesEmptyNodes) {
  REQUIRE(get_node_count() > 1);
  dart_domain_locality_t* team_root = nullptr;
  dart_domain_locality_t* root = nullptr;
  EXPECT_OK(dart_domain_team_locality(DART_TEAM_ALL, ".", &team_root));
  EXPECT_OK(dart_domain_clone(team_root, &root));
  const char* modules[] = {".0.0", ".1.0"};
  char group[DART_LOCALITY_DOMAIN_TAG_MAX_SIZE] = {};
  EXPECT_OK(dart_domain_group(root, 2, modules, group));
  EXPECT_EQ(root->num_domains, get_node_count() - 1);
  EXPECT_STREQ(root->children[root->num_domains - 1]->domain_tag, group);
  EXPECT_EQ(root->num_units, world_size());
  EXPECT_OK(dart_domain_destroy(root));
}

}  // namespace
}  // namespace fletch::test
