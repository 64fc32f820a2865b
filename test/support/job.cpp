#include "test/support/job.hpp"

#include <chrono>
#include <string>
#include <thread>

#include "test/support/checks.hpp"

namespace fletch::test {
namespace {

struct Job {
  std::vector<std::string> arguments;
  int rank = 0;
  int size = 1;
  int thread_level = MPI_THREAD_SINGLE;
  std::vector<std::int64_t> node_leaders;
};

Job& get_job() {
  static Job instance;
  return instance;
}

int find_node_leader() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, my_rank(), MPI_INFO_NULL, &node);
  int lowest = my_rank();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibcast(&lowest, 1, MPI_INT, 0, node, &request);
  wait_for_request(&request);
  MPI_Comm_free(&node);
  return lowest;
}

}  // namespace

void start_job(int argc, char** argv) {
  get_job().arguments.assign(argv + 1, argv + argc);
  const int requested_level = get_option("threads", 0) != 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(nullptr, nullptr, requested_level, &get_job().thread_level);
  MPI_Comm_rank(MPI_COMM_WORLD, &get_job().rank);
  MPI_Comm_size(MPI_COMM_WORLD, &get_job().size);
  get_job().node_leaders = allgather_world(find_node_leader());
  start_runtime();
}

void end_job() {
  if (dart_initialized()) {
    EXPECT_OK(dart_exit());
  }
  MPI_Finalize();
}

void start_runtime() {
  dart_thread_support_level_t provided = DART_THREAD_SINGLE;
  if (!EXPECT_OK(dart_init_thread(nullptr, nullptr, &provided))) {
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

std::int64_t get_option(std::string_view name, std::int64_t default_value) {
  const std::string option = "--" + std::string(name);
  for (const std::string& argument : get_job().arguments) {
    if (argument == option) {
      return 1;
    }
    if (argument.starts_with(option + "=")) {
      return std::stoll(argument.substr(option.size() + 1));
    }
  }
  return default_value;
}

int my_rank() { return get_job().rank; }
int world_size() { return get_job().size; }
int get_next_rank() { return (my_rank() + 1) % world_size(); }
int get_previous_rank() { return (my_rank() + world_size() - 1) % world_size(); }
int get_node_leader(int rank) { return static_cast<int>(get_job().node_leaders.at(rank)); }
bool is_multithreaded() { return get_job().thread_level == MPI_THREAD_MULTIPLE; }

int get_node_count() {
  int count = 0;
  for (int rank = 0; rank < world_size(); ++rank) {
    count += get_node_leader(rank) == rank ? 1 : 0;
  }
  return count;
}

void wait_for_request(MPI_Request* request) {
  constexpr int kYieldsBeforeSleep = 100;
  int done = 0;
  for (int round = 0; MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0; ++round) {
    if (round < kYieldsBeforeSleep) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

void run_world_barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  wait_for_request(&request);
}

std::vector<std::int64_t> allgather_world(std::int64_t value) {
  std::vector<std::int64_t> values(world_size());
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&value, 1, MPI_INT64_T, values.data(), 1, MPI_INT64_T, MPI_COMM_WORLD, &request);
  wait_for_request(&request);
  return values;
}

void run_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back(body, thread);
  }
}

}  // namespace fletch::test
