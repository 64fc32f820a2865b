#include "tools/inspect/subprocess.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <list>

#include "dart-base/src/diagnostics/status_record.hpp"
#include "dart-base/src/os/file_descriptor.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch::inspect {
namespace {

constexpr size_t kMaxConcurrentCommands = 128;
constexpr uint64_t kGracePeriodNs = 500'000'000;  // srun needs a moment to cancel its step.
constexpr int kPollMilliseconds = 5;
constexpr int kCannotRunStatus = 127;

std::vector<char*> make_c_string_array(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

class ChildProcess {
 public:
  ChildProcess(const CommandSpec& command, double timeout_seconds, CommandResult& result)
      : result_(result), deadline_ns_(get_monotonic_ns() + static_cast<uint64_t>(timeout_seconds * 1e9)) {
    const FileDescriptor output = open_pipe(pipes_[0]);
    const FileDescriptor errors = open_pipe(pipes_[1]);
    const FileDescriptor input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const std::vector<char*> arguments = make_c_string_array(command.arguments);
    const std::vector<char*> environment = make_c_string_array(command.environment);
    const std::string message = "cannot run " + command.arguments.front() + "\n";
    pid_ = fork();
    if (pid_ < 0) fail_with_errno("start " + command.arguments.front());
    if (pid_ > 0) return;
    setsid();
    const sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(input.get(), STDIN_FILENO);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    execvpe(arguments.front(), arguments.data(), environment.data());
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
    _exit(kCannotRunStatus);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    if (pid_ < 0) return;
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  void add_poll_descriptors(std::vector<pollfd>& descriptors) const {
    for (const FileDescriptor& pipe : pipes_) descriptors.push_back({pipe.get(), POLLIN, 0});
  }

  /// Reads output and enforces the timeout. Returns true once the child has exited or its grace period has expired. It
  /// does not wait for EOF, since an ssh control master may keep the pipes open.
  bool poll_completion() {
    int status = 0;
    const bool exited = waitpid(pid_, &status, WNOHANG) != 0;
    read_pipe(pipes_[0], result_.output);
    read_pipe(pipes_[1], result_.errors);
    if (exited) {
      result_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      pid_ = -1;
    } else if (!result_.timed_out && get_monotonic_ns() > deadline_ns_) {
      result_.timed_out = true;
      kill(-pid_, SIGTERM);
    }
    return exited || get_monotonic_ns() > deadline_ns_ + kGracePeriodNs;
  }

 private:
  /// Returns the write end.
  static FileDescriptor open_pipe(FileDescriptor& read_end) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_with_errno("create a pipe");
    read_end = FileDescriptor(ends[0]);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    return FileDescriptor(ends[1]);
  }

  /// Reads once, up to a pipe's capacity, so that a child with much output cannot starve the others.
  static void read_pipe(FileDescriptor& pipe, std::string& text) {
    if (!pipe) return;
    thread_local std::vector<char> buffer(size_t{1} << 20);
    const ssize_t bytes_read = read(pipe.get(), buffer.data(), buffer.size());
    if (bytes_read > 0) text.append(buffer.data(), static_cast<size_t>(bytes_read));
    if (bytes_read == 0) pipe = FileDescriptor();
  }

  CommandResult& result_;
  uint64_t deadline_ns_;
  std::array<FileDescriptor, 2> pipes_;
  pid_t pid_ = -1;
};

}  // namespace

std::vector<std::string> get_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::vector<CommandResult> run_commands(const std::vector<CommandSpec>& commands, double timeout_seconds) {
  std::vector<CommandResult> results(commands.size());
  std::list<ChildProcess> running;
  for (size_t next = 0; next < commands.size() || !running.empty();) {
    for (; next < commands.size() && running.size() < kMaxConcurrentCommands; ++next) {
      running.emplace_back(commands[next], timeout_seconds, results[next]);
    }
    std::vector<pollfd> descriptors;
    for (const ChildProcess& child : running) child.add_poll_descriptors(descriptors);
    poll(descriptors.data(), descriptors.size(), kPollMilliseconds);
    running.remove_if([](ChildProcess& child) { return child.poll_completion(); });
  }
  return results;
}

}  // namespace fletch::inspect
