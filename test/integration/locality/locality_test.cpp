#include <dash/dart/if/dart_locality.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "test/support/cpu_affinity.hpp"
#include "test/support/fixtures.hpp"
#include "test/unit/locality/tree_checks.hpp"

namespace fletch::test {
namespace {

using Domain = dart_domain_locality_t;
using Environment = std::map<std::string, std::string>;

/// Restarts the runtime with `variables` set, and again without them on destruction.
class ScopedRestart : NonCopyable {
 public:
  explicit ScopedRestart(const Environment& variables) {
    EXPECT_OK(dart_exit());
    for (const auto& variable : variables) setenv(variable.first.c_str(), variable.second.c_str(), 1);
    start_runtime();
    for (const auto& variable : variables) unsetenv(variable.first.c_str());
  }
  ~ScopedRestart() {
    EXPECT_OK(dart_exit());
    start_runtime();
  }
};

/// Places even units in a node's first NUMA domain and odd units in its second.
Environment make_two_numa_environment() {
  return {{"HWLOC_SYNTHETIC", "package:2 [numa] l3:1 l2:28 l1d:1 core:1 pu:2"},
          {"DART_PLACEMENT", "0,28,1,29,2,30,3,31"}};
}

Domain& get_root_domain(dart_team_t team) {
  Domain* root = nullptr;
  EXPECT_OK(dart_domain_team_locality(team, ".", &root));
  return *root;
}

dart_unit_locality_t& get_unit_record(dart_team_t team, int rank) {
  dart_unit_locality_t* record = nullptr;
  EXPECT_OK(dart_unit_locality(team, rank, &record));
  return *record;
}

std::vector<int> get_local_ranks() {
  return select_ranks([](int rank) { return get_node_leader(rank) == get_node_leader(my_rank()); });
}

/// Nodes alternate between two switches.
int get_switch_index(int rank) {
  return static_cast<int>(
      select_ranks([&](int other) { return other < get_node_leader(rank) && get_node_leader(other) == other; }).size() %
      2);
}

/// Returns the members of all `count` output groups, and checks that exactly the first `nout` are non-empty.
std::vector<std::vector<int>> split_group(const std::vector<int>& members, dart_locality_scope_t scope, size_t count) {
  std::vector<dart_group_t> groups(count);
  size_t nonempty_count = 0;
  EXPECT_OK(dart_group_locality_split(Group(members), &get_root_domain(DART_TEAM_ALL), scope, count, &nonempty_count,
                                      groups.data()));
  std::vector<std::vector<int>> parts;
  for (dart_group_t& group : groups) {
    parts.push_back(get_group_members(group));
    EXPECT_EQ(parts.back().empty(), parts.size() > nonempty_count);
    EXPECT_OK(dart_group_destroy(&group));
  }
  return parts;
}

/// Checks a team split of `parent` against `get_domain_key`, which identifies each unit's domain.
void expect_team_split(dart_team_t parent, dart_locality_scope_t scope, const std::function<int(int)>& get_domain_key) {
  std::vector<int> members;
  std::vector<int> expected_leaders;
  for (const int unit : get_team_members(parent)) {
    if (get_domain_key(unit) == get_domain_key(my_rank())) members.push_back(unit);
    if (std::ranges::count(expected_leaders, get_domain_key(unit), get_domain_key) == 0)
      expected_leaders.push_back(unit);
  }
  for (const bool with_leaders : {false, true, true}) {
    dart_team_t team_id = DART_TEAM_NULL;
    dart_team_t leaders_id = DART_TEAM_NULL;
    EXPECT_OK(dartx_team_split_locality(parent, scope, &team_id, with_leaders ? &leaders_id : nullptr));
    const Team team(team_id);
    const Team leaders(leaders_id);
    EXPECT_EQ(get_team_members(team), members);
    run_barrier(team);
    EXPECT_EQ(leaders.is_member(), with_leaders && members.front() == my_rank());
    if (!leaders.is_member()) continue;
    EXPECT_EQ(get_team_members(leaders), expected_leaders);
    run_barrier(leaders);
  }
}

TEST(Locality, AllUnitsBuildSameTreeOfRealTopology) {
  Domain& root = get_root_domain(DART_TEAM_ALL);
  expect_unedited_tree(root);
  EXPECT_EQ(get_unit_ids(root), get_all_ranks());
  EXPECT_EQ(root.num_domains, get_node_count());
  const auto digest = static_cast<std::int64_t>(std::hash<std::string>()(format_tree(root)));
  EXPECT_EQ(allgather_world(digest), std::vector(world_size(), digest));

  dart_unit_locality_t& record = get_unit_record(DART_TEAM_ALL, my_rank());
  Domain* domain = nullptr;
  EXPECT_OK(dart_domain_team_locality(DART_TEAM_ALL, record.domain_tag, &domain));
  while (domain->scope > DART_LOCALITY_SCOPE_NODE) domain = domain->parent;
  EXPECT_EQ(get_unit_ids(*domain), get_local_ranks());
  EXPECT_EQ(record.hwinfo.max_shmem_mbps, 1235);
  record.hwinfo.num_cores = 77;
  EXPECT_EQ(get_unit_record(DART_TEAM_ALL, my_rank()).hwinfo.num_cores, 77);
  EXPECT_OK(dart_team_locality_finalize(DART_TEAM_ALL));
}

TEST(Locality, ReportsTheCpuThatAUnitIsBoundTo) {
  cpu_set_t original;
  sched_getaffinity(0, sizeof original, &original);
  const int cpu = sched_getcpu();
  bind_to_core(cpu);
  const ScopedRestart restarted(Environment{{"DASH_MAX_SHMEM_MBPS", "99"}});
  sched_setaffinity(0, sizeof original, &original);
  const std::vector<std::int64_t> cpus = allgather_world(cpu);
  for (const int rank : get_all_ranks()) EXPECT_EQ(get_unit_record(DART_TEAM_ALL, rank).hwinfo.cpu_id, cpus[rank]);
  EXPECT_EQ(get_unit_record(DART_TEAM_ALL, 0).hwinfo.max_shmem_mbps, 99);
}

TEST(Locality, SupportsHeterogeneousNodes) {
  const ScopedRestart restarted(
      Environment{{"HWLOC_SYNTHETIC", "pu:" + std::to_string(10 + get_node_leader(my_rank()))}});
  Domain& root = get_root_domain(DART_TEAM_ALL);
  expect_unedited_tree(root);
  for (int node = 0; node < root.num_domains; ++node) {
    EXPECT_EQ(root.children[node]->num_cores, 10 + root.children[node]->unit_ids[0].id);
  }
}

TEST(Locality, TeamSplitFollowsHardwareAndKeepsParentOrder) {
  const ScopedRestart restarted(make_two_numa_environment());
  dart_team_t id = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_split(DART_TEAM_ALL, my_rank() == 1 ? DARTX_COLOR_NONE : 0, -my_rank(), &id));
  const Team reversed(id);
  for (const dart_team_t parent : {DART_TEAM_ALL, id}) {
    if (parent == DART_TEAM_NULL) continue;
    expect_team_split(parent, DART_LOCALITY_SCOPE_NETWORK, [](int) { return 0; });
    expect_team_split(parent, DART_LOCALITY_SCOPE_NODE, get_node_leader);
    expect_team_split(parent, DART_LOCALITY_SCOPE_NUMA, [](int unit) { return 2 * get_node_leader(unit) + unit % 2; });
    expect_team_split(parent, DART_LOCALITY_SCOPE_CORE, [](int unit) { return 8 * get_node_leader(unit) + unit % 8; });
  }
  if (!reversed.is_member()) return;
  EXPECT_OK(dart_team_locality_init(reversed));
  expect_unedited_tree(get_root_domain(reversed));
  EXPECT_EQ(get_unit_ids(get_root_domain(reversed)), select_ranks([](int rank) { return rank != 1; }));
  const dart_unit_locality_t& record = get_unit_record(reversed, get_team_rank(reversed));
  EXPECT_TRUE(record.team == id && record.unit.id == get_team_rank(reversed) && record.hwinfo.numa_id == my_rank() % 2);
  EXPECT_OK(dart_team_locality_finalize(reversed));
}

TEST(Locality, SplitsGroups) {
  EXPECT_EQ(
      std::ranges::count(split_group(get_all_ranks(), DART_LOCALITY_SCOPE_NODE, get_node_count()), get_local_ranks()),
      1);
  const std::vector<int> last = {world_size() - 1};
  EXPECT_EQ(split_group(last, DART_LOCALITY_SCOPE_NUMA, 3), (std::vector<std::vector<int>>{last, {}, {}}));
  EXPECT_EQ(split_group({}, DART_LOCALITY_SCOPE_CORE, 2), std::vector<std::vector<int>>(2));
}

TEST(Locality, FollowsSlurmSwitches) {
  REQUIRE(get_node_count() > 1);
  const std::string node = "node" + std::to_string(get_node_leader(my_rank()));
  const std::string leaf = "leaf" + std::to_string(get_switch_index(my_rank()));
  const ScopedRestart restarted(Environment{{"SLURMD_NODENAME", node},
                                            {"SLURM_TOPOLOGY_ADDR", "top." + leaf + "." + node},
                                            {"SLURM_TOPOLOGY_ADDR_PATTERN", "switch.switch.node"}});
  expect_unedited_tree(get_root_domain(DART_TEAM_ALL));
  const std::vector<int> switch_ranks =
      select_ranks([](int rank) { return get_switch_index(rank) == get_switch_index(my_rank()); });
  EXPECT_EQ(std::ranges::count(split_group(get_all_ranks(), DART_LOCALITY_SCOPE_NETWORK, 2), switch_ranks), 1);
  expect_team_split(DART_TEAM_ALL, DART_LOCALITY_SCOPE_NETWORK, get_switch_index);

  int count = 0;
  Domain** switches = nullptr;
  EXPECT_OK(dart_domain_scope_domains(&get_root_domain(DART_TEAM_ALL), DART_LOCALITY_SCOPE_NETWORK, &count, &switches));
  EXPECT_EQ(count, 2);
  const auto is_local_switch = [&](const Domain* domain) {
    return domain->host == leaf && get_unit_ids(*domain) == switch_ranks;
  };
  EXPECT_EQ(std::count_if(switches, switches + count, is_local_switch), 1);
  std::free(switches);
}

TEST(Locality, DomainCallsTransferOwnershipAsDocumented) {
  Domain* copy = nullptr;
  Domain* other = nullptr;
  EXPECT_OK(dart_domain_clone(&get_root_domain(DART_TEAM_ALL), &copy));
  EXPECT_OK(dart_domain_create(&other));
  EXPECT_OK(dart_domain_assign(other, copy));
  EXPECT_EQ(format_tree(*other), format_tree(get_root_domain(DART_TEAM_ALL)));

  int count = 0;
  char** tags = nullptr;
  EXPECT_OK(dart_domain_scope_tags(copy, DART_LOCALITY_SCOPE_NODE, &count, &tags));
  EXPECT_EQ(count, get_node_count());
  auto** const names = const_cast<const char**>(tags);
  EXPECT_OK(dart_domain_select(other, 1, names));
  EXPECT_EQ(get_unit_ids(*other), get_unit_ids(*copy->children[0]));
  EXPECT_OK(dart_domain_exclude(other, count, names));
  EXPECT_EQ(other->num_units, 0);
  char group_tag[DART_LOCALITY_DOMAIN_TAG_MAX_SIZE];
  EXPECT_OK(dart_domain_group(copy, count, names, group_tag));
  std::for_each(tags, tags + count, std::free);
  std::free(tags);

  Domain* group = nullptr;
  EXPECT_OK(dart_domain_find(copy, group_tag, &group));
  EXPECT_EQ(get_unit_ids(*group), get_all_ranks());
  EXPECT_OK(dart_domain_add_subdomain(copy, other, 0));
  EXPECT_OK(dart_domain_move_subdomain(group, other, -1));
  expect_consistent(*copy);
  EXPECT_STREQ(group->domain_tag, ".0.0");

  Domain part;
  EXPECT_OK(dart_domain_split_scope(copy, DART_LOCALITY_SCOPE_CORE, 1, &part));
  EXPECT_OK(dart_domain_destroy(copy));
  EXPECT_EQ(get_unit_ids(part), get_all_ranks());
  EXPECT_OK(dart_domain_destroy(&part));
}

TEST(Locality, FailedLookupReturnsNullAndZeroCount) {
  Domain* const root = &get_root_domain(DART_TEAM_ALL);
  Domain* found = root;
  EXPECT_CODE(DART_ERR_NOTFOUND, dart_domain_find(root, ".99", &found));
  EXPECT_EQ(found, nullptr);
  EXPECT_CODE(DART_ERR_NOTFOUND, dart_domain_team_locality(DART_TEAM_ALL, ".99", &found));
  int count = 1;
  Domain** domains = &found;
  EXPECT_CODE(DART_ERR_NOTFOUND, dart_domain_scope_domains(root, DART_LOCALITY_SCOPE_GROUP, &count, &domains));
  EXPECT_TRUE(count == 0 && domains == nullptr);
}

TEST(Locality, RejectsInvalidArguments) {
  Domain* root = &get_root_domain(DART_TEAM_ALL);
  dart_unit_locality_t* record = nullptr;
  dart_group_t group = DART_GROUP_NULL;
  size_t nonempty_count = 1;
  Domain part;
  EXPECT_INVAL(dart_team_locality_init(DART_TEAM_NULL));
  EXPECT_INVAL(dart_team_locality_finalize(999));
  EXPECT_INVAL(dart_unit_locality(DART_TEAM_ALL, world_size(), &record));
  EXPECT_INVAL(dart_unit_locality(DART_TEAM_ALL, 0, nullptr));
  EXPECT_INVAL(dart_domain_destroy(root));
  EXPECT_INVAL(dart_domain_select(root, -1, nullptr));
  EXPECT_INVAL(dart_domain_exclude(root, 1, nullptr));
  EXPECT_INVAL(dart_domain_split_scope(root, DART_LOCALITY_SCOPE_NODE, 0, &part));
  EXPECT_INVAL(dart_group_locality_split(Group({0}), root, DART_LOCALITY_SCOPE_NODE, 0, &nonempty_count, &group));
  EXPECT_INVAL(dart_group_locality_split(Group({0}), nullptr, DART_LOCALITY_SCOPE_NODE, 1, &nonempty_count, &group));
  EXPECT_INVAL(dart_group_locality_split(nullptr, root, DART_LOCALITY_SCOPE_NODE, 1, &nonempty_count, &group));
  EXPECT_EQ(nonempty_count, 0U);
  expect_unedited_tree(*root);
  EXPECT_INVAL(dart_domain_team_locality(DART_TEAM_ALL, nullptr, &root));
}

TEST(Locality, InvalidArgumentOnOneUnitFailsTeamSplitOnAll) {
  const auto select_on_rank_0 = [](auto invalid, auto valid) { return my_rank() == 0 ? invalid : valid; };
  constexpr dart_locality_scope_t kNode = DART_LOCALITY_SCOPE_NODE;
  dart_team_t team = 0;
  dart_team_t leaders = 0;
  EXPECT_INVAL(
      dartx_team_split_locality(DART_TEAM_ALL, select_on_rank_0(DART_LOCALITY_SCOPE_UNDEFINED, kNode), &team, nullptr));
  EXPECT_INVAL(dartx_team_split_locality(DART_TEAM_ALL, DART_LOCALITY_SCOPE_GROUP, &team, nullptr));
  EXPECT_INVAL(dartx_team_split_locality(DART_TEAM_ALL, kNode, select_on_rank_0(nullptr, &team), &leaders));
  EXPECT_EQ(leaders, DART_TEAM_NULL);
  if (world_size() > 1) {
    EXPECT_INVAL(
        dartx_team_split_locality(DART_TEAM_ALL, select_on_rank_0(DART_LOCALITY_SCOPE_CORE, kNode), &team, nullptr));
    EXPECT_INVAL(dartx_team_split_locality(DART_TEAM_ALL, kNode, &team, select_on_rank_0(nullptr, &leaders)));
  }
  expect_team_split(DART_TEAM_ALL, kNode, get_node_leader);
}

TEST(Locality, CloneOutlivesRuntime) {
  Domain* copy = nullptr;
  EXPECT_OK(dart_domain_clone(&get_root_domain(DART_TEAM_ALL), &copy));
  EXPECT_OK(dart_exit());
  Domain* found = nullptr;
  EXPECT_CODE(DART_ERR_NOTINIT, dart_domain_team_locality(DART_TEAM_ALL, ".", &found));
  expect_unedited_tree(*copy);
  EXPECT_OK(dart_domain_destroy(copy));
  start_runtime();
}

TEST(Locality, ConcurrentFirstQueriesShareOneTree) {
  REQUIRE(is_multithreaded());
  const Team team = Team::clone();
  std::vector<void*> records(4);
  run_threads(4, [&](int thread) { records[thread] = &get_unit_record(team, 0); });
  EXPECT_EQ(records, std::vector<void*>(4, &get_unit_record(team, 0)));
}

}  // namespace
}  // namespace fletch::test
