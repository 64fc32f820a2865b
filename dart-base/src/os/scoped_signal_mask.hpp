#pragma once

#include <csignal>
#include <initializer_list>

namespace fletch {

/// Blocks signals in the calling thread until destruction. Threads created meanwhile inherit the mask.
class ScopedSignalMask {
 public:
  /// Blocks all signals.
  ScopedSignalMask() {
    sigset_t blocked{};
    sigfillset(&blocked);
    pthread_sigmask(SIG_BLOCK, &blocked, &old_mask_);
  }
  explicit ScopedSignalMask(std::initializer_list<int> signals) {
    sigset_t blocked{};
    for (const int signal : signals) sigaddset(&blocked, signal);
    pthread_sigmask(SIG_BLOCK, &blocked, &old_mask_);
  }
  ScopedSignalMask(const ScopedSignalMask&) = delete;
  ScopedSignalMask& operator=(const ScopedSignalMask&) = delete;
  ~ScopedSignalMask() { pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr); }

 private:
  sigset_t old_mask_{};
};

}  // namespace fletch
