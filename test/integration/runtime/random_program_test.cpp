//   --seed=S     the program to run (default 1)
//   --steps=N    its length (default 600)
//   --seconds=T  continue with the following seeds for T seconds

#include "test/integration/runtime/random_program.hpp"

#include <ctime>
#include <deque>
#include <format>
#include <print>

namespace fletch::test {
namespace {

void run_programs(int threads) {
  std::deque<Team> roots;
  for (int thread = 0; thread < threads; ++thread) {
    roots.emplace_back(DART_TEAM_ALL, get_all_ranks());
  }
  const auto run = [&](int thread) {
    const std::time_t deadline = std::time(nullptr) + get_option("seconds", 0);
    for (std::int64_t seed = get_option("seed", 1), done = 0; done == 0; ++seed) {
      RandomProgram program(seed + (std::int64_t{thread} << 32), roots[thread], thread);
      for (std::int64_t step = 0, steps = get_option("steps", 600); step < steps; ++step) {
        SCOPED_TRACE(std::format("seed {}, thread {}, step {}", seed, thread, step));
        program.run_step();
      }
      done = allreduce_sum(roots[thread], std::time(nullptr) >= deadline || testing::Test::HasFailure() ? 1 : 0);
      if (done != 0 && thread == 0 && my_rank() == 0) {
        std::println("Ran seeds up to {}", seed);
      }
    }
  };
  threads == 1 ? run(0) : run_threads(threads, run);
}

TEST(RandomPrograms, MatchTheModel) { run_programs(1); }

TEST(RandomPrograms, MatchTheModelInThreads) {
  REQUIRE(is_multithreaded());
  run_programs(3);
}

}  // namespace
}  // namespace fletch::test
