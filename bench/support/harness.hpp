#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "bench/support/job.hpp"

namespace benchmark {
class State;
}

namespace fletch::bench {

/// Runs `count` operations. Every unit gets the same count, including idle units.
using Batch = std::function<void(std::size_t count)>;

/// Returns a batch that calls `operation(i)`, inlined, for i in [0, count).
template <typename Operation>
Batch repeat(Operation operation) {
  return [operation = std::move(operation)](std::size_t count) mutable {
    for (std::size_t i = 0; i < count; ++i) {
      operation(i);
    }
  };
}

/// Keeps the compiler from dropping `value` or the stores before it.
template <typename Value>
void do_not_optimize(const Value& value) {
  asm volatile("" : : "r,m"(value) : "memory");
}

/// One implementation of a case: the subject under test, or a reference.
struct Variant {
  std::string name = {};
  Batch run = {};
  /// For a reference, the maximum ratio of subject time to reference time. For the subject, the maximum seconds per
  /// operation. 0 means no target.
  double target = 0;
  /// Untimed, before each batch: change the data here. All units finish it before any starts the batch.
  Batch prepare = {};
  /// Untimed, once all units have finished a batch: check the results here.
  Batch check = {};
  /// Replaces `run`, for a batch that times itself. Returns the seconds of all `count` operations.
  std::function<double(std::size_t count)> timed = {};
  /// Operations in a batch. 0 picks a count that takes a few milliseconds.
  std::size_t count = 0;
};

/// A running case. Its body sets up, calls `compare` once on every unit, and cleans up.
class Trial {
 public:
  explicit Trial(benchmark::State& state) : state_(state) {}

  /// Times the variants in alternating batches, taking the maximum over all units. Reports each variant's median time
  /// per operation, and the median of the per-round ratios.
  void compare(const Variant& subject, const std::vector<Variant>& references = {});

  /// Reports an additional counter, such as a byte count.
  void set_counter(const std::string& name, double value);

 private:
  benchmark::State& state_;
};

/// Registers a case. All units register the same cases in the same order.
void register_case(const std::string& name, std::function<void(Trial&)> body);

/// Runs the cases and returns the exit status. Takes Google Benchmark's options; unit 0 prints and writes the JSON.
/// Initializes and finalizes MPI unless it is already initialized.
int run_benchmarks(int argc, char** argv);

}  // namespace fletch::bench
