// Overhead and latency benefit of the progress thread. The runtime restarts before each batch, with the thread on or
// off.

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <random>
#include <thread>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

constexpr const char* kProgressSetting = "DART_PROGRESS";

void restart_runtime(const std::string& progress) {
  check_status(dart_exit());
  setenv(kProgressSetting, progress.c_str(), 1);
  check_status(dart_init(nullptr, nullptr));
}

/// Times `work` with DART_PROGRESS=auto against DART_PROGRESS=off.
void compare_on_and_off(Trial& trial, const Variant& work, double target_seconds, double target_ratio) {
  const char* setting = std::getenv(kProgressSetting);
  const std::string original_setting = setting != nullptr ? setting : "auto";
  Variant on = work;
  on.target = target_seconds;
  on.prepare = [](std::size_t) { restart_runtime("auto"); };
  Variant off = work;
  off.name = "progress off";
  off.target = target_ratio;
  off.prepare = [](std::size_t) { restart_runtime("off"); };
  trial.compare(on, {off});
  restart_runtime(original_setting);
}

/// Runs a chain of dependent arithmetic that takes about a microsecond.
void compute(std::size_t seed) {
  std::uint64_t state = seed;
  for (int step = 0; step < 1000; ++step) {
    state = (state ^ (state >> 29)) * 0x9E3779B97F4A7C15U + 1;
  }
  do_not_optimize(state);
}

void compute_for(double seconds) {
  for (const double end = get_seconds() + seconds; get_seconds() < end;) {
    compute(1);
  }
}

void sleep_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

/// Returns the median latency of a fetch-and-add that the first unit issues at a random time, while the last unit
/// spends 10 ms in `block_target`, outside DART and MPI.
double measure_blocked_target_latency(void (*block_target)(double seconds)) {
  constexpr double kBlockedSeconds = 10e-3;
  constexpr std::size_t kSamples = 7;
  std::mt19937 random(next_stamp());
  std::uniform_real_distribution<double> delay(2e-3, 5e-3);
  const int target = get_unit_count() - 1;
  const Allocation counter(sizeof(std::uint64_t));
  std::vector<double> latencies(kSamples);
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    if (get_rank() == target) {
      block_target(kBlockedSeconds);
    } else if (get_rank() == 0) {
      compute_for(delay(random));
      const double start = get_seconds();
      increment_and_check(counter.at(target), sample);
      latencies[sample] = get_seconds() - start;
    }
    synchronize();
  }
  std::ranges::sort(latencies);
  return latencies[kSamples / 2];
}

void add_latency_case(const std::string& name, void (*block_target)(double seconds)) {
  register_case(name, [block_target](Trial& trial) {
    auto sample = [block_target](std::size_t) { return measure_blocked_target_latency(block_target); };
    compare_on_and_off(trial, {.timed = sample, .count = 1}, 1e-3, 0);
  });
}

/// Returns the mean latency of back-to-back fetch-and-adds, while the last unit computes for 50 ms.
double measure_stream_latency(std::size_t /*count*/) {
  constexpr double kBlockedSeconds = 50e-3;
  const int target = get_unit_count() - 1;
  const Allocation counter(sizeof(std::uint64_t));
  const double start = get_seconds();
  std::size_t done = 0;
  if (get_rank() == target) compute_for(kBlockedSeconds);
  while (get_rank() == 0 && get_seconds() - start < kBlockedSeconds) {
    increment_and_check(counter.at(target), done++);
  }
  return done != 0 ? (get_seconds() - start) / static_cast<double>(done) : 0;
}

/// A second thread that polls MPI could slow a unit that is itself communicating.
double measure_waiting_target_latency(std::size_t count) {
  const Allocation counter(sizeof(std::uint64_t));
  const dart_gptr_t target = counter.at(get_unit_count() - 1);
  const double start = get_seconds();
  for (std::size_t i = 0; get_rank() == 0 && i < count; ++i) {
    increment_and_check(target, i);
  }
  return get_seconds() - start;
}

}  // namespace

void add_progress_cases() {
  register_case("progress/compute_loop",
                [](Trial& trial) { compare_on_and_off(trial, {.run = repeat(compute), .count = 5000}, 0, 1.04); });
  add_latency_case("progress/target_computes", compute_for);
  add_latency_case("progress/target_sleeps", sleep_for);
  register_case("progress/target_computes_stream", [](Trial& trial) {
    compare_on_and_off(trial, {.timed = measure_stream_latency, .count = 1}, 1e-3, 0);
  });
  register_case("progress/target_in_barrier", [](Trial& trial) {
    compare_on_and_off(trial, {.timed = measure_waiting_target_latency, .count = 1000}, 0, 0);
  });
}

}  // namespace fletch::bench
