#include <dash/dart/if/dartx.hpp>

#include "bench/examples/cases.hpp"
#include "bench/support/harness.hpp"

int main(int argc, char** argv) {
  using namespace fletch::bench;
  const dartx::Runtime runtime;
  add_gups_cases();
  add_stencil_cases();
  add_hash_table_cases();
  add_sort_cases();
  add_wrapper_cases();
  return run_benchmarks(argc, argv);
}
