// The runtime's team creation under SimGrid's SMPI. Arguments: units per node, and the JSON file to write.

#include <malloc.h>
#include <simgrid/engine.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>

#include "bench/scale/node_model.hpp"
#include "bench/scale/patterns.hpp"
#include "bench/scale/stubs.hpp"
#include "dart-mpi/src/rma/segment_lifecycle.hpp"
#include "dart-mpi/src/runtime.hpp"
#include "dart-mpi/src/team/splits.hpp"

namespace fletch::bench {
namespace {

/// All units write to this, one at a time.
std::map<std::string, double> results;

std::map<std::string, std::vector<double>> host_times;

void record_max(const std::string& name, double value) { results[name] = std::max(results[name], value); }

double get_heap_bytes() {
  const auto usage = mallinfo2();
  return static_cast<double>(usage.uordblks + usage.hblkhd);
}

class Experiment {
 public:
  explicit Experiment(int units_per_node)
      : units_per_node_(units_per_node), mpi_resources_(make_simulated_resources(units_per_node)) {}

  void run() {
    measure_heap("start_up", 1,
                 [&] { measure_time("start_up", [&] { runtime_.emplace(mpi_resources_, make_default_settings()); }); });
    if (me_ == 0) record_node_model();
    measure_warm_time("allreduce", [&] {
      long sum = 1;
      get_root_team().context().run_allreduce({CollectiveDescriptor(Collective::kAllreduce), &sum, &sum, sizeof sum,
                                               find_reduction(DART_OP_SUM, DART_TYPE_LONG, 1)});
      if (sum != units_) fail(DART_ERR_OTHER, "allreduce: sum={}, expected {}", sum, units_);
    });
    if (units_per_node_ == 1) {
      measure_warm_time("MPI_Allreduce", [] {
        long sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
      });
    }
    for (const Pattern pattern : kPatterns) {
      const std::vector<StridedRange> ranges = get_expected_teams(pattern, me_, units_, units_per_node_);
      measure_warm_time(get_pattern_name(pattern), [&] { create_and_destroy(pattern, ranges); });
    }
    check_irregular_split();
    if (units_per_node_ > 1) measure_object_sizes();
    start_next_phase();
  }

 private:
  Team& get_root_team() { return runtime_->teams.at(DART_TEAM_ALL); }

  void record_node_model() {
    std::vector<HardwarePath> paths(units_per_node_);
    for (int index = 0; index < units_per_node_; ++index)
      paths[index] = runtime_->job.node_map().get_hardware_path(index);
    results["node_step:ns"] = model_node_step_ns(paths, static_cast<int>(CollectiveTuning().tree_radix));
  }

  /// Starts all units at the same simulated moment, long after the last has finished its previous step.
  double start_next_phase() {
    constexpr double kPhaseSeconds = 0.1;
    sleep_until(kPhaseSeconds * ++phase_);
    return kPhaseSeconds * phase_;
  }

  template <typename Action>
  void measure_time(const std::string& name, Action action) {
    const double start = start_next_phase();
    get_unit_traffic() = {};
    const auto computed = get_compute_time();
    action();
    const auto compute_ns = static_cast<double>((get_compute_time() - computed).count());
    host_times[name].push_back(compute_ns);
    record_max(name + ":ns", (simgrid_get_clock() - start) * 1e9);
    record_max(name + ":messages", static_cast<double>(get_unit_traffic().messages));
    record_max(name + ":bytes", static_cast<double>(get_unit_traffic().bytes));
  }

  template <typename Action>
  void measure_warm_time(const std::string& name, Action action) {
    start_next_phase();
    action();
    const ShmAllgather& lines = get_root_team().context().exchange();
    const std::uint64_t first_step = lines.sequence_number();
    measure_time(name, action);
    record_max(name + ":steps", static_cast<double>(lines.sequence_number() - first_step));
  }

  /// Records the heap growth per unit and object. Unit 0 samples it while all others sleep.
  template <typename Action>
  void measure_heap(const std::string& name, int object_count, Action action) {
    start_next_phase();
    const double before = me_ == 0 ? get_heap_bytes() : 0;
    start_next_phase();
    action();
    start_next_phase();
    if (me_ == 0) {
      results[name + ":heap"] = (get_heap_bytes() - before) / units_ / object_count;
    }
    start_next_phase();
  }

