#include "tools/inspect/local_report.hpp"

#include <algorithm>
#include <chrono>
#include <format>
#include <fstream>
#include <thread>

#include "dart-base/src/os/host_name.hpp"
#include "dart-base/src/util/text.hpp"
#include "tools/inspect/discovery.hpp"
#include "tools/inspect/rank_list.hpp"
#include "tools/inspect/record_reader.hpp"
#include "tools/inspect/unwind.hpp"

namespace fletch::inspect {
namespace {

const char* get_state_name(char state) {
  switch (state) {
    case 'R':
      return "running";
    case 'D':
      return "in I/O";
    case 'T':
    case 't':
      return "stopped";
    default:
      return "sleeping";
  }
}

struct Sample {
  uint64_t timestamp_ns = 0;
  ProcessStat process_stat;
  std::optional<UnitStatus> status;
};

/// Empty once the process has exited.
std::optional<Sample> sample_process(const Process& process, const Request& request) {
  const std::optional<ProcessStat> process_stat = read_process_stat(process.pid);
  if (!process_stat || process_stat->start_ticks != process.start_ticks || process_stat->state == 'Z')
    return std::nullopt;
  Sample sample{.timestamp_ns = get_monotonic_ns(), .process_stat = *process_stat, .status = std::nullopt};
  if (request.include_status && process.unit) sample.status = RecordReader(process.pid).read_status();
  return sample;
}

void fill_activity(const Sample& first, Sample second, Rank& rank) {
  rank.state = get_state_name(second.process_stat.state);
  rank.elapsed_seconds = get_elapsed_seconds(second.process_stat.start_ticks);
  rank.cpu_seconds = second.process_stat.cpu_seconds;
  if (second.timestamp_ns > first.timestamp_ns) {
    rank.cpu_percent = 1e11 * (rank.cpu_seconds - first.process_stat.cpu_seconds) /
                       static_cast<double>(second.timestamp_ns - first.timestamp_ns);
  }
  if (second.status) compare_samples(first.status.value_or(UnitStatus()), *second.status);
  rank.status = std::move(second.status);
}

void fill_resource_usage(const std::string& boot_id, Rank& rank) {
  const std::string status = read_proc_file(rank.pid, "status");
  const auto get_first_word = [&](std::string_view name) {
    const std::vector<std::string> words = parse_status_field(status, name);
    return words.empty() ? "" : words.front();
  };
  rank.memory_bytes = text::to_number<int64_t>(get_first_word("VmRSS")).value_or(0) * 1024;
  rank.binding = get_first_word("Cpus_allowed_list");
  std::vector<std::string> pids = parse_status_field(status, "NSpid");
  if (pids.empty()) pids.push_back(std::to_string(rank.pid));
  rank.nesting = static_cast<int>(pids.size()) - 1;
  rank.identity = std::format("{} {} {}", boot_id, read_link(std::format("/proc/{}/ns/pid", rank.pid)), pids.back());
}

}  // namespace

void add_stacks(const Request& request, Report& report) {
  const UnitSet selection = parse_rank_list(request.unwind_ranks);
  std::vector<Rank*> selected_ranks;
  for (Rank& rank : report.ranks) {
    const auto& jobs = request.unwind_jobs;
    if (std::ranges::contains(jobs, rank.job_key) && (selection.empty() || selection.contains(rank.rank))) {
      selected_ranks.push_back(&rank);
    }
  }
  if (!selected_ranks.empty()) report.frames = unwind_ranks(selected_ranks, request.all_threads);
}

Report collect_local_report(const Request& request) {
  const std::vector<Process> processes = scan_processes();
  std::vector<FoundRank> found = find_ranks(processes, get_host_name());
  std::vector<std::optional<Sample>> first_samples;
  first_samples.reserve(found.size());
  for (const FoundRank& entry : found) first_samples.push_back(sample_process(*entry.process, request));
  const bool sample_twice = request.interval_seconds > 0 && !found.empty();
  if (sample_twice) std::this_thread::sleep_for(std::chrono::duration<double>(request.interval_seconds));

  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  Report report;
  for (size_t i = 0; i < found.size(); ++i) {
    fill_resource_usage(boot_id, found[i].rank);
    std::optional<Sample> second = sample_twice ? sample_process(*found[i].process, request) : first_samples[i];
    if (!first_samples[i] || !second) continue;
    fill_activity(*first_samples[i], std::move(*second), found[i].rank);
    report.ranks.push_back(std::move(found[i].rank));
  }
  add_stacks(request, report);
  return report;
}

}  // namespace fletch::inspect
