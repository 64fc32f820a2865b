#include <gtest/gtest.h>
#include <hwloc.h>
#include <sched.h>

#include <cstring>
#include <functional>
#include <memory>

#include "dart-base/src/os/host_name.hpp"
#include "test/unit/locality/sample_jobs.hpp"
#include "test/unit/locality/tree_checks.hpp"

namespace fletch::test {
namespace {

/// Loads the topology `synthetic`, applies `edit`, and returns the result as XML.
MachineSource make_edited_machine(const char* synthetic, const std::function<void(hwloc_topology_t)>& edit) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  EXPECT_EQ(hwloc_topology_set_synthetic(topology, synthetic), 0);
  hwloc_topology_load(topology);
  edit(topology);
  char* xml = nullptr;
  int length = 0;
  hwloc_topology_export_xmlbuffer(topology, &xml, &length, 0);
  MachineSource source{MachineSource::Kind::kXml, xml};
  hwloc_free_xmlbuffer(topology, xml);
  hwloc_topology_destroy(topology);
  return source;
}

auto parse_cpu_list(const char* list) {
  std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> cpus(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_bitmap_list_sscanf(cpus.get(), list);
  return cpus;
}

std::vector<int> get_unit_counts(const NodeReport& node, dart_locality_scope_t scope) {
  const OwnedTree tree = build_job_tree(make_job({node}));
  expect_unedited_tree(*tree);
  std::vector<int> sizes;
  for (const Domain* domain : find_domains_at_scope(*tree, scope)) sizes.push_back(domain->num_units);
  return sizes;
}

dart_hwinfo_t get_hwinfo(const std::vector<NodeReport>& nodes, int unit) {
  const JobHardware job = make_job(nodes);
  return TeamTree(job, get_all_units(job), 0).get_unit_record(unit, unit).hwinfo;
}

TEST(Machine, PackageAppearsUnderEachOfItsNumaDomains) {
  const NodeReport node = make_sample_node("package:2 l3:1 group:2 [numa] l2:3 core:1 pu:2", 12);
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_NUMA), std::vector(4, 3));
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_PACKAGE), std::vector(4, 3));
  EXPECT_TRUE(get_unit_counts(node, DART_LOCALITY_SCOPE_UNCORE).empty());
  const dart_hwinfo_t info = get_hwinfo({node}, 4);
  EXPECT_TRUE(info.num_sockets == 2 && info.num_numa == 4 && info.numa_id == 1 && info.cache_ids[2] == 0);
}

TEST(Machine, OneNumaDomainMayHoldSeveralPackagesAndDies) {
  const NodeReport node = make_sample_node("[numa] package:2 die:2 l3:2 core:2 pu:1", 16);
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_NUMA), std::vector{16});
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_UNCORE), std::vector(4, 4));
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_CACHE), std::vector(8, 2));
}

TEST(Machine, IgnoresNumaNodesWithoutCores) {
  const char* machine = "[numa(memory=8GiB)] package:2 [numa(memory=1GiB)] [numa(memory=2GiB)] core:2 pu:1";
  const NodeReport node = make_sample_node(machine, 4);
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_NUMA), std::vector(2, 2));
  const dart_hwinfo_t info = get_hwinfo({node}, 3);
  EXPECT_TRUE(info.num_numa == 2 && info.numa_memory_bytes == 1024 && info.system_memory_bytes == 14 * 1024);

  const MachineSource with_fast_memory = make_edited_machine(machine, [](hwloc_topology_t topology) {
    hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0)->subtype = strdup("HBM");
  });
  EXPECT_EQ(get_hwinfo({make_synthetic_node(1, {}, with_fast_memory).report}, 0).numa_memory_bytes, 2048);
}

TEST(Machine, HybridCoresKeepTheirOwnThreadsCachesAndRates) {
  const MachineSource hybrid = make_edited_machine("package:1 l3:1 l2:2 core:2 pu:2", [](hwloc_topology_t topology) {
    hwloc_topology_restrict(topology, parse_cpu_list("0-1,4,6").get(), 0);
    for (const auto& [cpus, mhz] : {std::pair("0-1", "5000"), std::pair("4,6", "3000")}) {
      hwloc_info_s rate{const_cast<char*>("FrequencyMaxMHz"), const_cast<char*>(mhz)};
      hwloc_cpukinds_register(topology, parse_cpu_list(cpus).get(), -1, 1, &rate, 0);
    }
  });
  const NodeReport node = make_synthetic_node(3, {}, hybrid).report;
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_CORE), std::vector(3, 1));
  const dart_hwinfo_t fast = get_hwinfo({node}, 0);
  const dart_hwinfo_t slow = get_hwinfo({node}, 2);
  EXPECT_TRUE(fast.max_threads == 2 && fast.max_cpu_mhz == 5000 && fast.cache_ids[1] == 0);
  EXPECT_TRUE(slow.max_threads == 1 && slow.max_cpu_mhz == 3000 && slow.cache_ids[1] == 1);
  EXPECT_EQ(get_hwinfo({node, make_sample_node("pu:1", 1)}, 0).max_cpu_mhz, -1);
}

