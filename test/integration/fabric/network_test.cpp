// Tests the network level in a running job whose nodes n0, n1, ... alternate between the leaf switches s0 and s1.

#include <dash/dart/if/dart_locality.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <functional>
#include <numeric>
#include <set>
#include <span>

#include "test/support/fixtures.hpp"

namespace {

std::vector<int>* message_targets = nullptr;

}  // namespace

extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int target, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  if (message_targets != nullptr) message_targets->push_back(target);
  return PMPI_Isend(data, count, type, target, tag, comm, request);
}

namespace fletch::test {
namespace {

int get_node_index(int rank) {
  return static_cast<int>(
      select_ranks([&](int other) { return other < get_node_leader(rank) && get_node_leader(other) == other; }).size());
}

int get_leaf_switch(int rank) { return get_node_index(rank) % 2; }

std::vector<int> get_ranks_on_leaf(int leaf) {
  return select_ranks([&](int rank) { return get_leaf_switch(rank) == leaf; });
}

dart_domain_locality_t* get_root_domain() {
  dart_domain_locality_t* root = nullptr;
  EXPECT_OK(dart_domain_team_locality(DART_TEAM_ALL, ".", &root));
  return root;
}

/// The units of each domain at the network scope.
std::set<std::set<int>> get_network_domains() {
  int count = 0;
  dart_domain_locality_t** domains = nullptr;
  std::set<std::set<int>> all;
  if (dart_domain_scope_domains(get_root_domain(), DART_LOCALITY_SCOPE_NETWORK, &count, &domains) != DART_OK)
    return all;
  for (const dart_domain_locality_t* domain : std::span(domains, count)) {
    std::set<int> units;
    for (const dart_global_unit_t unit : std::span(domain->unit_ids, domain->num_units)) units.insert(unit.id);
    all.insert(units);
  }
  std::free(domains);
  return all;
}

std::set<std::set<int>> get_expected_domains() {
  std::set<std::set<int>> leaves;
  for (const std::vector<int>& ranks : {get_ranks_on_leaf(0), get_ranks_on_leaf(1)})
    leaves.emplace(ranks.begin(), ranks.end());
  return leaves;
}

/// The messages that `action` sends from one leaf switch to the other, over all units.
std::int64_t count_inter_switch_messages(const std::function<void()>& action) {
  std::vector<int> targets;
  message_targets = &targets;
  action();
  message_targets = nullptr;
  std::erase_if(targets, [](int target) { return get_leaf_switch(target) == get_leaf_switch(my_rank()); });
  const std::vector<std::int64_t> counts = allgather_world(std::ssize(targets));
  return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

class Network : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE(get_node_count() >= 4);
    setenv("SLURMD_NODENAME", name_.c_str(), 1);
  }

  void TearDown() override {
    for (const char* variable : {"DART_FABRIC", "SLURM_TOPOLOGY_ADDR", "SLURM_TOPOLOGY_ADDR_PATTERN"})
      unsetenv(variable);
    std::filesystem::remove(file_);
  }

  /// Restarts the runtime, and returns what this unit wrote to stderr during initialization.
  static std::string restart_runtime() {
    EXPECT_OK(dart_exit());
    testing::internal::CaptureStderr();
    start_runtime();
    return testing::internal::GetCapturedStderr();
  }

  /// Only unit 0 has the file.
  std::string restart_with_topology(const std::string& description) {
    if (my_rank() == 0) std::ofstream(file_) << description;
    setenv("DART_FABRIC", file_.c_str(), 1);
    return restart_runtime();
  }

  static void expect_one_warning(const std::string& stderr_text, const std::string& cause) {
    EXPECT_EQ(std::ranges::count(stderr_text, '\n'), my_rank() == 0 ? 1 : 0) << stderr_text;
    EXPECT_EQ(stderr_text.contains(cause), my_rank() == 0) << stderr_text;
  }

  const std::string leaves_ = "SwitchName=s0 Nodes=n[0,2,4,6]\nSwitchName=s1 Nodes=n[1,3,5,7]\n";
  const std::string tree_ = leaves_ + "SwitchName=top Switches=s[0-1]\n";
  const std::string name_ = std::format("n{}", get_node_index(my_rank()));
  const std::filesystem::path file_ =
      std::filesystem::temp_directory_path() / std::format("fletch-network-{}", getpid());
};

}  // namespace

