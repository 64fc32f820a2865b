#include <dash/dart/if/dartx_mpi.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// Creates and leaks one object of each kind, and returns their ids.
std::vector<std::int64_t> create_leaked_objects() {
  dart_team_t team = DART_TEAM_NULL;
  dart_gptr_t on_all = DART_GPTR_NULL;
  dart_gptr_t on_team = DART_GPTR_NULL;
  dart_gptr_t registered = DART_GPTR_NULL;
  dart_gptr_t local = DART_GPTR_NULL;
  static uint64_t word = 0;
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
  EXPECT_OK(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, kWord, &on_all));
  EXPECT_OK(dart_team_memalloc_aligned(team, 1, kWord, &on_team));
  EXPECT_OK(dart_team_memregister(team, 1, kWord, &word, &registered));
  EXPECT_OK(dart_memalloc(1, kWord, &local));
  EXPECT_EQ(fetch_word(make_gptr_at(on_team, get_next_rank()), DART_OP_SUM, 1), 0U);
  return {team, on_all.segid, on_team.segid, registered.segid, static_cast<std::int64_t>(local.addr_or_offs.offset)};
}

TEST(Lifetime, UnitsAreWorldRanks) {
  dart_global_unit_t me;
  size_t size = 0;
  EXPECT_TRUE(dart_initialized());
  EXPECT_OK(dart_myid(&me));
  EXPECT_OK(dart_size(&size));
  EXPECT_EQ(me.id, my_rank());
  EXPECT_EQ(static_cast<int>(size), world_size());
  EXPECT_EQ(get_team_members(DART_TEAM_ALL), get_all_ranks());
}

TEST(Lifetime, ASecondInitFailsWithoutSideEffects) {
  dart_thread_support_level_t provided = DART_THREAD_SINGLE;
  EXPECT_CODE(DART_ERR_OTHER, dart_init(nullptr, nullptr));
  EXPECT_CODE(DART_ERR_OTHER, dart_init_thread(nullptr, nullptr, &provided));
  expect_usable(DART_TEAM_ALL);
}

TEST(Lifetime, InitOnASubcommunicatorNeedsNoOtherProcess) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() > 0 ? 0 : MPI_UNDEFINED, -my_rank(), &comm);
  EXPECT_OK(dart_exit());
  EXPECT_CODE(comm == MPI_COMM_NULL ? DART_ERR_INVAL : DART_OK, dartx_init_comm(comm));
  if (comm != MPI_COMM_NULL) {
    dart_global_unit_t me;
    EXPECT_OK(dart_myid(&me));
    EXPECT_EQ(me.id, world_size() - 1 - my_rank());
    const int one = 1;
    int unit_count = 0;
    EXPECT_OK(dart_allreduce(&one, &unit_count, 1, DART_TYPE_INT, DART_OP_SUM, DART_TEAM_ALL));
    EXPECT_EQ(unit_count, world_size() - 1);
    EXPECT_OK(dart_exit());
    MPI_Comm_free(&comm);
  }
  start_runtime();
  expect_usable(DART_TEAM_ALL);
}

TEST(Lifetime, ExitUnblocksTheSenderOfAnUnmatchedLongMessage) {
  if (my_rank() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // By now the receiver is in dart_exit.
    const Bytes message(1000003);
    EXPECT_OK(dart_send(message.data(), message.size(), kByte, 0, get_next_rank()));
  }
  restart_runtime();
  expect_usable(DART_TEAM_ALL);
}

TEST(Lifetime, ExitReleasesLeakedObjects) {
  restart_runtime();
  const std::vector<std::int64_t> first = create_leaked_objects();
  EXPECT_EQ(first, (std::vector<std::int64_t>{1, 1, 1, -1, first.back()}));
  dart_lock_t held = DART_LOCK_NULL;
  EXPECT_OK(dart_team_lock_init(DART_TEAM_ALL, &held));
  if (my_rank() == 0) {
    EXPECT_OK(dart_lock_acquire(held));
  }

  restart_runtime();
  EXPECT_INVAL(dart_barrier(1));
  EXPECT_EQ(create_leaked_objects(), first);
  EXPECT_FALSE(dart_lock_initialized(held));
  EXPECT_INVAL(dart_lock_acquire(held));
  EXPECT_OK(dart_team_lock_destroy(&held));
  restart_runtime();
}

