#include "bench/rpc/cases.hpp"
#include "bench/support/dart_main.hpp"

int main(int argc, char** argv) {
  return fletch::bench::run_on_dart(argc, argv, [] {
    fletch::bench::add_rpc_kernel_cases();
    fletch::bench::add_rpc_example_cases();
  });
}