TEST(Machine, DeepestTopologyFitsTagsAndRecords) {
  const NodeReport node =
      make_sample_node("group:2 package:2 die:2 group:2 l5:1 l4:1 l3:2 group:2 l2:1 l1d:1 core:2 pu:1", 128);
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_CORE), std::vector(128, 1));
  EXPECT_EQ(get_hwinfo({node}, 127).num_scopes, 9);
}

CpuAffinity make_affinity(int unit, int cpu, unsigned long binding) { return {unit, cpu, {binding}}; }

TEST(Machine, PlacesUnitsByCurrentCpu) {
  const MachineSource machine{MachineSource::Kind::kSynthetic, "package:2 core:2 pu:2", true};
  const std::vector units = {make_affinity(0, 7, 0xff), make_affinity(1, 2, 0x0f), make_affinity(2, 3, 0x08),
                             make_affinity(3, -1, 0x30)};
  const NodeReport node = discover_node("host", units, {}, machine).report;
  std::vector<std::pair<int, int>> unit_placements;
  unit_placements.reserve(node.unit_placements.size());
  for (const UnitPlacement& placement : node.unit_placements)
    unit_placements.emplace_back(node.parts[placement.core].index, placement.usable_core_count);
  EXPECT_EQ(unit_placements, (std::vector<std::pair<int, int>>{{3, 4}, {1, 2}, {1, 1}, {2, 1}}));
}

TEST(Machine, CountsOnlyTheCoresThatTheJobMayUse) {
  MachineSource machine = make_edited_machine("package:3 [numa] core:4 pu:1", [](hwloc_topology_t topology) {
    EXPECT_EQ(hwloc_topology_allow(topology, parse_cpu_list("5-6").get(), nullptr, HWLOC_ALLOW_FLAG_CUSTOM), 0);
  });
  const dart_hwinfo_t info = get_hwinfo({make_synthetic_node(1, {}, machine).report}, 0);
  EXPECT_TRUE(info.cpu_id == 5 && info.num_cores == 2 && info.num_numa == 1 && info.numa_id == 1);

  machine.is_this_system = true;
  const NodeReport node =
      discover_node("host", std::vector{make_affinity(0, 5, 1U << 5), make_affinity(1, 9, 1U << 9)}, {}, machine)
          .report;
  EXPECT_EQ(node.info.core_count, 3);
  EXPECT_EQ(get_unit_counts(node, DART_LOCALITY_SCOPE_NUMA), std::vector(2, 1));
}

TEST(Machine, FindsCallerInRealTopology) {
  const CpuAffinity caller = CpuAffinity::query_current_thread(0);
  const NodeDiscovery discovery = discover_node(get_host_name(), std::span(&caller, 1), {});
  EXPECT_TRUE(discovery.warnings.empty());
  EXPECT_EQ(get_unit_counts(discovery.report, DART_LOCALITY_SCOPE_CORE), std::vector{1});
  EXPECT_EQ(get_hwinfo({discovery.report}, 0).cpu_id, caller.cpu);
  EXPECT_GT(get_hwinfo({discovery.report}, 0).system_memory_bytes, 0);
}

TEST(Machine, WarnsAndFallsBackOnInvalidTopologyOrPlacement) {
  const NodeDiscovery broken = make_synthetic_node(3, {}, {MachineSource::Kind::kXml, "<topology"});
  EXPECT_EQ(broken.warnings.size(), 1U);
  EXPECT_EQ(broken.report.info.memory_mib, -1);
  EXPECT_EQ(get_unit_counts(broken.report, DART_LOCALITY_SCOPE_CORE), std::vector(3, 1));
  const MachineSource small{MachineSource::Kind::kSynthetic, "pu:4"};
  EXPECT_EQ(make_synthetic_node(2, *Placement::parse("0,4"), small).warnings.size(), 1U);
}

TEST(Placement, ParsesRulesAndLists) {
  EXPECT_EQ(Placement::parse("Spread")->rule, Placement::Rule::kSpread);
  EXPECT_EQ(Placement::parse("0, 0,28-30")->cores, (std::vector{0, 0, 28, 29, 30}));
  EXPECT_EQ(Placement::parse("4,7")->get_core_index(3, 0, 1, 8), 7);
  for (const char* text : {"x", "-1", "3-1", "1,", ",", "1-", "1 2", "0-2000000000", "99999999999"}) {
    EXPECT_FALSE(Placement::parse(text)) << text;
  }
}

TEST(NodeReport, RoundTripsThroughSerialization) {
  const std::vector nodes = replicate_node(make_sample_node(kTwoPackagesOf4Cores, 3), 2);
  std::vector<std::byte> bytes = nodes[0].pack();
  std::ranges::copy(nodes[1].pack(), std::back_inserter(bytes));
  std::span<const std::byte> remaining = bytes;
  const std::vector unpacked = {NodeReport::unpack(remaining), NodeReport::unpack(remaining)};
  EXPECT_TRUE(remaining.empty());
  EXPECT_EQ(JobLayout::make_image(unpacked), JobLayout::make_image(nodes));
}

}  // namespace
}  // namespace fletch::test
