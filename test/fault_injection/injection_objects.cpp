// Collective calls that create or destroy an object. They must succeed on all members or on none.

#include <dash/dart/if/dartx_mpi.h>

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "test/fault_injection/injection_cases.hpp"
#include "test/fault_injection/injector.hpp"
#include "test/fault_injection/program.hpp"

namespace fletch::test {
namespace {

/// Repeats a collective `destroy` that fails.
void destroy_object(const std::function<dart_ret_t()>& destroy) {
  if (!check_uniform_result(INJECT(destroy()))) CHECK(destroy() == DART_OK);
}

/// Each unit writes its successor's part, and checks its own.
void check_segment(dart_team_t team, dart_gptr_t gptr) {
  const long value = (get_unit_id() + 1) % get_unit_count();
  gptr.unitid = static_cast<int>(value);
  CHECK(dart_put_blocking(gptr, &value, 1, DART_TYPE_LONG, DART_TYPE_LONG) == DART_OK);
  CHECK(dart_barrier(team) == DART_OK);
  gptr.unitid = get_unit_id();
  void* address = nullptr;
  CHECK(dart_gptr_getaddr(gptr, &address) == DART_OK && *static_cast<long*>(address) == get_unit_id());
}

void allocate_and_free(dart_team_t team, std::size_t count) {
  dart_gptr_t gptr;
  if (!check_uniform_result(INJECT(dart_team_memalloc_aligned(team, count, DART_TYPE_LONG, &gptr)))) return;
  check_segment(team, gptr);
  destroy_object([&] { return dart_team_memfree(gptr); });
}

void register_and_deregister(dart_team_t team, void* address) {
  dart_gptr_t gptr;
  if (!check_uniform_result(INJECT(dart_team_memregister(team, 1, DART_TYPE_LONG, address, &gptr)))) return;
  check_segment(team, gptr);
  if (INJECT(dart_team_memderegister(gptr)) != DART_OK) CHECK(dart_team_memderegister(gptr) == DART_OK);
}

void register_private_memory(dart_team_t team) {
  static long word = 0;
  word = -1;
  register_and_deregister(team, &word);
}

void register_heap_memory(dart_team_t team) {
  dart_gptr_t gptr;
  void* address = nullptr;
  CHECK(dart_team_memalloc_aligned(team, 1, DART_TYPE_LONG, &gptr) == DART_OK);
  gptr.unitid = get_unit_id();
  CHECK(dart_gptr_getaddr(gptr, &address) == DART_OK);
  register_and_deregister(team, address);
}

/// Frees the blocks in an order that leaves holes.
template <typename Allocate, typename Free>
void allocate_blocks(Allocate allocate, Free release) {
  std::array<dart_gptr_t, 3> blocks{};
  for (dart_gptr_t& block : blocks) {
    if (INJECT(allocate(&block)) != DART_OK) CHECK(allocate(&block) == DART_OK);
  }
  CHECK(!DART_GPTR_EQUAL(blocks[0], blocks[1]) && !DART_GPTR_EQUAL(blocks[1], blocks[2]));
  for (dart_gptr_t& block : blocks) {
    if (INJECT(release(&block)) != DART_OK) CHECK(release(&block) == DART_OK);
  }
}

void use_local_heap(dart_team_t /*team*/) {
  allocate_blocks([](dart_gptr_t* block) { return dart_memalloc(3 << 20, DART_TYPE_BYTE, block); },
                  [](dart_gptr_t* block) { return dart_memfree(*block); });
}

void use_pool(dart_team_t team) {
  dart_allocator_t pool = nullptr;
  if (!check_uniform_result(INJECT(dart_allocator_new(128, team, &pool)))) return;
  allocate_blocks([&](dart_gptr_t* block) { return dart_allocator_alloc(32, DART_TYPE_BYTE, block, pool); },
                  [&](dart_gptr_t* block) { return dart_allocator_free(block, pool); });
  dart_gptr_t whole_pool;
  CHECK(dart_allocator_alloc(128, DART_TYPE_BYTE, &whole_pool, pool) == DART_OK);
  destroy_object([&] { return dart_allocator_destroy(&pool); });
}

void create_lock(dart_team_t team) {
  dart_lock_t lock = DART_LOCK_NULL;
  if (!check_uniform_result(INJECT(dart_team_lock_init(team, &lock)))) return;
  CHECK(dart_lock_acquire(lock) == DART_OK && dart_lock_release(lock) == DART_OK);
  destroy_object([&] { return dart_team_lock_destroy(&lock); });
}

/// `create(parent, group, team)` makes a team of all units, which `group` holds.
InjectionCase make_team_case(const char* name, dart_ret_t (*create)(dart_team_t, dart_group_t, dart_team_t*)) {
  const auto run = [create](dart_team_t team) {
    dart_team_t reversed = DART_TEAM_NULL;  // Its subteams need a table of ranks.
    dart_group_t group = DART_GROUP_NULL;
    CHECK(dartx_team_split(team, 0, -get_unit_id(), &reversed) == DART_OK);
    CHECK(dart_team_get_group(team, &group) == DART_OK);
    dart_team_t created = DART_TEAM_NULL;
    if (check_uniform_result(INJECT(create(reversed, group, &created)))) {
      check_team(created, get_unit_count());
      dart_gptr_t gptr;
      CHECK(dart_team_memalloc_aligned(created, 1, DART_TYPE_LONG, &gptr) == DART_OK);
      CHECK(dart_put(gptr, "", 1, DART_TYPE_BYTE, DART_TYPE_BYTE) == DART_OK);
      destroy_object([&] { return dart_team_destroy(&created); });
    }
    check_team(reversed, get_unit_count());
    CHECK(dart_team_destroy(&reversed) == DART_OK && dart_group_destroy(&group) == DART_OK);
  };
  return {name, run};
}

void create_communicator(dart_team_t team) {
  MPI_Comm comm = MPI_COMM_NULL;
  if (check_uniform_result(INJECT(dartx_team_to_comm(team, &comm)))) MPI_Comm_free(&comm);
}

}  // namespace

std::vector<InjectionCase> make_object_cases() {
  using Team = dart_team_t;
  using Group = dart_group_t;
  return {
      {"allocate", [](Team team) { allocate_and_free(team, 10); }},
      {"allocate_uneven", [](Team team) { allocate_and_free(team, 1 + 100 * get_unit_id()); }},
      {"register", register_private_memory},
      {"register_heap", register_heap_memory},
      {"memalloc", use_local_heap},
      {"pool", use_pool},
      {"lock_init", create_lock},
      make_team_case("team_create", dart_team_create),
      make_team_case("team_clone", [](Team parent, Group, Team* team) { return dart_team_clone(parent, team); }),
      make_team_case("team_split", [](Team parent, Group, Team* team) { return dartx_team_split(parent, 0, 0, team); }),
      make_team_case("team_strided",
                     [](Team parent, Group, Team* team) {
                       return dartx_team_split_strided(parent, 0, 1, get_unit_count(), team);
                     }),
      make_team_case("team_grid",
                     [](Team parent, Group, Team* team) {
                       const std::size_t extent = get_unit_count();
                       return dartx_team_split_grid(parent, 1, &extent, team);
                     }),
      make_team_case("team_locality",
                     [](Team parent, Group, Team* team) {
                       return dartx_team_split_locality(parent, DART_LOCALITY_SCOPE_GLOBAL, team, nullptr);
                     }),
      make_team_case("team_from_group",
                     [](Team, Group group, Team* team) { return dartx_team_create_from_group(group, 1, team); }),
      make_team_case("team_from_comm",
                     [](Team, Group, Team* team) { return dartx_team_from_comm(MPI_COMM_WORLD, team); }),
      {"team_to_comm", create_communicator},
  };
}

}  // namespace fletch::test
