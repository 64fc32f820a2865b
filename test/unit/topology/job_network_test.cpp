#include "dart-base/src/topology/job_network.hpp"

#include "test/unit/fabric_formats/checks.hpp"

namespace fletch::fabric::test {
namespace {

using Nodes = std::vector<NodeIdentity>;

/// Each node's switches, as "leaf<parent<top".
Names format_switch_paths(const NetworkMap& map) {
  Names paths;
  for (const int leaf : map.leaf_of_node) {
    std::string& path = paths.emplace_back(map.switches[leaf].name);
    for (int child = leaf, ancestor = map.switches[leaf].parent; ancestor >= 0;
         child = ancestor, ancestor = map.switches[ancestor].parent) {
      EXPECT_LT(ancestor, child);
      path.append("<").append(map.switches[ancestor].name);
    }
  }
  return paths;
}

NodeIdentity make_node(const char* host, const char* slurm_name = "") { return {host, slurm_name, "", ""}; }

}  // namespace

TEST(JobNetwork, FindsNodesByAnyOfTheirOwnNames) {
  const Fabric fabric = parse_fabric(read_fixture("tree.conf"));
  const Names expected_paths = {"s1<top", "s0<top"};
  EXPECT_EQ(format_switch_paths(locate_nodes(fabric, Nodes{make_node("n2.example.org"), make_node("n3")})),
            expected_paths);
  EXPECT_EQ(format_switch_paths(locate_nodes(fabric, Nodes{make_node("x", "n2"), make_node("y", "n3")})),
            expected_paths);
  EXPECT_EQ(format_switch_paths(locate_nodes(fabric, Nodes{make_node("n2", "n2"), make_node("n3", "n2")})),
            expected_paths);
  EXPECT_EQ(locate_nodes(fabric, Nodes{make_node("n2"), make_node("n4")}).switches.size(), 2U);
  EXPECT_EQ(capture_error([&] { locate_nodes(fabric, Nodes{make_node("n1"), make_node("n9"), make_node("n8")}); }),
            "the topology does not list host 'n9' (and 1 more of the job's hosts)");
}

TEST(JobNetwork, ReadsSlurmsAddresses) {
  const char* pattern = "switch.switch.switch.node";
  const NetworkMap map = make_map_from_slurm_addresses(Nodes{{"n1", "", "top..l10.n1", pattern},
                                                             {"n2.site", "", "top.m[0-1].l2.n2.site", pattern},
                                                             {"n3.site", "", "top..l9.n3", pattern},
                                                             {"n4", "", "top..l10.n4", pattern}});
  EXPECT_EQ(format_switch_paths(map), (Names{"l10<top", "l2<m[0-1]<top", "l9<top", "l10<top"}));
  EXPECT_EQ(map.leaf_of_node, (std::vector{2, 4, 1, 2}));
}

TEST(JobNetwork, TreatsEachRingOrTorusAsOneDomain) {
  const char* ring = "ring:position.node";
  const char* torus = "torus:x:y:z.node";
  EXPECT_EQ(format_switch_paths(make_map_from_slurm_addresses(
                Nodes{{"n1", "", "r0:0.n1", ring}, {"n2", "", "r0:15.n2", ring}, {"n3", "", "r1:0.n3", ring}})),
            (Names{"r0", "r0", "r1"}));
  EXPECT_EQ(make_map_from_slurm_addresses(Nodes{{"n1", "", "pod:0:0:0.n1", torus}, {"n2", "", "pod:3:1:0.n2", torus}})
                .leaf_of_node,
            (std::vector{0, 0}));
}

TEST(JobNetwork, IgnoresInheritedOrEmptyAddresses) {
  const NodeIdentity first{"n1", "n1", "s0.n1", "switch.node"};
  EXPECT_FALSE(make_map_from_slurm_addresses(Nodes{first}).empty());
  EXPECT_TRUE(make_map_from_slurm_addresses(Nodes{first, {"n2", "n1", "s0.n1", "switch.node"}}).empty());
  EXPECT_TRUE(make_map_from_slurm_addresses(Nodes{{"n2", "n1", "s0.n1", "switch.node"}}).empty());
  EXPECT_TRUE(make_map_from_slurm_addresses(Nodes{first, make_node("n2")}).empty());
  EXPECT_TRUE(make_map_from_slurm_addresses(Nodes{{"n1", "n1", "n1", "node"}}).empty());
}

}  // namespace fletch::fabric::test
