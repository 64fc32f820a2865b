// Benchmarks domain trees, locality splits and groups on synthetic jobs. Runs as one process, without a launcher.
#include <malloc.h>

#include <algorithm>
#include <format>
#include <numeric>
#include <random>

#include "bench/support/harness.hpp"
#include "dart-base/src/locality/locality_split.hpp"
#include "dart-base/src/locality/team_tree.hpp"
#include "dart-base/src/topology/node_discovery.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch::bench {
namespace {

constexpr int kUnitsPerNode = 56;
constexpr int kNodesPerSwitch = 18;

JobHardware make_synthetic_job(int nodes) {
  const MachineSource machine{MachineSource::Kind::kSynthetic, "package:2 [numa] l3:1 l2:28 l1d:1 core:1 pu:2"};
  NetworkMap network{{{"top", -1}}, {}};
  for (int node = 0; node < nodes; ++node) {
    if (node % kNodesPerSwitch == 0) network.switches.push_back({std::format("leaf{}", node), 0});
    network.leaf_of_node.push_back(1 + node / kNodesPerSwitch);
  }
  const NodeReport node = make_synthetic_node(kUnitsPerNode, {}, machine).report;
  return JobHardware::from_image(JobLayout::make_image(replicate_node(node, nodes)), network);
}

UnitSet make_unit_range(int count) { return UnitSet::strided(0, 1, count); }

std::size_t get_allocated_bytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void add_tree_case(int nodes, double target) {
  register_case(std::format("tree/{}x56", nodes), [=](Trial& trial) {
    const JobHardware job = make_synthetic_job(nodes);
    const int units = nodes * kUnitsPerNode;
    std::size_t bytes = 0;
    // A program builds its tree once, so malloc_trim makes each round pay for its page faults.
    trial.compare({.run = repeat([&](std::size_t) {
                     const std::size_t before = get_allocated_bytes();
                     TeamTree team(job, make_unit_range(units), 0);
                     require(team.get_unit_record(units - 1, units - 1).hwinfo.core_id == kUnitsPerNode - 1,
                             "the last record");
                     bytes = get_allocated_bytes() - before;
                   }),
                   .target = target,
                   .prepare = [](std::size_t) { malloc_trim(0); },
                   .count = 1});
    trial.set_counter("tree_bytes", static_cast<double>(bytes));
    trial.set_counter("shared_bytes",
                      static_cast<double>(job.layout.nodes().size_bytes() + job.layout.unit_placements().size_bytes() +
                                          job.layout.get_parts(0).size_bytes()));
  });
}

/// If `irregular`, the group omits a random quarter of the units, chosen anew in each round.
void add_split_case(int nodes, const char* scope, int group_count, bool irregular, double target) {
  const char* shape = irregular ? "/irregular" : "";
  register_case(std::format("split/{}x56/{}:{}{}", nodes, scope, group_count, shape), [=](Trial& trial) {
    TeamTree team(make_synthetic_job(nodes), make_unit_range(nodes * kUnitsPerNode), 0);
    std::mt19937 random(1);
    UnitSet group;
    std::vector<UnitSet> parts;
    const auto choose_group = [&](std::size_t) {
      parts = {};
      group = make_unit_range(irregular ? 0 : team.root().num_units);
      for (int unit = 0; irregular && unit < team.root().num_units; ++unit) {
        if (random() % 4 != 0) group.insert(unit);
      }
    };
    const auto check_parts = [&](std::size_t) {
      int units = 0;
      for (const UnitSet& part : parts) units += part.size();
      require(units == group.size() && std::ssize(parts) == std::min(group_count, units), "a partition");
    };
    trial.compare(
        {.run = [&](std::size_t) { parts = split_by_locality(group, team.root(), *parse_scope(scope), group_count); },
         .target = target,
         .prepare = choose_group,
         .check = check_parts,
         .count = 1});
  });
}

/// The target is that `operation(size)` takes the same time for a million units as for a hundred.
template <typename Operation>
void add_group_case(const char* name, Operation operation) {
  register_case(std::format("group/{}", name), [=](Trial& trial) {
    const auto make_batch = [&](int size) {
      return repeat([=](std::size_t round) { operation(size + 12 * static_cast<int>(round % 2)); });
    };
    trial.compare({.run = make_batch(1'000'008)}, {{.name = "108 units", .run = make_batch(108), .target = 1.2}});
  });
}

/// Compares the insertion time per member with that of a group one tenth the size.
void add_insert_case(const char* order_name, void (*reorder)(std::vector<int>&)) {
  register_case(std::format("group/add {}", order_name), [=](Trial& trial) {
    const auto make_side = [&](const char* name, int size, double target) {
      std::vector<int> units(size);
      std::iota(units.begin(), units.end(), 0);
      reorder(units);
      const auto add_all = [units](std::size_t) {
        UnitSet set;
        for (const int unit : units) set.insert(unit);
        require(set == make_unit_range(set.size()) && set.size() == std::ssize(units), "all members");
      };
      return Variant{.name = name, .run = add_all, .target = target, .count = units.size()};
    };
    trial.compare(make_side("", 224'000, 0), {make_side("22,400 units", 22'400, 2)});
  });
}

void add_cases() {
  for (const int scale : {1, 10}) {
    const int nodes = 400 * scale;
    add_tree_case(nodes, 20e-3 * scale);
    for (const char* scope : {"network", "node", "numa", "cache", "core"}) {
      for (const int groups : {2, 7, nodes, 3000 * scale, nodes * kUnitsPerNode}) {
        add_split_case(nodes, scope, groups, false, 2e-3 * scale);
        add_split_case(nodes, scope, groups, true, 2e-3 * scale);
      }
    }
  }
  for (const int groups : {3, 5, 7}) add_split_case(16, "node", groups, true, 2e-3);

  add_group_case("union", [](int size) {
    require(UnitSet::unite(UnitSet::strided(0, 2, size / 2), UnitSet::strided(1, 2, size / 2)).size() == size, "union");
  });
  add_group_case("intersection", [](int size) {
    const UnitSet common = UnitSet::intersect(UnitSet::strided(0, 2, size / 2), UnitSet::strided(0, 3, size / 3));
    require(common.size() == size / 6, "intersection");
  });
  add_group_case("split in 4", [](int size) {
    for (int first = 0; first < size; first += size / 4) {
      require(make_unit_range(size).slice(first, 1, size / 4).at(0) == first, "chunk");
    }
  });
  add_insert_case("ascending", [](std::vector<int>&) {});
  add_insert_case("descending", [](std::vector<int>& units) { std::ranges::reverse(units); });
  add_insert_case("shuffled", [](std::vector<int>& units) { std::ranges::shuffle(units, std::mt19937(1)); });
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  fletch::bench::add_cases();
  return fletch::bench::run_benchmarks(argc, argv);
}
