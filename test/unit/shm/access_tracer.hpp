#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <span>
#include <vector>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

/// Records every load and store that unmodified code makes in a range of memory. Each access faults, and its page stays
/// accessible for one instruction. For one thread.
class AccessTracer {
 public:
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
  static constexpr bool kIsSupported = true;
#else
  static constexpr bool kIsSupported = false;
#endif

  struct Access {
    std::size_t offset;
    int unit;
    bool is_store;
  };

  explicit AccessTracer(std::span<std::byte> memory) : memory_(memory) {
    accesses_.reserve(kMaxAccessCount);
    active_tracer = this;
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = handle_signal;
    sigaction(SIGSEGV, &action, &previous_fault_action_);
    sigaction(SIGTRAP, &action, &previous_trap_action_);
    mprotect(memory_.data(), memory_.size(), PROT_NONE);
  }
  AccessTracer(const AccessTracer&) = delete;
  AccessTracer& operator=(const AccessTracer&) = delete;
  ~AccessTracer() {
    mprotect(memory_.data(), memory_.size(), PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &previous_fault_action_, nullptr);
    sigaction(SIGTRAP, &previous_trap_action_, nullptr);
  }

  /// Attributes the following accesses to `unit`.
  void set_unit(int unit) {
    unit_ = unit;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  [[nodiscard]] const std::vector<Access>& get_accesses() const {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return accesses_;
  }

 private:
  static constexpr std::size_t kMaxAccessCount = 1 << 20;

  static void handle_signal([[maybe_unused]] int signal, [[maybe_unused]] siginfo_t* info,
                            [[maybe_unused]] void* context) {
#ifdef __x86_64__
    constexpr greg_t kTrapFlag = 0x100;
    constexpr greg_t kWriteFault = 2;
    constexpr std::size_t kPageBytes = 4 * kKiB;
    AccessTracer& tracer = *active_tracer;
    greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
    if (signal == SIGTRAP) {
      registers[REG_EFL] &= ~kTrapFlag;
      mprotect(tracer.memory_.data(), tracer.memory_.size(), PROT_NONE);
      return;
    }
    const auto offset = static_cast<std::size_t>(static_cast<std::byte*>(info->si_addr) - tracer.memory_.data());
    if (offset >= tracer.memory_.size() || tracer.accesses_.size() == kMaxAccessCount) std::abort();
    tracer.accesses_.push_back({offset, tracer.unit_, (registers[REG_ERR] & kWriteFault) != 0});
    mprotect(tracer.memory_.data() + round_down(offset, kPageBytes), kPageBytes, PROT_READ | PROT_WRITE);
    registers[REG_EFL] |= kTrapFlag;
#endif
  }

  static inline AccessTracer* active_tracer = nullptr;

  std::span<std::byte> memory_;
  std::vector<Access> accesses_;
  int unit_ = 0;
  struct sigaction previous_fault_action_ = {};
  struct sigaction previous_trap_action_ = {};
};

}  // namespace fletch
