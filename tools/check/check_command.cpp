#include <mpi.h>
#include <dash/dart/if/dartx.hpp>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "dart-base/src/util/text.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "tools/check/measurements.hpp"
#include "tools/check/problems.hpp"
#include "tools/check/report.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

/// The caller's rank without a runtime. Under another MPI's launcher, only that launcher knows it.
int guess_process_rank() {
  if (is_mpi_running() && get_comm_size(MPI_COMM_WORLD) > 1) return get_comm_rank(MPI_COMM_WORLD);
  for (const char* name : {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const char* value = std::getenv(name)) return text::to_number<int>(value).value_or(0);
  }
  return 0;
}

int report_results(const Command& command, const CheckResults& results) {
  if (command.json()) {
    print_check_results_as_json(results);
  } else {
    print_check_results(results);
  }
  flush_output();
  return results.problems.empty() ? EXIT_SUCCESS : EXIT_FAILURE;
}

int report_startup_failure(const Command& command) {
  if (guess_process_rank() != 0) {
    std::this_thread::sleep_for(
        std::chrono::seconds(1));  // The launcher ends the job, and its output, at the first exit.
    return EXIT_FAILURE;
  }
  CheckResults results;
  results.problems.push_back(
      {"startup_failed", dartx_last_error(), "change the launcher, limit or setting that the message names"});
  return report_results(command, results);
}

CheckResults run_measurements() {
  const NodeTeams teams;
  CheckResults results;
  results.environment = query_environment(teams);
  results.operations = verify_operations(teams.all);
  // Later steps rely on these operations.
  if (std::ranges::all_of(results.operations, &std::string::empty, &OperationResult::error)) {
    results.latencies = measure_latencies(teams);
    if (teams.leaders.size() > 1) results.remote_access = probe_remote_access(teams);
  }
  results.problems = find_problems(results, read_settings());
  return results;
}

int run_check(const Command& command) {
  setenv("DART_HANG_WARN", "20", 0);  // No step should take long, so name a hanging one early.
  if (dart_init(nullptr, nullptr) != DART_OK) return report_startup_failure(command);
  const CheckResults results = run_measurements();
  // Only unit 0 fails, so that the launcher does not cut its output short.
  const int status = dartx::all_units().rank() == 0 ? report_results(command, results) : EXIT_SUCCESS;
  dartx::check(dart_exit());
  return status;
}

void declare_check(Command& command) {
  command.set_footer("Example: mpirun -n 4 fletch check\nRun it on two nodes or more, as you would run your program.");
  command.set_action([&] { return run_check(command); });
}

const Subcommand kCheckCommand("check", "Test a cluster's set-up for Fletch (run it under mpirun)", declare_check);

}  // namespace
}  // namespace fletch::tool
