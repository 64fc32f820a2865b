// A failure appears as a timeout: in each test, one unit waits for an operation that needs the runtime to make
// progress.

#include <array>
#include <atomic>
#include <string_view>

#include "test/integration/runtime/completion_modes.hpp"
#include "test/integration/runtime/sleeping_target.hpp"

namespace fletch::test {
namespace {

constexpr uint64_t kDoneMarker = 1000;

/// Runs every kind of one-sided operation on three words of `unit`, and finally stores kDoneMarker in the first.
void run_one_sided_operations(const Array<uint64_t>& words, int unit) {
  uint64_t old = 0;
  const Words values{3, 4};
  put_word(words.at(unit, 1), 2);
  EXPECT_EQ(get_word(words.at(unit, 1)), 2U);
  EXPECT_OK(dart_accumulate(words.at(unit, 2), &values[0], 1, kWord, DART_OP_SUM));
  EXPECT_OK(dart_compare_and_swap(words.at(unit, 2), &values[1], &values[0], &old, kWord));
  EXPECT_EQ(fetch_word(words.at(unit, 2), DART_OP_NO_OP), 4U);
  fetch_word(words.at(unit), DART_OP_REPLACE, kDoneMarker);
}

void poll_local_flag(dart_gptr_t flag, uint64_t value) {
  while (get_word(flag) < value) {
  }
}

SUITE_FOR_EVERY_MEMORY(Progress);

TEST_P(Progress, ALocallyCompleteFlagPublishesAHalo) {
  const ByteArray halo(2000, DART_TEAM_ALL, GetParam());
  const Array<uint64_t> flags(2, DART_TEAM_ALL, GetParam());
  const auto notify = [](dart_gptr_t flag, const uint64_t& round) {
    dart_handle_t handle = DART_HANDLE_NULL;
    EXPECT_OK(dart_put_handle(flag, &round, 1, kWord, kWord, &handle));
    EXPECT_OK(dart_wait_local(&handle));
  };
  for (uint64_t round = 1; round <= 10; ++round) {
    Bytes fetched(2000);
    copy_bytes(halo.local(), 0, make_pattern(2000, round));
    notify(flags.at(get_next_rank()), round);
    poll_local_flag(flags.at(my_rank()), round);
    EXPECT_OK(dart_get_blocking(fetched.data(), halo.at(get_previous_rank()), 2000, kByte, kByte));
    EXPECT_SAME(fetched, make_pattern(2000, round));
    notify(flags.at(get_previous_rank(), 1), round);
    poll_local_flag(flags.at(my_rank(), 1), round);
  }
}

TEST_P(Progress, SpinningOnAFetchSeesRemoteUpdates) {
  const Array<uint64_t> event(1, DART_TEAM_ALL, GetParam());
  const uint64_t one = 1;
  for (uint64_t round = 1; round <= 5; ++round) {
    EXPECT_OK(dart_accumulate(event.at(get_next_rank()), &one, 1, kWord, DART_OP_SUM));
    for (uint64_t seen = 0; seen < round;) {
      EXPECT_OK(dart_fetch_and_op(event.at(my_rank()), &one, &seen, kWord, DART_OP_NO_OP));
      EXPECT_OK(dart_flush_local(event.at(my_rank())));
    }
  }
}

TEST_P(Progress, TheTargetMayBlockInAnMpiCall) {
  REQUIRE(world_size() > 1);
  const Array<uint64_t> words(3, DART_TEAM_ALL, GetParam());
  const Lock lock;
  if (my_rank() == get_last_rank()) {
    EXPECT_OK(dart_lock_acquire(lock));
    run_one_sided_operations(words, 0);
    EXPECT_OK(dart_lock_release(lock));
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  } else if (my_rank() == 0) {
    MPI_Recv(nullptr, 0, MPI_BYTE, get_last_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT_EQ(get_word(words.at(0)), kDoneMarker);
  }
}

TEST_P(Progress, TheTargetMaySleep) {
  REQUIRE(has_asynchronous_progress() && (GetParam() != Memory::kRegistered || get_node_count() > 1));
  const Array<uint64_t> words(3, DART_TEAM_ALL, GetParam());
  if (my_rank() == get_last_rank()) {
    run_one_sided_operations(words, 0);
  }
  while (my_rank() == 0 && std::atomic_ref(words[0]).load() != kDoneMarker) {
    sleep_ms(1);
  }
}

/// Open MPI 5 waits for the target whenever it starts an operation.
bool can_start_without_target() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  const std::string_view text(version.data());
  return !text.starts_with("Open MPI") || text.starts_with("Open MPI v4");
}

TEST(Polling, ATestDoesNotWaitForOperationsStartedAfterAnEarlierTest) {
  REQUIRE(get_node_leader(0) != get_node_leader(get_last_rank()) && can_start_without_target());
  const Array<uint64_t> words(2);
  dart_handle_t handle = DART_HANDLE_NULL;
  int32_t done = 0;
  uint64_t word = 0;
  get_word(words.at(get_last_rank()));  // Establishes the connection.
  run_while_target_sleeps([&] {
    EXPECT_OK(dart_get_handle(&word, words.at(get_last_rank()), 1, kWord, kWord, &handle));
    EXPECT_OK(dart_test(&handle, &done));
  });
  run_while_target_sleeps([&] {
    EXPECT_OK(dart_get(&word, words.at(get_last_rank(), 1), 1, kWord, kWord));
    EXPECT_OK(dart_test(&handle, &done));
  });
  EXPECT_OK(dart_wait(&handle));
  EXPECT_OK(dart_flush_all(words.at(0)));
}

TEST(Polling, ATestSucceedsDespiteNewOperationsAndASlowTarget) {
  const Array<uint64_t> words(2);
  const uint64_t one = 1;
  if (my_rank() == 0) {
    dart_handle_t handle = DART_HANDLE_NULL;
    int32_t done = 0;
    EXPECT_OK(dart_put_handle(words.at(get_last_rank()), &one, 1, kWord, kWord, &handle));
    for (int round = 0; round < 5000 && done == 0; ++round) {
      EXPECT_OK(dart_put(words.at(get_last_rank(), 1), &one, 1, kWord, kWord));
      EXPECT_OK(dart_test(&handle, &done));
      sleep_ms(1);
    }
    EXPECT_NE(done, 0);
    EXPECT_OK(dart_flush(words.at(get_last_rank())));
  }
  MPI_Request finished = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &finished);
  for (int done = 0; done == 0; sleep_ms(20)) {
    MPI_Test(&finished, &done, MPI_STATUS_IGNORE);
  }
}

TEST(Buffering, EveryKindOfWaitSendsWhatIsBuffered) {
  const Team self_team(DART_TEAM_ALL, {my_rank()});
  const Array<uint64_t> flag(1);
  const Array<uint64_t> own(1, self_team);
  const dart_gptr_t cell = own.at(0);
  dart_handle_t none = DART_HANDLE_NULL;
  int32_t done = 0;
  const uint64_t one = 1;
  uint64_t word = 0;
  const std::vector<std::function<void()>> waits{
      [&] { EXPECT_OK(dart_flush(cell)); },
      [&] { EXPECT_OK(dart_flush_local(cell)); },
      [&] { EXPECT_OK(dart_flush_all(cell)); },
      [&] { EXPECT_OK(dart_flush_local_all(cell)); },
      [&] { EXPECT_OK(dart_wait(&none)); },
      [&] { EXPECT_OK(dart_test_local(&none, &done)); },
      [&] { get_word(cell); },
      [&] { put_word(cell, 0); },
      [&] { run_barrier(self_team); },
      [&] { allreduce_sum(self_team, 1); },
      [&] { EXPECT_OK(dartx_wait_until(cell, DARTX_CMP_EQ, 0, 0, nullptr)); },
      [&] { EXPECT_OK(dart_sendrecv(&one, 1, kWord, 0, my_rank(), &word, 1, kWord, 0, my_rank())); },
  };
  for (size_t index = 0; index < waits.size(); ++index) {
    if (my_rank() == 0) {
      EXPECT_OK(dart_accumulate(flag.at(get_last_rank()), &one, 1, kWord, DART_OP_SUM));
      waits[index]();
    }
    if (my_rank() == get_last_rank()) {
      SCOPED_TRACE(index);
      EXPECT_OK(dartx_wait_until(flag.at(my_rank()), DARTX_CMP_GT, index, 10, nullptr));
    }
    run_world_barrier();
  }
}

TEST(Buffering, ALockPollSendsWhatIsBuffered) {
  REQUIRE(world_size() > 1);
  const Lock lock;
  const Array<uint64_t> flag(1);
  const uint64_t one = 1;
  if (my_rank() == get_last_rank()) {
    EXPECT_OK(dart_lock_acquire(lock));
  }
  run_barrier();
  if (my_rank() == get_last_rank()) {
    poll_local_flag(flag.at(my_rank()), 1);
    EXPECT_OK(dart_lock_release(lock));
  } else if (my_rank() == 0) {
    EXPECT_OK(dart_put(flag.at(get_last_rank()), &one, 1, kWord, kWord));
    poll_until_done([&](int32_t* acquired) { return dart_lock_try_acquire(lock, acquired); });
    EXPECT_OK(dart_lock_release(lock));
  }
}

}  // namespace
}  // namespace fletch::test
