// Times the runtime's main operations beside their references. The job's unit and node counts select the cases.

#include <print>

#include "bench/runtime/cases.hpp"
#include "bench/support/dart_main.hpp"

namespace fletch::bench {
namespace {

void add_cases_for_this_job() {
  add_large_collective_cases();
  if (is_oversubscribed()) {
    add_oversubscribed_cases();
    add_oversubscribed_rooted_cases();
    return;
  }
  add_team_cases();
  add_collective_cases();
  add_rooted_cases();
  if (is_single_node()) {
    add_node_memory_cases();
    add_allocation_cases();
    add_query_cases();
  } else {
    add_network_memory_cases();
  }
  if (get_unit_count() > 1) {
    add_signal_cases();
  }
  if (!is_single_node() && has_thread_multiple()) {
    add_progress_cases();
  } else if (!is_single_node() && get_rank() == 0) {
    std::println("Skipping the progress thread cases: they require --threads.");
  }
}

}  // namespace
}  // namespace fletch::bench

int main(int argc, char** argv) {
  return fletch::bench::run_on_dart(argc, argv, fletch::bench::add_cases_for_this_job);
}