TEST_F(Network, AFileGivesDomainsAndSplitsBySwitch) {
  EXPECT_EQ(restart_with_topology(tree_), "");
  EXPECT_EQ(get_network_domains(), get_expected_domains());
  EXPECT_EQ(get_root_domain()->num_domains, get_node_count());
  EXPECT_EQ(get_root_domain()->children[0]->scope, DART_LOCALITY_SCOPE_NODE);

  dart_team_t handle = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_split_locality(DART_TEAM_ALL, DART_LOCALITY_SCOPE_NETWORK, &handle, nullptr));
  EXPECT_EQ(get_team_members(Team(handle)), get_ranks_on_leaf(get_leaf_switch(my_rank())));

  for (const dart_locality_scope_t scope : {DART_LOCALITY_SCOPE_NETWORK, DART_LOCALITY_SCOPE_NODE}) {
    std::vector<dart_group_t> halves(2);
    std::size_t group_count = 0;
    EXPECT_OK(
        dart_group_locality_split(Group(get_all_ranks()), get_root_domain(), scope, 2, &group_count, halves.data()));
    EXPECT_EQ(group_count, 2U);
    for (std::size_t half = 0; half < group_count; ++half) {
      EXPECT_EQ(get_group_members(halves[half]), get_ranks_on_leaf(static_cast<int>(half)));
      EXPECT_OK(dart_group_destroy(&halves[half]));
    }
  }
}

TEST_F(Network, LeadersCrossSwitchesOnceEachWay) {
  const std::vector<std::function<void()>> collectives = {
      [] { run_barrier(); },
      [] {
        int sum = my_rank();
        EXPECT_OK(dart_allreduce(&sum, &sum, 1, DART_TYPE_INT, DART_OP_SUM, DART_TEAM_ALL));
        EXPECT_EQ(sum, world_size() * (world_size() - 1) / 2);
      },
      [] {
        const int own = my_rank();
        std::vector<int> ranks(world_size());
        EXPECT_OK(dart_allgather(&own, ranks.data(), 1, DART_TYPE_INT, DART_TEAM_ALL));
        EXPECT_EQ(ranks, get_all_ranks());
      }};
  restart_runtime();
  for (const auto& collective : collectives) EXPECT_GE(count_inter_switch_messages(collective), 4);
  restart_with_topology(tree_);
  for (const auto& collective : collectives) EXPECT_EQ(count_inter_switch_messages(collective), 2);
}

TEST_F(Network, SmallRootedCollectivesCrossSwitchesOnce) {
  restart_with_topology(tree_);
  for (int root = 0; root < world_size(); ++root) {
    int value = my_rank();
    EXPECT_EQ(
        count_inter_switch_messages([&] { EXPECT_OK(dart_bcast(&value, 1, DART_TYPE_INT, {root}, DART_TEAM_ALL)); }),
        1);
    EXPECT_EQ(value, root);
    int sum = 0;
    const auto reduce = [&] {
      EXPECT_OK(dart_reduce(&value, &sum, 1, DART_TYPE_INT, DART_OP_SUM, {root}, DART_TEAM_ALL));
    };
    EXPECT_EQ(count_inter_switch_messages(reduce), 1);
    EXPECT_EQ(sum, my_rank() == root ? root * world_size() : 0);
  }
}

TEST_F(Network, IgnoresInheritedSlurmVariables) {
  setenv("SLURM_TOPOLOGY_ADDR_PATTERN", "switch.switch.node", 1);
  setenv("SLURM_TOPOLOGY_ADDR", ((get_leaf_switch(my_rank()) == 0 ? "top.s0." : "top.s1.") + name_).c_str(), 1);
  EXPECT_EQ(restart_runtime(), "");
  EXPECT_EQ(get_network_domains(), get_expected_domains());

  setenv("SLURM_TOPOLOGY_ADDR", "top.s0.n0", 1);
  setenv("SLURMD_NODENAME", "n0", 1);
  EXPECT_EQ(restart_runtime(), "");
  EXPECT_EQ(get_network_domains().size(), 0U);
}

TEST_F(Network, ABadFileGivesOneWarningAndNoNetworkLevel) {
  setenv("DART_FABRIC", file_.c_str(), 1);
  expect_one_warning(restart_runtime(), "No such file or directory; running without the network level");
  expect_one_warning(restart_with_topology("<Report/>"), "`fletch topo --export slurm`");
  expect_one_warning(restart_with_topology("SwitchName=s0 Nodes=n[0-1,3-7]"), "does not list host 'n2'");
  EXPECT_EQ(get_network_domains().size(), 0U);
  run_barrier();

  expect_one_warning(restart_with_topology(leaves_ + "SwitchName=top Switches=s[0-1],top"), "cycle");
  EXPECT_EQ(get_network_domains(), get_expected_domains());
}

}  // namespace fletch::test