TEST(Lifetime, ExitKeepsMpiInitializedAndLeaksNoThreadOrDescriptor) {
  const std::int64_t descriptors = get_descriptor_count();
  const std::int64_t threads = get_thread_count();
  EXPECT_OK(dart_exit());
  EXPECT_FALSE(dart_initialized());
  EXPECT_EQ(dartx_team_serial(DART_TEAM_ALL), 0U);
  EXPECT_CODE(DART_ERR_OTHER, dart_exit());
  run_world_barrier();

  const bool progress_thread = get_node_count() > 1 && has_asynchronous_progress();
  // A joined thread may stay listed for a moment.
  for (int waited = 0; waited < 1000 && progress_thread && get_thread_count() == threads; ++waited) {
    sleep_ms(1);
  }
  EXPECT_EQ(threads - get_thread_count(), progress_thread ? 1 : 0);

  dart_thread_support_level_t provided = DART_THREAD_SINGLE;
  EXPECT_OK(dart_init_thread(nullptr, nullptr, &provided));
  EXPECT_EQ(provided, is_multithreaded() ? DART_THREAD_MULTIPLE : DART_THREAD_SINGLE);
  if (get_node_count() == 1) {  // MPI opens sockets lazily.
    EXPECT_LE(get_descriptor_count(), descriptors);
  }
}

TEST(Lifetime, ExitCompletesTransfersStillInFlight) {
  dart_gptr_t cells = DART_GPTR_NULL;
  const Words values(100, 7);
  EXPECT_OK(dart_team_memalloc_aligned(DART_TEAM_ALL, values.size(), kWord, &cells));
  EXPECT_OK(dart_put(make_gptr_at(cells, get_next_rank()), values.data(), 1, kWord, kWord));
  EXPECT_OK(dart_accumulate(make_gptr_at(cells, get_previous_rank(), 8), values.data(), 99, kWord, DART_OP_SUM));
  restart_runtime();
  const Array<uint64_t> fresh(values.size());
  EXPECT_SAME(fresh.local(), Words(values.size()));
}

TEST(Lifetime, TheConfigurationIsOneWritableRecord) {
  dart_config_t* config = nullptr;
  dart_config_t* again = nullptr;
  dart_config(&config);
  EXPECT_EQ(config->log_enabled, 1);
  config->log_enabled = 0;
  dart_config(&again);
  EXPECT_EQ(again->log_enabled, 0);
  config->log_enabled = 1;
}

TEST(Errors, EachCodeHasItsOwnText) {
  std::vector<std::string> texts;
  for (const dart_ret_t code :
       {DART_OK, DART_PENDING, DART_ERR_INVAL, DART_ERR_NOTFOUND, DART_ERR_NOTINIT, DART_ERR_NOMEM, DART_ERR_OTHER}) {
    texts.emplace_back(dartx_strerror(code));
    EXPECT_FALSE(texts.back().empty());
    EXPECT_EQ(std::ranges::count(texts, texts.back()), 1);
  }
  EXPECT_STRNE(dartx_strerror(static_cast<dart_ret_t>(77)), nullptr);
  const std::string version = dartx_version();
  EXPECT_EQ(std::ranges::count(version, '.'), 2) << version;
}

TEST(Errors, TheLastMessageNamesTheCallTheUnitAndTheValue) {
  EXPECT_INVAL(dart_barrier(kUnknownTeam));
  run_barrier();
  const std::string message = dartx_last_error();
  for (const std::string& part :
       {std::string("dart_barrier"), "unit " + std::to_string(my_rank()), std::to_string(kUnknownTeam)}) {
    EXPECT_NE(message.find(part), std::string::npos) << message << " lacks " << part;
  }
}

}  // namespace
}  // namespace fletch::test
