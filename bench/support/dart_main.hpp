#pragma once

#include <dash/dart/if/dart.h>

#include "bench/support/harness.hpp"

namespace fletch::bench {

/// The body of main() for a DART benchmark. MPI is initialized first, so that a case may restart DART.
inline int run_on_dart(int argc, char** argv, void (*add_cases)()) {
  start_mpi(argc, argv);
  check_status(dart_init(&argc, &argv));
  add_cases();
  const int status = run_benchmarks(argc, argv);
  check_status(dart_exit());
  MPI_Finalize();
  return status;
}

}  // namespace fletch::bench