  std::array<dart_team_t, 2> create_teams(Pattern pattern, const StridedRange& range) {
    TeamTable& teams = runtime_->teams;
    std::array<dart_team_t, 2> team_ids{};
    const UnitSet group = UnitSet::strided(range.first, range.stride, range.count);
    switch (pattern) {
      case Pattern::kClone:
        return {clone_team(teams, get_root_team())};
      case Pattern::kByNode: {
        RankMap node = runtime_->locality.get_own_domain(get_root_team(), DART_LOCALITY_SCOPE_NODE);
        teams.create(get_root_team(), CollectiveDescriptor(Collective::kTeamSplitLocality), {&node, 1},
                     {team_ids.data(), 1});
        return team_ids;
      }
      case Pattern::kGrid:
        split_grid(teams, get_root_team(), grid_, team_ids.data());
        return team_ids;
      case Pattern::kByColor:
        return {split_by_color(teams, get_root_team(), range.first, 0)};
      default:
        return {create_from_subgroup(teams, get_root_team(), &group)};
    }
  }

  void create_and_destroy(Pattern pattern, const std::vector<StridedRange>& ranges) {
    const auto team_ids = create_teams(pattern, ranges[0]);
    for (std::size_t index = ranges.size(); index-- > 0;) {
      Team& team = runtime_->teams.at(team_ids[index]);
      if (team.size() != ranges[index].count || team.my_rank() != ranges[index].get_rank_of(me_)) {
        fail(DART_ERR_OTHER, "{}: unit {} has rank {} of {}, expected rank {} of {}", get_pattern_name(pattern), me_,
             team.my_rank(), team.size(), ranges[index].get_rank_of(me_), ranges[index].count);
      }
      runtime_->teams.destroy(team);
    }
  }

  /// Irregular keys make a large team allgather all colors and keys, which SimGrid can do for only a few hundred units.
  void check_irregular_split() {
    constexpr int kMaxUnits = 350;
    if (units_ > kMaxUnits) return;
    measure_warm_time("irregular", [&] {
      Team& team = runtime_->teams.at(split_by_color(runtime_->teams, get_root_team(), me_ % 2, -me_));
      if (const int expected = (units_ - 1 - me_) / 2; team.my_rank() != expected) {
        fail(DART_ERR_OTHER, "split by key: unit {} has rank {}, expected {}", me_, team.my_rank(), expected);
      }
      runtime_->teams.destroy(team);
    });
  }

  /// The first pass lets the simulator and the runtime's tables grow, so that the second measures the objects alone.
  void measure_object_sizes() {
    constexpr int kObjectCount = 2;
    const StridedRange half = get_expected_teams(Pattern::kHalving, me_, units_, units_per_node_)[0];
    std::array<Team*, kObjectCount> teams{};
    std::array<dart_gptr_t, kObjectCount> blocks{};
    for (int pass = 0; pass < 2; ++pass) {
      measure_heap("team", kObjectCount, [&] {
        std::ranges::generate(teams, [&] { return &runtime_->teams.at(create_teams(Pattern::kHalving, half)[0]); });
      });
      measure_heap("team_in_use", kObjectCount, [&] {
        for (Team* team : teams) team->context().barrier(CollectiveDescriptor(Collective::kBarrier));
      });
      for (Team* team : teams) runtime_->teams.destroy(*team);
      measure_heap("allocation", kObjectCount, [&] {
        std::ranges::generate(blocks, [&] {
          return allocate_segment(*runtime_, get_root_team(), Collective::kAllocate, {.size = kCacheLine},
                                  Segment::Kind::kAllocation);
        });
      });
      for (const dart_gptr_t& block : blocks) {
        free_segment(*runtime_, get_root_team(), Collective::kFree, block.segid, Segment::Kind::kAllocation);
      }
    }
    const std::size_t history_bytes = FlagLayout(1).locate(FlagLayout::Kind::kHistory, FlagLayout::kLowIdCount).bytes;
    results["team_in_use:shared"] = static_cast<double>(sizeof(Slot) + history_bytes);
  }

  int units_per_node_;
  MpiResources mpi_resources_;
  int me_ = get_comm_rank(MPI_COMM_WORLD);
  int units_ = get_comm_size(MPI_COMM_WORLD);
  std::array<std::size_t, 2> grid_ = get_grid_extents(units_);
  std::optional<Runtime> runtime_;
  int phase_ = 0;
};

[[noreturn]] void write_results_and_exit(const char* path) {
  for (auto& [name, times] : host_times) {
    std::ranges::sort(times);
    results[name + ":host_ns"] = times[times.size() / 2];
  }
  results["start_up:locality"] = static_cast<double>(get_locality_bytes());
  std::ofstream file(path);
  const char* separator = "{";
  for (const auto& [name, value] : results) {
    file << std::exchange(separator, ",") << "\n  \"" << name << "\": " << value;
  }
  file << "\n}\n" << std::flush;
  std::_Exit(file ? EXIT_SUCCESS : EXIT_FAILURE);  // Skips the slow teardown of thousands of units.
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  if (argc != 3) {
    return EXIT_FAILURE;
  }
  fletch::bench::Experiment experiment(std::stoi(argv[1]));
  experiment.run();
  fletch::bench::write_results_and_exit(argv[2]);
}
