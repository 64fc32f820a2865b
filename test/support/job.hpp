#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

// Job queries and collectives that use only MPI, so that tests can use them as a reference for the runtime.
namespace fletch::test {

/// Starts MPI and the runtime. `--threads` asks for MPI_THREAD_MULTIPLE.
void start_job(int argc, char** argv);
void end_job();

/// Starts the runtime again after a test's own dart_exit.
void start_runtime();

/// The value of `--name=value`, 1 for a bare `--name`, or `default_value`.
std::int64_t get_option(std::string_view name, std::int64_t default_value);

int my_rank();
int world_size();
/// The next and the previous rank on a ring.
int get_next_rank();
int get_previous_rank();

int get_node_count();
/// Returns the lowest world rank on the node of `rank`, which identifies that node.
int get_node_leader(int rank);
bool is_multithreaded();

// These yield while they wait: blocking MPI calls spin for whole time slices on an oversubscribed node.
void wait_for_request(MPI_Request* request);
void run_world_barrier();
std::vector<std::int64_t> allgather_world(std::int64_t value);

/// Runs `body(0)` to `body(count - 1)` in concurrent threads, and joins them.
void run_threads(int count, const std::function<void(int)>& body);

}  // namespace fletch::test
