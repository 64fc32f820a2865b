#include "bench/support/harness.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <format>
#include <iostream>
#include <sstream>
#include <string_view>

#include "bench/support/table.hpp"

namespace fletch::bench {
namespace {

constexpr double kBatchSeconds = 2e-3;
constexpr double kUnbatchedSeconds = 10e-3;
constexpr double kSingleRunSeconds = 0.25;
constexpr std::size_t kMinRounds = 3;
constexpr std::size_t kMaxRounds = 1001;
constexpr std::size_t kMaxCount = std::size_t{1} << 26;
constexpr std::string_view kSecondsOption = "--seconds=";

double seconds_per_case = 0.2;

/// The slowest unit's seconds for one batch.
double time_batch(const Variant& variant, std::size_t count) {
  if (variant.prepare) {
    variant.prepare(count);
  }
  synchronize();
  double seconds = 0;
  if (variant.timed) {
    seconds = variant.timed(count);
  } else {
    const double start = get_seconds();
    variant.run(count);
    seconds = get_seconds() - start;
  }
  seconds = allreduce_max(seconds);
  if (variant.check) {
    variant.check(count);
  }
  return seconds;
}

/// The result of calibrating a variant.
struct Calibration {
  std::size_t count = 1;
  /// The time measured during calibration, or 0. Set for an operation that is too slow to repeat in each round.
  double known_seconds = 0;
};

/// Warms the variant up and picks its batch size. A long batch is timed twice, so that one stall cannot end the search.
Calibration calibrate(const Variant& variant) {
  std::size_t count = std::max<std::size_t>(variant.count, 1);
  const double cold_seconds = time_batch(variant, count);
  while (variant.count == 0 && count < kMaxCount) {
    double seconds = time_batch(variant, count);
    if (const double single = std::min(cold_seconds, seconds); count == 1 && single > kUnbatchedSeconds) {
      return {.known_seconds = single > kSingleRunSeconds ? single : 0};
    }
    if (seconds > kBatchSeconds / 2) {
      seconds = std::min(seconds, time_batch(variant, count));
    }
    if (seconds > kBatchSeconds / 2) {
      break;
    }
    count *= static_cast<std::size_t>(std::min(kBatchSeconds / seconds, 32.0));
  }
  return {.count = count};
}

double compute_median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// Returns seconds per operation, indexed by variant and round.
std::vector<std::vector<double>> time_variants(const std::vector<const Variant*>& variants) {
  std::vector<Calibration> calibrations(variants.size());
  std::ranges::transform(variants, calibrations.begin(), [](const Variant* variant) { return calibrate(*variant); });
  std::vector<std::vector<double>> times(variants.size());
  const double start = get_seconds();
  for (std::size_t round = 0; round < kMaxRounds; ++round) {
    if (round >= kMinRounds && allreduce_max(get_seconds() - start) > seconds_per_case) {
      break;
    }
    for (std::size_t position = 0; position < variants.size(); ++position) {
      const std::size_t variant = (round + position) % variants.size();
      const auto [count, known] = calibrations[variant];
      times[variant].push_back(known > 0 ? known : time_batch(*variants[variant], count) / static_cast<double>(count));
    }
  }
  return times;
}

void print_help() {
  if (get_rank() == 0) {
    std::cout << "  --benchmark_filter=REGEX  run only the matching cases\n"
                 "  --benchmark_list_tests    list the cases\n"
                 "  --benchmark_out=FILE      also write the results as JSON\n"
                 "  --seconds=S               time spent on each case (default 0.2)\n"
                 "  --threads                 start MPI with MPI_THREAD_MULTIPLE\n";
  }
}

/// Parses and removes --seconds. Also removes --benchmark_out on all units but 0.
std::vector<char*> filter_arguments(int argc, char** argv) {
  std::vector<char*> forwarded;
  for (int i = 0; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument.starts_with(kSecondsOption)) {
      std::istringstream value{std::string(argument.substr(kSecondsOption.size()))};
      if (!(value >> seconds_per_case && value.eof() && seconds_per_case >= 0)) {
        abort_job(std::format("invalid option '{}': expected a number >= 0", argument).c_str());
      }
    } else if (get_rank() == 0 || !argument.starts_with("--benchmark_out")) {
      forwarded.push_back(argv[i]);
    }
  }
  return forwarded;
}

int run_cases(int argc, char** argv) {
  std::vector<char*> arguments = filter_arguments(argc, argv);
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data(), print_help);
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) {
    return EXIT_FAILURE;
  }
  benchmark::AddCustomContext("units", std::to_string(get_unit_count()));
  benchmark::AddCustomContext("nodes", std::to_string(get_node_count()));
  benchmark::AddCustomContext("crowded", is_oversubscribed() ? "yes" : "no");
  TableReporter table;
  std::ostream null_stream(nullptr);
  if (get_rank() != 0) {
    table.SetOutputStream(&null_stream);
    table.SetErrorStream(&null_stream);
  }
  const std::size_t cases = benchmark::RunSpecifiedBenchmarks(&table);
  benchmark::Shutdown();
  return cases > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

void Trial::compare(const Variant& subject, const std::vector<Variant>& references) {
  std::vector<const Variant*> variants{&subject};
  for (const Variant& reference : references) {
    variants.push_back(&reference);
  }
  std::vector<std::vector<double>> times;
  while (state_.KeepRunning()) {
    times = time_variants(variants);
    state_.SetIterationTime(compute_median(times[0]));
  }
  if (subject.target > 0) {
    set_counter(kSubjectTargetKey, subject.target * 1e9);
  }
  for (std::size_t variant = 1; variant < variants.size(); ++variant) {
    const Variant& reference = *variants[variant];
    std::vector<double> ratios(times[0].size());
    std::ranges::transform(times[0], times[variant], ratios.begin(), std::divides<>());
    set_counter(kTimePrefix + reference.name, compute_median(times[variant]) * 1e9);
    set_counter(kRatioPrefix + reference.name, compute_median(ratios));
    if (reference.target > 0) {
      set_counter(kTargetPrefix + reference.name, reference.target);
    }
  }
}

void Trial::set_counter(const std::string& name, double value) { state_.counters[name] = value; }

void register_case(const std::string& name, std::function<void(Trial&)> body) {
  auto run_case = [name, body = std::move(body)](benchmark::State& state) {
    set_current_case(name);
    Trial trial(state);
    body(trial);
  };
  // One iteration holds all rounds: otherwise Google Benchmark would pick a different count on each unit.
  benchmark::RegisterBenchmark(name.c_str(), run_case)->Iterations(1)->UseManualTime();
}

int run_benchmarks(int argc, char** argv) {
  int was_initialized = 0;
  MPI_Initialized(&was_initialized);
  if (was_initialized == 0) {
    start_mpi(argc, argv);
  }
  const int status = run_cases(argc, argv);
  if (was_initialized == 0) {
    MPI_Finalize();
  }
  return status;
}

}  // namespace fletch::bench
