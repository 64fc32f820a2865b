#pragma once

#include <cstdint>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

namespace fletch {

struct TraceEvent {
  const char* call;  ///< A function's name, which JSON need not escape.
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t bytes;
  int thread;
  bool off_node;
};

/// Events in the Trace Event Format, with one process for each unit. Each starts with a comma.
std::string format_trace_events(int unit, std::span<const TraceEvent> events, int64_t clock_offset_ns);
std::string format_trace_unit(int unit);

/// A trace file. It is valid JSON after `close`, and can be reopened with `append`.
class TraceFile {
 public:
  TraceFile(const std::string& path, bool append);
  void write(std::string_view events);
  /// Returns the first error of opening, writing or closing.
  [[nodiscard]] std::error_code close();

 private:
  void record_error();

  std::ofstream file_;
  std::error_code error_;
};

/// Estimates the offset from a unit's clock to the reference clock. Each round trip tightens its bounds.
class ClockOffsetEstimator {
 public:
  void add_round_trip(uint64_t sent_ns, uint64_t reference_ns, uint64_t returned_ns);
  /// The midpoint of the bounds, or exactly 0 if they include 0, as they do on one host.
  [[nodiscard]] int64_t get_offset_ns() const {
    return min_offset_ns_ <= 0 && max_offset_ns_ >= 0 ? 0 : min_offset_ns_ + (max_offset_ns_ - min_offset_ns_) / 2;
  }

 private:
  int64_t min_offset_ns_ = INT64_MIN;
  int64_t max_offset_ns_ = INT64_MAX;
};

}  // namespace fletch
