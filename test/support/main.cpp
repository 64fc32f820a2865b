// GoogleTest on every unit of a job. Unit 0 reports, and a test fails if it fails anywhere.
//
//   --threads    initialize MPI with MPI_THREAD_MULTIPLE
//   --timeout=S  end the job, naming the test, if one test takes S seconds (default 120; 0 for never)
//   --jitter     inject random delays into each unit
//   --spin       let MPICH spin in its blocking calls even if there are more units than CPUs

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <format>
#include <print>
#include <string>

#include "test/support/jitter.hpp"
#include "test/support/job.hpp"
#include "test/support/mpich_yield.hpp"

namespace fletch::test {
namespace {

std::string& get_timeout_message() {
  static std::string message;
  return message;
}

void handle_timeout(int /*signal*/) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, get_timeout_message().data(), get_timeout_message().size());
  _exit(EXIT_FAILURE);
}

class JobListener : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    get_timeout_message() =
        std::format("[unit {}] timed out in {}.{}\n", my_rank(), test.test_suite_name(), test.name());
    alarm(static_cast<unsigned>(get_option("timeout", 120)));
  }

  // Prints failures immediately, because the job may hang before the test ends.
  void OnTestPartResult(const testing::TestPartResult& part) override {
    if (part.failed() && my_rank() != 0) {
      const std::string file = part.file_name() != nullptr ? part.file_name() : "";
      std::println(stderr, "[unit {}] {}:{}: {}", my_rank(), file, part.line_number(), part.message());
    }
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    const std::vector<std::int64_t> failed = allgather_world(test.result()->Failed() ? 1 : 0);
    alarm(0);
    for (int rank = 1; my_rank() == 0 && rank < world_size(); ++rank) {
      EXPECT_FALSE(failed[rank]) << "The test failed on unit " << rank;
    }
  }
};

int run_tests(int argc, char** argv) {
  start_job(argc, argv);
  set_mpich_yield(world_size() > sysconf(_SC_NPROCESSORS_ONLN) && get_option("spin", 0) == 0);
  testing::InitGoogleTest(&argc, argv);
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (my_rank() != 0) {
    delete listeners.Release(listeners.default_result_printer());
    delete listeners.Release(listeners.default_xml_generator());
  }
  listeners.Append(new JobListener);
  if (get_option("jitter", 0) != 0) listeners.Append(new Jitter);
  std::signal(SIGALRM, handle_timeout);

  const int result = RUN_ALL_TESTS();
  end_job();
  return testing::UnitTest::GetInstance()->Failed() ? EXIT_FAILURE : result;
}

}  // namespace
}  // namespace fletch::test

int main(int argc, char** argv) { return fletch::test::run_tests(argc, argv); }
