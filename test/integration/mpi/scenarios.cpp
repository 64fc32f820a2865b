// Tests of start-up, shutdown and MPI's variations, each in a job of two units: `mpi_scenarios NAME`.

#include <dash/dart/if/dartx_mpi.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "test/fault_injection/program.hpp"
#include "test/integration/mpi/wrappers.hpp"

namespace {

/// Returns the rank.
int start_mpi() {
  int rank = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void stop_runtime_and_mpi() {
  exit_runtime();
  MPI_Finalize();
}

void check_byte_sums(dart_team_t team) {
  const std::vector<unsigned char> terms(1 << 20, 100);
  std::vector<unsigned char> sums(terms.size());
  CHECK(dart_allreduce(terms.data(), sums.data(), terms.size(), DART_TYPE_BYTE, DART_OP_SUM, team) == DART_OK);
  CHECK(sums == std::vector<unsigned char>(terms.size(), 200));
}

void exchange_messages(int tag) {
  const int peer = 1 - get_unit_id();
  for (const size_t count : {1, 100'000}) {
    const std::vector sent(count, get_unit_id());
    std::vector received(count, -1);
    CHECK(dart_sendrecv(sent.data(), count, DART_TYPE_INT, tag, peer, received.data(), count, DART_TYPE_INT, tag,
                        peer) == DART_OK);
    CHECK(received == std::vector(count, peer));
  }
}

void init_late_on_unit_1(int rank) {
  setenv("DART_HANG_WARN", "0.2", 1);
  if (rank == 1) usleep(600'000);
  init_runtime();
  stop_runtime_and_mpi();
}

void test_late_init() { init_late_on_unit_1(start_mpi()); }

void test_late_second_init() {
  const int rank = start_mpi();
  init_runtime();
  exit_runtime();
  init_late_on_unit_1(rank);
}

/// Unit 1 would go on without the runtime, and leave unit 0 waiting.
void test_init_fails_on_one_unit() {
  wrapper_state.fails_rank_translation = start_mpi() == 1;
  dart_init(nullptr, nullptr);
  MPI_Barrier(MPI_COMM_WORLD);
}

void test_separate_memory_model() {
  wrapper_state.has_separate_model = start_mpi() == 1;
  for (int attempt = 0; attempt < 2; ++attempt) {
    CHECK(dart_init(nullptr, nullptr) == DART_ERR_OTHER);
    CHECK(std::strstr(dartx_last_error(), "MPI_WIN_SEPARATE") != nullptr);
  }
  MPI_Finalize();
}

void test_small_tag_limit() {
  constexpr int kMaxTag = 32767;
  wrapper_state.tag_limit = kMaxTag;
  init_runtime();
  dart_group_t group = nullptr;
  dart_team_t team = DART_TEAM_NULL;
  dart_handle_t handle = DART_HANDLE_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK(dart_team_get_group(DART_TEAM_ALL, &group) == DART_OK);
  CHECK(dartx_team_create_from_group(group, kMaxTag, &team) == DART_OK && dart_group_destroy(&group) == DART_OK);
  CHECK(dartx_ibarrier(team, &handle) == DART_OK);
  check_byte_sums(team);
  CHECK(dart_wait(&handle) == DART_OK);
  CHECK(dartx_team_to_comm(team, &comm) == DART_OK && MPI_Comm_free(&comm) == MPI_SUCCESS);
  CHECK(dartx_team_from_comm(MPI_COMM_WORLD, &team) == DART_OK);
  exchange_messages(kMaxTag);
  CHECK(dart_send(&kMaxTag, 1, DART_TYPE_INT, kMaxTag + 1, 0) == DART_ERR_INVAL);
  exit_runtime();
}

void test_workaround_on_one_node() {
  wrapper_state.has_saturating_sums = start_mpi() == 1;
  init_runtime();
  check_byte_sums(DART_TEAM_ALL);
  stop_runtime_and_mpi();
}

/// A buffered put fails while a collective sends it. The collective completes, and the put's flush reports the error.
void test_background_error() {
  init_runtime();
  dart_gptr_t target = DART_GPTR_NULL;
  CHECK(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_INT, &target) == DART_OK);
  target.unitid = 1;
  const int value = get_unit_id() + 1;
  if (get_unit_id() == 0) {
    wrapper_state.fails_next_put = true;
    CHECK(dart_put(target, &value, 1, DART_TYPE_INT, DART_TYPE_INT) == DART_OK);
  }
  for (int round = 0, sum = 0; round < 2; ++round) {
    CHECK(dart_allreduce(&value, &sum, 1, DART_TYPE_INT, DART_OP_SUM, DART_TEAM_ALL) == DART_OK && sum == 3);
  }
  CHECK(!wrapper_state.fails_next_put);
  CHECK(dart_flush(target) == (get_unit_id() == 0 ? DART_ERR_OTHER : DART_OK));
  CHECK(dart_flush(target) == DART_OK);
  exit_runtime();
}

bool has_progress_thread() {
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (std::string name; std::ifstream(task.path() / "comm") >> name && name == "fletch-progress") return true;
  }
  return false;
}

/// Fortran's bindings call PMPI_Finalize. The progress thread must end before MPI runs its first callback.
void test_internal_finalize() {
  init_runtime();
  const auto check_no_progress_thread = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) -> int {
    // A joined thread may stay listed for a moment.
    for (int attempt = 0; attempt < 1000 && has_progress_thread(); ++attempt) usleep(1000);
    CHECK(!has_progress_thread());
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_no_progress_thread, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  PMPI_Finalize();
  CHECK(!dart_initialized());
}

/// A probe searches all unexpected messages, and polling with one can hang on libfabric.
void test_no_probes() {
  setenv("DART_PROFILE", "1", 1);
  init_runtime();
  exchange_messages(0);
  if (get_unit_id() == 0) usleep(10'000);
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK);
  exit_runtime();
  CHECK(wrapper_state.probe_count == 0);
}

void test_no_membarrier_in_init() {
  init_runtime();
  CHECK(wrapper_state.global_membarrier_count == 0);
  exit_runtime();
}

void test_sleep_only_under_contention() {
  init_runtime();
  wrapper_state.has_slow_yields = true;
  for (const long context_switches : {0, 1}) {
    wrapper_state.context_switches_per_yield = context_switches;
    wrapper_state.sleep_count = 0;
    if (get_unit_id() == 1) usleep(400'000);
    CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK);
    if (get_unit_id() == 0) CHECK((wrapper_state.sleep_count > 0) == (context_switches > 0));
  }
  exit_runtime();
}

/// On one node, nothing but the wait in dart_exit drives MPI for unit 0's put.
void test_exit_serves_registered_memory() {
  dart_gptr_t target = DART_GPTR_NULL;
  std::vector<int> words(100'000, 0);
  const std::vector<int> values(words.size(), 7);
  init_runtime();
  CHECK(dart_team_memregister(DART_TEAM_ALL, words.size(), DART_TYPE_INT, words.data(), &target) == DART_OK);
  target.unitid = 1;
  if (get_unit_id() == 0) {
    usleep(100'000);
    CHECK(dart_put(target, values.data(), values.size(), DART_TYPE_INT, DART_TYPE_INT) == DART_OK);
  }
  const bool is_target = get_unit_id() == 1;
  exit_runtime();
  CHECK(!is_target || words == values);
}

/// Open MPI across TCP hosts, with no choice of one-sided component.
void test_default_parameters() {
  dart_gptr_t target = DART_GPTR_NULL;
  int word = 0;
  const int value = 7;
  CHECK(dart_init_thread(nullptr, nullptr, nullptr) == DART_OK);
  CHECK(dart_team_memregister(DART_TEAM_ALL, 1, DART_TYPE_INT, &word, &target) == DART_OK);
  target.unitid = 1 - get_unit_id();
  CHECK(dart_put_blocking(target, &value, 1, DART_TYPE_INT, DART_TYPE_INT) == DART_OK);
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK && word == value);
  exit_runtime();
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> scenarios = {
      {"late-init", test_late_init},
      {"late-second-init", test_late_second_init},
      {"init-fails-on-one-unit", test_init_fails_on_one_unit},
      {"separate-memory-model", test_separate_memory_model},
      {"small-tag-limit", test_small_tag_limit},
      {"workaround-on-one-node", test_workaround_on_one_node},
      {"background-error", test_background_error},
      {"internal-finalize", test_internal_finalize},
      {"no-probes", test_no_probes},
      {"no-membarrier-in-init", test_no_membarrier_in_init},
      {"sleep-only-under-contention", test_sleep_only_under_contention},
      {"exit-serves-registered-memory", test_exit_serves_registered_memory},
      {"default-parameters", test_default_parameters},
  };
  CHECK(argc == 2 && scenarios.contains(argv[1]));
  scenarios.at(argv[1])();
}
