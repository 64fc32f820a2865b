#include "test/unit/locality/sample_jobs.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <numeric>

#include "dart-base/src/locality/tree_builder.hpp"

namespace fletch::test {

int get_random_int(std::mt19937& random, int min_value, int max_value) {
  return std::uniform_int_distribution(min_value, max_value)(random);
}

NodeReport make_sample_node(const std::string& machine, int units, const std::string& placement) {
  return make_synthetic_node(units, Placement::parse(placement).value(), {MachineSource::Kind::kSynthetic, machine})
      .report;
}

JobHardware make_job(std::vector<NodeReport> nodes, const NetworkMap& network, const std::vector<std::string>& hosts) {
  int next = 0;
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (int& unit : nodes[index].units) unit = next++;
    auto& host = nodes[index].info.host = {};
    (hosts.empty() ? std::format("n{}", index) : hosts[index]).copy(host.data(), host.size() - 1);
  }
  return JobHardware::from_image(JobLayout::make_image(nodes), network);
}

JobHardware make_job_with_unit_counts(const std::vector<int>& units_of_node, const NetworkMap& network) {
  std::vector<NodeReport> nodes;
  nodes.reserve(units_of_node.size());
  for (const int units : units_of_node) nodes.push_back(make_sample_node(kTwoPackagesOf4Cores, units));
  return make_job(nodes, network);
}

JobHardware make_random_job(std::mt19937& random) {
  constexpr std::array kMachines = {kTwoPackagesOf4Cores, "package:2 l3:1 group:2 [numa] l2:3 core:1 pu:2", "pu:5",
                                    "[numa] package:2 die:2 l3:2 core:2 pu:1", "l2:3 core:2 pu:1"};
  std::vector<NodeReport> nodes(get_random_int(random, 1, 6));
  std::vector<int> leaves;
  std::vector<int> ids;
  for (NodeReport& node : nodes) {
    const int units = get_random_int(random, 1, 9);
    std::string cores = "0";
    for (int unit = 1; unit < units; ++unit) cores += std::format(",{}", get_random_int(random, 0, 15));
    node = make_sample_node(kMachines[get_random_int(random, 0, kMachines.size() - 1)], units, cores);
    node.info.host[0] = static_cast<char>('a' + get_random_int(random, 0, 3));
    leaves.push_back(get_random_int(random, 0, 2));
    ids.resize(ids.size() + units);
  }
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::shuffle(ids, random);
  auto next = ids.begin();
  for (NodeReport& node : nodes) {
    for (int& unit : node.units) unit = *next++;
  }
  return JobHardware::from_image(JobLayout::make_image(nodes),
                                 get_random_int(random, 0, 1) ? make_network(leaves) : NetworkMap());
}

NetworkMap make_network(const std::vector<int>& leaf_of_node) {
  NetworkMap network{{{"top", -1}}, leaf_of_node};
  for (int leaf = 0; leaf <= std::ranges::max(leaf_of_node); ++leaf)
    network.switches.push_back({std::format("s{}", leaf), 0});
  for (int& leaf : network.leaf_of_node) ++leaf;
  return network;
}

UnitSet get_all_units(const JobHardware& job) {
  return UnitSet::strided(0, 1, static_cast<int>(job.layout.unit_placements().size()));
}

UnitSet make_random_subset(std::mt19937& random, const UnitSet& units) {
  UnitSet subset = units.slice(get_random_int(random, 0, units.size() - 1), 1, 1);
  const int percent = get_random_int(random, 20, 130);
  units.for_each([&](int unit) {
    if (get_random_int(random, 1, 100) <= percent) subset.insert(unit);
  });
  return subset;
}

OwnedTree build_job_tree(const JobHardware& job) { return build_tree(job, get_all_units(job), 0); }

}  // namespace fletch::test
