#pragma once

#include <atomic>

#include "dart-mpi/src/transport/window.hpp"

namespace fletch {

/// Tracks whether any thread may have a get or fetching atomic in MPI. A barrier completes those, and otherwise leaves
/// the window alone, so that puts can overlap it.
class PendingReads {
 public:
  /// Call after starting the operation.
  void record_read() {
    if (!has_reads_) has_reads_ = true;
  }

  void complete_reads(Window& window) {
    // A thread that finds `has_reads_` cleared by a flush that is still running must flush too.
    if (!has_reads_ && unfinished_flush_count_ == 0) return;
    ++unfinished_flush_count_;
    has_reads_ = false;
    try {
      window.flush_all(Completion::kLocal);
    } catch (...) {
      has_reads_ = true;
      --unfinished_flush_count_;
      throw;
    }
    --unfinished_flush_count_;
  }

 private:
  std::atomic<bool> has_reads_{false};
  std::atomic<int> unfinished_flush_count_{0};
};

}  // namespace fletch
