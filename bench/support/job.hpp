#pragma once

#include <mpi.h>

#include <string>

/// Queries and helpers for the benchmark's MPI job. MPI must be initialized.
namespace fletch::bench {

int get_rank();
int get_unit_count();
/// Collective on first use.
int get_node_count();
/// Collective on first use. Whether any host has more units than usable cores. Simulated nodes share a host.
bool is_oversubscribed();

/// Starts MPI, with MPI_THREAD_MULTIPLE if `--threads` is among the arguments, and removes that argument.
/// Binds the units to disjoint cores if there are enough, which a launcher cannot do for simulated nodes.
void start_mpi(int& argc, char** argv);
bool has_thread_multiple();

/// Polls `request` and yields the CPU. MPICH's blocking calls spin, which starves units that share the core.
void wait_yielding(MPI_Request& request);
/// Collective. Returns the maximum of `value` over all units.
double allreduce_max(double value);
/// Collective. A barrier that is also fast on an oversubscribed node.
void synchronize();

/// Seconds on a steady clock.
double get_seconds();

/// Sets the case name that `abort_job` prints.
void set_current_case(const std::string& name);

/// Prints `message` and calls MPI_Abort.
[[noreturn, gnu::cold]] void abort_job(const char* message);

/// Aborts the job with `message` if `condition` is false.
inline void require(bool condition, const char* message) {
  if (!condition) [[unlikely]] {
    abort_job(message);
  }
}

/// Aborts the job unless a DART, MPI or ARMCI call succeeded.
inline void check_status(int code) { require(code == 0, "a DART, MPI or ARMCI call returned a nonzero status"); }

}  // namespace fletch::bench
