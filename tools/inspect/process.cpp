#include "tools/inspect/process.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <ctime>
#include <filesystem>
#include <format>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "dart-base/src/util/text.hpp"
#include "tools/inspect/record_reader.hpp"

namespace fletch::inspect {
namespace {

double convert_ticks_to_seconds(uint64_t ticks) {
  return static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

std::vector<std::string> read_string_list(int pid, std::string_view name) {
  return text::split(read_proc_file(pid, name), std::string_view("\0", 1));
}

std::optional<Process> read_process(int pid) {
  const std::optional<ProcessStat> process_stat = read_process_stat(pid);
  if (!process_stat) return std::nullopt;
  Process process{.pid = pid,
                  .parent = process_stat->parent,
                  .start_ticks = process_stat->start_ticks,
                  .program = process_stat->name};
  const std::string status = read_proc_file(pid, "status");
  const std::vector<std::string> users = parse_status_field(status, "Uid");
  if (users.empty() || text::to_number<int64_t>(users.front()) != getuid()) return process;
  std::string executable = read_link(std::format("/proc/{}/exe", pid));
  if (executable.empty()) return process;

  if (executable.ends_with(kDeletedSuffix)) executable.resize(executable.size() - kDeletedSuffix.size());
  process.program = executable.substr(executable.rfind('/') + 1);
  process.inspectable = true;
  process.arguments = read_string_list(pid, "cmdline");
  for (const std::string& entry : read_string_list(pid, "environ")) {
    const size_t equals = entry.find('=');
    if (equals != std::string::npos) process.environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  const std::optional<StatusHeader> header = RecordReader(pid).read_header();
  const std::vector<std::string> pids = parse_status_field(status, "NSpid");
  if (header && header->pid == (pids.empty() ? pid : text::to_number<int64_t>(pids.back()))) process.unit = header;
  return process;
}

}  // namespace

std::string Process::get_variable(std::string_view name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::string read_proc_file(int pid, std::string_view name) {
  std::ostringstream text;
  text << std::ifstream(std::format("/proc/{}/{}", pid, name)).rdbuf();
  return std::move(text).str();
}

std::string read_link(const std::string& path, int directory) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlinkat(directory, path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

std::vector<int> list_numeric_entries(const std::string& directory) {
  std::vector<int> numbers;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error); !error && entry != end(entry);
       entry.increment(error)) {
    if (const auto number = text::to_number<int64_t>(entry->path().filename().native())) {
      numbers.push_back(static_cast<int>(*number));
    }
  }
  return numbers;
}

std::vector<std::string> parse_status_field(std::string_view status, std::string_view name) {
  const size_t line = status.find(std::format("\n{}:", name));
  if (line == std::string_view::npos) return {};
  const size_t start = line + name.size() + 2;
  return text::split(status.substr(start, status.find('\n', start) - start), " \t");
}

std::optional<ProcessStat> read_process_stat(int pid) {
  // The name may contain spaces and parentheses. proc(5) numbers the fields after it from 3.
  enum Field { kState = 0, kParent = 1, kUserTicks = 11, kSystemTicks = 12, kStartTicks = 19 };
  const std::string stat = read_proc_file(pid, "stat");
  const size_t opening = stat.find('(');
  const size_t closing = stat.rfind(')');
  if (opening == std::string::npos || closing == std::string::npos) return std::nullopt;
  const std::vector<std::string> fields = text::split(std::string_view(stat).substr(closing + 1), " ");
  if (fields.size() <= kStartTicks) return std::nullopt;
  const auto number = [&](Field field) {
    return static_cast<uint64_t>(text::to_number<int64_t>(fields[field]).value_or(0));
  };
  return ProcessStat{.name = stat.substr(opening + 1, closing - opening - 1),
                     .state = fields[kState].front(),
                     .parent = static_cast<int>(number(kParent)),
                     .cpu_seconds = convert_ticks_to_seconds(number(kUserTicks) + number(kSystemTicks)),
                     .start_ticks = number(kStartTicks)};
}

double get_elapsed_seconds(uint64_t start_ticks) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const double uptime = static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
  return std::max(0.0, uptime - convert_ticks_to_seconds(start_ticks));
}

bool has_mpi_loaded(const Process& process) {
  return read_proc_file(process.pid, "maps").find("/libmpi") != std::string::npos;
}

std::vector<Process> scan_processes() {
  constexpr unsigned kMaxThreads = 4;
  const std::vector<int> pids = list_numeric_entries("/proc");
  std::vector<std::optional<Process>> slots(pids.size());
  std::atomic<size_t> next = 0;
  const auto scan = [&] {
    for (size_t index = next++; index < pids.size(); index = next++) slots[index] = read_process(pids[index]);
  };
  std::vector<std::future<void>> workers(std::clamp(std::thread::hardware_concurrency(), 1U, kMaxThreads));
  for (std::future<void>& worker : workers) worker = std::async(scan);
  for (std::future<void>& worker : workers) worker.get();

  std::vector<Process> processes;
  for (std::optional<Process>& slot : slots) {
    if (slot) processes.push_back(std::move(*slot));
  }
  return processes;
}

}  // namespace fletch::inspect
