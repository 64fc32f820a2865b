#pragma once

#include <thread>

#include "dart-mpi/src/progress/progress_engine.hpp"

namespace fletch {

/// Drives MPI while the program computes, so that other nodes' operations on this unit complete.
class ProgressThread {
 public:
  /// Requires MPI_THREAD_MULTIPLE.
  explicit ProgressThread(const ProgressEngine& engine);

 private:
  std::jthread thread_;
};

}  // namespace fletch
