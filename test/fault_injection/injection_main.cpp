// Makes each allocation and each MPI call of each case fail in turn, on one unit. The `inject` script runs it.
//
//   injection POSITION_FILE FIRST_SWEEP FIRST_INDEX FILTER
//
// A sweep covers one case, kind of failure and unit. FILTER is a regular expression for names such as `lock/mpi`.
// Before each injection, unit 0 appends "SWEEP INDEX NAME UNIT" to POSITION_FILE.

#include <mpi.h>
#include <regex.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <print>
#include <string>
#include <vector>

#include "test/fault_injection/injection_cases.hpp"
#include "test/fault_injection/injector.hpp"
#include "test/fault_injection/program.hpp"

namespace fletch::test {

int count_units(bool condition) {
  int count = condition ? 1 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Iallreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) sched_yield();
  return count;
}

bool check_uniform_result(dart_ret_t code) {
  const int failure_count = count_units(code != DART_OK);
  CHECK(failure_count == 0 || failure_count == get_unit_count());
  return failure_count == 0;
}

void check_team(dart_team_t team, int size) {
  static long round = 0;
  const long input = ++round;
  long sum = 0;
  CHECK(dart_allreduce(&input, &sum, 1, DART_TYPE_LONG, DART_OP_SUM, team) == DART_OK);
  CHECK(sum == input * size);
}

namespace {

constexpr unsigned kHangTimeoutSeconds = 10;

struct Sweep {
  const InjectionCase* injection_case;
  FailureKind kind;
  int unit;

  [[nodiscard]] std::string get_name() const {
    return injection_case->name + (kind == FailureKind::kMpi ? "/mpi" : "/new");
  }
};

/// Returns false if the case makes fewer than `index + 1` calls.
bool run_injection(const Sweep& sweep, int index) {
  alarm(kHangTimeoutSeconds);
  dart_team_t team = DART_TEAM_NULL;
  CHECK(dart_team_clone(DART_TEAM_ALL, &team) == DART_OK);
  schedule_failure(sweep.kind, get_unit_id() == sweep.unit ? index : -1);
  sweep.injection_case->run(team);
  const bool has_failed = count_units(get_failed_function() != nullptr) != 0;
  // A collective that does not synchronize leaves its error to the next one that does.
  CHECK(check_uniform_result(dart_barrier(team)) || has_failed);
  check_team(team, get_unit_count());
  CHECK(dart_team_destroy(&team) == DART_OK);
  return has_failed;
}

void run_sweeps(const char* position_path, int first_sweep, int first_index, const regex_t& filter) {
  std::vector<InjectionCase> cases = make_object_cases();
  cases.append_range(make_one_sided_cases());
  cases.append_range(make_collective_cases());
  std::vector<Sweep> sweeps;
  for (const InjectionCase& injection_case : cases) {
    for (int unit = 0; unit < get_unit_count(); ++unit)
      sweeps.push_back({&injection_case, FailureKind::kAllocation, unit});
    sweeps.push_back({&injection_case, FailureKind::kMpi, 0});  // Each of these may cost a launch.
  }
  int injection_count = 0;
  for (int number = first_sweep; number < std::ssize(sweeps); ++number) {
    const Sweep& sweep = sweeps[number];
    if (regexec(&filter, sweep.get_name().c_str(), 0, nullptr, 0) != 0) continue;
    for (int index = number == first_sweep ? first_index : 0;; ++index, ++injection_count) {
      count_units(true);
      if (get_unit_id() == 0) {
        std::ofstream position(position_path, std::ios::app);
        std::println(position, "{} {} {} {}", number, index, sweep.get_name(), sweep.unit);
      }
      count_units(true);
      if (!run_injection(sweep, index)) break;
    }
  }
  if (get_unit_id() == 0) std::println("recovered from {} failures", injection_count);
}

}  // namespace
}  // namespace fletch::test

int main(int argc, char** argv) {
  regex_t filter;
  CHECK(argc == 5 && regcomp(&filter, argv[4], REG_EXTENDED | REG_NOSUB) == 0);
  std::signal(SIGALRM, [](int) { check(false, "a unit was left waiting", __LINE__); });
  init_runtime();
  fletch::test::run_sweeps(argv[1], std::stoi(argv[2]), std::stoi(argv[3]), filter);
  regfree(&filter);
  exit_runtime();
}
