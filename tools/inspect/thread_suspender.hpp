#pragma once

#include <map>
#include <string>
#include <vector>

#include "dart-base/src/os/scoped_signal_mask.hpp"

namespace fletch::inspect {

/// Blocks the job-control stop signals in the calling thread and the threads that it starts. Ctrl-Z would otherwise
/// leave the traced threads stopped.
inline ScopedSignalMask block_stop_signals() { return ScopedSignalMask({SIGTSTP, SIGTTIN, SIGTTOU}); }

/// Suspends threads with ptrace. It sends no signal, so the kernel resumes them however the calling thread exits.
class ThreadSuspender {
 public:
  /// Returns once each thread has stopped, exited, failed to attach or timed out.
  explicit ThreadSuspender(const std::vector<int>& threads);
  ThreadSuspender(const ThreadSuspender&) = delete;
  ThreadSuspender& operator=(const ThreadSuspender&) = delete;
  ~ThreadSuspender() { resume_threads(); }

  /// The reason why `thread` is not suspended, or "" if it is.
  [[nodiscard]] std::string get_error(int thread) const;
  void resume_threads();

 private:
  /// Both return false if the call must be retried.
  bool try_seize(int thread);
  bool poll_stop(int thread);

  std::map<int, int> pending_signals_;  ///< By stopped thread: the signal to deliver on detach, or 0.
  std::map<int, std::string> failures_;
};

/// Explains how to permit ptrace. `yama_scope` is kernel.yama.ptrace_scope, or 0 without Yama.
std::string describe_ptrace_denial(int yama_scope);

}  // namespace fletch::inspect
