#include "bench/support/job.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <print>
#include <string_view>
#include <thread>
#include <vector>

namespace fletch::bench {
namespace {

std::string running_case = "a benchmark";

template <typename Value>
std::vector<Value> allgather(const Value& local) {
  std::vector<Value> all(get_unit_count());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&local, sizeof local, MPI_BYTE, all.data(), sizeof local, MPI_BYTE, MPI_COMM_WORLD, &request);
  wait_yielding(request);
  return all;
}

struct HostInfo {
  int units = 0;
  int my_index = 0;
  cpu_set_t cores{};  ///< The union of its units' affinity masks.
};

HostInfo query_host() {
  struct UnitPlacement {
    std::array<char, MPI_MAX_PROCESSOR_NAME> host;
    cpu_set_t cores;
  } local{};
  int length = 0;
  MPI_Get_processor_name(local.host.data(), &length);
  sched_getaffinity(0, sizeof local.cores, &local.cores);
  const std::vector<UnitPlacement> placements = allgather(local);
  HostInfo host_info;
  for (int rank = 0; rank < get_unit_count(); ++rank) {
    if (placements[rank].host == local.host) {
      ++host_info.units;
      host_info.my_index += rank < get_rank() ? 1 : 0;
      CPU_OR(&host_info.cores, &host_info.cores, &placements[rank].cores);
    }
  }
  return host_info;
}

/// Divides the host's cores evenly among its units, unless the launcher has already bound them.
void bind_to_cores() {
  const HostInfo host_info = query_host();
  const int cores_per_unit = CPU_COUNT(&host_info.cores) / host_info.units;
  cpu_set_t local{};
  sched_getaffinity(0, sizeof local, &local);
  if (cores_per_unit == 0 || !CPU_EQUAL(&local, &host_info.cores)) {
    return;
  }
  for (int core = 0, index = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &local) && index++ / cores_per_unit != host_info.my_index) {
      CPU_CLR(core, &local);
    }
  }
  sched_setaffinity(0, sizeof local, &local);
}

}  // namespace

int get_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int get_unit_count() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

int get_node_count() {
  static const int count = [] {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int rank_on_node = 0;
    MPI_Comm_rank(node, &rank_on_node);
    MPI_Comm_free(&node);
    const std::vector<int> ranks = allgather(rank_on_node);
    return static_cast<int>(std::ranges::count(ranks, 0));
  }();
  return count;
}

bool is_oversubscribed() {
  static const bool result = [] {
    const HostInfo host_info = query_host();
    return allreduce_max(host_info.units - CPU_COUNT(&host_info.cores)) > 0;
  }();
  return result;
}

void start_mpi(int& argc, char** argv) {
  char** const end = std::remove(argv, argv + argc, std::string_view("--threads"));
  const int level = end == argv + argc ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
  argc = static_cast<int>(end - argv);
  *end = nullptr;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, level, &provided);
  bind_to_cores();
}

bool has_thread_multiple() {
  int level = 0;
  MPI_Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

void wait_yielding(MPI_Request& request) {
  constexpr unsigned kPollsPerYield = 16;
  int done = 0;
  for (unsigned polls = 1; done == 0; ++polls) {
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (polls % kPollsPerYield == 0) {
      std::this_thread::yield();
    }
  }
}

double allreduce_max(double value) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD, &request);
  wait_yielding(request);
  return value;
}

void synchronize() { allreduce_max(0); }

double get_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void set_current_case(const std::string& name) { running_case = name; }

void abort_job(const char* message) {
  std::println(stderr, "{} failed on unit {}: {}", running_case, get_rank(), message);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

}  // namespace fletch::bench
