// Tests that flushes of different targets do not wait for each other.

#include <atomic>

#include "test/integration/runtime/common.hpp"
#include "test/integration/runtime/mpi_calls.hpp"

namespace fletch::test {
namespace {

Ranks select_remote_ranks() {
  return select_ranks([](int rank) { return get_node_leader(rank) != get_node_leader(0); });
}

// Unit 0 is alone on its node. Unit 1 stays outside MPI until every other unit has received a put from unit 0.
TEST(Flush, AThreadThatWaitsForOneUnitDelaysNoOtherUnit) {
  REQUIRE(is_multithreaded() && world_size() > 2 && get_node_count() == 2 && get_node_leader(1) == 1 &&
          std::ssize(select_remote_ranks()) == world_size() - 1);
  const Array<uint64_t> flags(2);
  const auto is_flag_set = [&] { return std::atomic_ref(flags[0]).load() != 0; };
  for (int rank = 1; my_rank() == 0 && rank < world_size(); ++rank) get_word(flags.at(rank));  // Connects.
  run_barrier();
  if (my_rank() == 0) {
    run_threads(2, [&](int thread) {
      sleep_ms(100 + 200 * thread);
      if (thread == 0) return put_word(flags.at(1, 1), 1);
      for (int rank = 2; rank < world_size(); ++rank) put_word(flags.at(rank), 1);
    });
  } else if (my_rank() == 1) {
    for (int waited = 0; waited < 10000 && !is_flag_set(); ++waited) sleep_ms(1);
    EXPECT_TRUE(is_flag_set()) << "a put to another unit waited for this one";
  } else {
    while (get_word(flags.at(my_rank())) == 0) sleep_ms(1);
    if (my_rank() == get_last_rank()) put_word(flags.at(1), 1);
  }
}

TEST(Flush, AllTargetsAreAskedBeforeAnyIsAwaited) {
  const Ranks targets = select_remote_ranks();
  REQUIRE(targets.size() > 1 && !has_asynchronous_progress());
  const Array<uint64_t> words(2);
  // The runtime may change between polling and blocking in the middle of a flush, but not in every round.
  bool has_overlapped = false;
  for (uint64_t round = 1; round <= 3; ++round) {
    run_barrier();
    // After a slow flush, the runtime polls a get on each target.
    if (my_rank() == targets.front()) sleep_ms(20);
    if (my_rank() != 0) continue;
    put_word(words.at(targets.front()), 1);
    for (const int target : targets) EXPECT_OK(dart_put(words.at(target, 1), &round, 1, kWord, kWord));
    record_next_flush();
    EXPECT_OK(dart_flush_all(words.at(0)));
    has_overlapped |= get_one_sided_count_at_flush() == get_mpi_call_counts().one_sided;
    for (const int target : targets) EXPECT_EQ(get_word(words.at(target, 1)), round);
  }
  EXPECT_EQ(has_overlapped, my_rank() == 0);
}

}  // namespace
}  // namespace fletch::test
