#include "test/integration/runtime/sleeping_target.hpp"

#include <filesystem>
#include <fstream>
#include <random>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {

void run_while_target_sleeps(const std::function<void()>& body) {
  // The target stays outside MPI until this file is gone.
  const std::string file = "fletch-poll-" + std::to_string(allgather_world(std::random_device()())[0]);
  run_world_barrier();
  run_world_barrier();  // The target has now processed everything sent before the first barrier.
  if (my_rank() == get_last_rank()) {
    EXPECT_TRUE(std::ofstream(file).put('x'));
    for (int waited = 0; waited < 10000 && std::filesystem::exists(file); ++waited) {
      sleep_ms(1);
    }
    EXPECT_FALSE(std::filesystem::remove(file)) << "unit 0 waited for this unit";
  } else if (my_rank() == 0) {
    for (int waited = 0; waited < 10000 && !std::filesystem::exists(file); ++waited) {
      sleep_ms(1);
      int found = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    body();
    std::filesystem::remove(file);
  }
}

}  // namespace fletch::test
