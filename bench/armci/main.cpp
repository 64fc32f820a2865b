// One Global Arrays program on dart-armci and on ARMCI-MPI, in alternating batches.

#include <algorithm>
#include <cstdlib>

#include "bench/armci/cases.h"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

const GaProgram& on_fletch = ga_program;
const GaProgram& on_armci_mpi = ga_program_on_armci_mpi;

Variant make_variant(const GaProgram& program, const char* name, Batch run, bool (*check)(size_t)) {
  return {.name = name,
          .run = std::move(run),
          .prepare = [&program](size_t /*count*/) { program.refill(); },
          .check =
              [check](size_t count) {
                require(check == nullptr || check(count), "the Global Arrays result differs from the expected value");
              }};
}

void compare_with_arrays(Trial& trial, int patch_size, int extra_array_count, const Variant& subject,
                         const std::vector<Variant>& references) {
  on_fletch.open(patch_size, extra_array_count);
  on_armci_mpi.open(patch_size, extra_array_count);
  trial.compare(subject, references);
  on_armci_mpi.close();
  on_fletch.close();
}

void compare_case(Trial& trial, const GaCase& fletch_case, const GaCase& reference_case) {
  Variant reference = make_variant(on_armci_mpi, "ARMCI-MPI", reference_case.run, reference_case.check);
  reference.target = get_node_count() == 1 ? fletch_case.target : 1;
  compare_with_arrays(trial, fletch_case.patch_size, fletch_case.extra_array_count,
                      make_variant(on_fletch, "", fletch_case.run, fletch_case.check), {reference});
}

/// Fixed work and not a fixed time, so that cycles lost to a progress thread count.
[[gnu::noinline]] void run_steps(size_t steps) {
  double value = 1;
  for (size_t step = 0; step < steps; ++step) value = value * 0.999 + 1;
  do_not_optimize(value);
}

size_t calibrate_steps_per_millisecond() {
  constexpr size_t kSteps = 500000;
  double fastest = 1;
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double start = get_seconds();
    run_steps(kSteps);
    fastest = std::min(fastest, get_seconds() - start);
  }
  return static_cast<size_t>(allreduce_max(kSteps * 1e-3 / fastest));
}

size_t mean_steps = 0;

void run_uniform_task(size_t /*task*/) { run_steps(mean_steps); }

/// Takes 0.5 to 1.5 times the mean. Equal tasks run in lockstep, so a target would enter MPI just when it is accessed.
void run_variable_task(size_t task) { run_steps(mean_steps * (12 + task * 7 % 25) / 24); }

/// Parallel efficiency is the time of computing alone over the time of the loop.
void compare_tasks(Trial& trial, void (*compute)(size_t)) {
  constexpr size_t kTasksPerProcess = 50;
  constexpr int kPatchSize = 32;
  mean_steps = calibrate_steps_per_millisecond();
  const auto make_task_variant = [compute](const GaProgram& program, const char* name) {
    Variant variant = make_variant(
        program, name, [&program, compute](size_t count) { program.run_tasks(count, compute); }, program.check_tasks);
    variant.count = kTasksPerProcess;
    return variant;
  };
  const Variant compute_only{
      .name = "compute only", .run = repeat(compute), .target = 1 / 0.9, .count = kTasksPerProcess};
  compare_with_arrays(trial, kPatchSize, 0, make_task_variant(on_fletch, ""),
                      {compute_only, make_task_variant(on_armci_mpi, "ARMCI-MPI")});
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  using namespace fletch::bench;
  // With its default, ARMCI-MPI gives wrong results on Debian's MPICH.
  setenv("ARMCI_USE_WIN_ALLOCATE", "0", 0);
  MPI_Init(&argc, &argv);
  on_fletch.start();
  on_armci_mpi.start();
  for (int i = 0; on_fletch.cases[i].name != nullptr; ++i) {
    register_case(on_fletch.cases[i].name,
                  [i](Trial& trial) { compare_case(trial, on_fletch.cases[i], on_armci_mpi.cases[i]); });
  }
  register_case("task_loop/1ms", [](Trial& trial) { compare_tasks(trial, run_uniform_task); });
  register_case("task_loop/0.5_to_1.5ms", [](Trial& trial) { compare_tasks(trial, run_variable_task); });
  const int status = run_benchmarks(argc, argv);
  on_armci_mpi.stop();
  on_fletch.stop();
  MPI_Finalize();
  return status;
}
