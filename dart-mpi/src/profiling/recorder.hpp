#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "dart-base/src/diagnostics/profile.hpp"
#include "dart-base/src/diagnostics/trace.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"

namespace fletch {

/// Collects the profile and the trace. All units must agree on `Settings::profile` and on whether `Settings::trace` is
/// empty; only unit 0's file name counts. The constructor is local.
class Recorder {
 public:
  static constexpr size_t kMaxTraceEvents = size_t{1} << 20;

  explicit Recorder(Job& job);

  /// Thread-safe. `call` is a string literal, and the times come from `get_monotonic_ns`.
  void record(const char* call, uint64_t start_ns, uint64_t end_ns, uint64_t bytes, bool off_node) noexcept;

  /// Collective. Unit 0 prints the profile and writes the trace.
  void finish();

 private:
  class ReportCommunicator;

  void report_profile(const ReportCommunicator& communicator);
  void write_trace(const ReportCommunicator& communicator);
  void send_trace(const ReportCommunicator& communicator);

  Job& job_;
  bool profile_;
  std::string trace_path_;
  uint64_t started_ns_;

  std::mutex mutex_;
  std::unordered_map<const char*, std::array<CallTotals, 2>> totals_;  ///< On the node, then off it.
  std::vector<TraceEvent> events_;
  uint64_t lost_events_ = 0;
};

}  // namespace fletch
