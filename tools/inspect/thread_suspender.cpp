#include "tools/inspect/thread_suspender.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <format>
#include <fstream>
#include <thread>

#include "dart-base/src/util/text.hpp"
#include "tools/inspect/process.hpp"

namespace fletch::inspect {
namespace {

constexpr auto kStopTimeout = std::chrono::seconds(3);
constexpr const char* kExited = "exited";

/// Calls `try_complete` on each thread until it has returned true for all, or `kStopTimeout` expires.
template <typename Operation>
void retry_until_complete(std::vector<int> threads, Operation try_complete) {
  const auto deadline = std::chrono::steady_clock::now() + kStopTimeout;
  for (;;) {
    std::erase_if(threads, try_complete);
    if (threads.empty() || std::chrono::steady_clock::now() > deadline) return;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
}

int get_tracer_pid(int thread) {
  const std::vector<std::string> words = parse_status_field(read_proc_file(thread, "status"), "TracerPid");
  return words.empty() ? 0 : static_cast<int>(text::to_number<int64_t>(words.front()).value_or(0));
}

}  // namespace

ThreadSuspender::ThreadSuspender(const std::vector<int>& threads) {
  retry_until_complete(threads, [this](int thread) { return try_seize(thread); });
  std::vector<int> seized = threads;
  std::erase_if(seized, [this](int thread) { return failures_.contains(thread); });
  retry_until_complete(seized, [this](int thread) { return poll_stop(thread); });
}

bool ThreadSuspender::try_seize(int thread) {
  // The second attempt covers a tracer that detached just after the first.
  for (int attempt = 0; attempt < 2; ++attempt) {
    if (ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) == 0) {
      ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
      failures_.erase(thread);
      return true;
    }
    if (const int tracer = get_tracer_pid(thread); tracer != 0) {
      const std::string name = read_process_stat(tracer).value_or(ProcessStat()).name;
      failures_[thread] = std::format("already traced by {} (pid {}); detach that first", name, tracer);
      return name != "fletch" && !name.empty();  // Retry if the tracer is another fletch, which detaches soon.
    }
  }
  int yama_scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> yama_scope;
  const std::optional<ProcessStat> process_stat = read_process_stat(thread);
  failures_[thread] = !process_stat || process_stat->state == 'Z' ? kExited : describe_ptrace_denial(yama_scope);
  return true;
}

bool ThreadSuspender::poll_stop(int thread) {
  // WNOWAIT leaves an in-flight signal with the kernel, which delivers it even if this program is killed.
  siginfo_t info{};
  const int result = waitid(P_PID, static_cast<id_t>(thread), &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);
  if (result == 0 && info.si_pid == 0) return false;
  if (result == 0 && info.si_code == CLD_TRAPPED) {
    pending_signals_[thread] = info.si_status >> 8 == 0 ? info.si_status : 0;
  } else {
    failures_[thread] = kExited;
  }
  return true;
}

std::string ThreadSuspender::get_error(int thread) const {
  if (pending_signals_.contains(thread)) return "";
  const auto known = failures_.find(thread);
  return known != failures_.end()
             ? known->second
             : "timed out waiting for the thread to stop; it may be blocked in uninterruptible I/O";
}

void ThreadSuspender::resume_threads() {
  for (const auto& [thread, signal] : pending_signals_) {
    ptrace(PTRACE_DETACH, thread, nullptr, static_cast<uintptr_t>(signal));
  }
  pending_signals_.clear();
}

std::string describe_ptrace_denial(int yama_scope) {
  const std::string prefix = "the system forbids attaching: ";
  switch (yama_scope) {
    case 1:
      return prefix +
             "kernel.yama.ptrace_scope is 1; have it set to 0 (sysctl -w kernel.yama.ptrace_scope=0), or call "
             "prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY) in the program";
    case 2:
      return prefix + "kernel.yama.ptrace_scope is 2; have it set to 0 (sysctl -w kernel.yama.ptrace_scope=0)";
    case 3:
      return prefix + "kernel.yama.ptrace_scope is 3; have it set to 0 in /etc/sysctl.d, which takes a reboot";
    default:
      return prefix +
             "in a container, allow ptrace (docker run --cap-add=SYS_PTRACE); with SELinux, have deny_ptrace turned "
             "off";
  }
}

}  // namespace fletch::inspect
