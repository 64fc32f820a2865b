#pragma once

#include <random>
#include <string>
#include <vector>

#include "dart-base/src/locality/team_tree.hpp"
#include "dart-base/src/topology/node_discovery.hpp"

namespace fletch::test {

inline constexpr const char* kTwoPackagesOf28Cores = "package:2 [numa(memory=96GiB)] l3:1 l2:28 l1d:1 core:1 pu:2";
inline constexpr const char* kTwoPackagesOf4Cores = "package:2 [numa(memory=1GiB)] l3:1 l2:4 l1d:1 core:1 pu:1";

int get_random_int(std::mt19937& random, int min_value, int max_value);

NodeReport make_sample_node(const std::string& machine, int units, const std::string& placement = "compact");
/// Numbers the units node by node, and names the hosts n0, n1 and so on unless `hosts` are given.
JobHardware make_job(std::vector<NodeReport> nodes, const NetworkMap& network = {},
                     const std::vector<std::string>& hosts = {});
/// Makes one `kTwoPackagesOf4Cores` node per entry of `units_of_node`.
JobHardware make_job_with_unit_counts(const std::vector<int>& units_of_node, const NetworkMap& network = {});
/// Makes a job with heterogeneous nodes, idle and shared cores, shuffled unit ids, and a network with probability 1/2.
JobHardware make_random_job(std::mt19937& random);
/// Makes leaf switches s0, s1 and so on under one root switch.
NetworkMap make_network(const std::vector<int>& leaf_of_node);

UnitSet get_all_units(const JobHardware& job);
UnitSet make_random_subset(std::mt19937& random, const UnitSet& units);
OwnedTree build_job_tree(const JobHardware& job);

}  // namespace fletch::test
