#include "dart-base/src/diagnostics/trace.hpp"

#include <algorithm>
#include <cerrno>
#include <format>

#include "dart-base/src/os/system_limits.hpp"

namespace fletch {
namespace {

constexpr std::string_view kTraceHeader = R"({"displayTimeUnit":"ns","traceEvents":[)"
                                          "\n"
                                          R"({"ph":"M","name":"process_sort_index","pid":1,"args":{"sort_index":0}})";
constexpr std::string_view kTraceFooter = "\n]}\n";

// Integer formatting is exact and independent of the program's locale.
std::string format_microseconds(uint64_t ns) { return std::format("{}.{:03}", ns / 1000, ns % 1000); }

// Trace viewers reserve process and thread id 0 for the kernel's idle task.
std::string format_trace_id(int index) { return std::to_string(index + 1); }

}  // namespace

std::string format_trace_unit(int unit) {
  return ",\n"
         R"({"ph":"M","name":"process_name","pid":)" +
         format_trace_id(unit) + R"(,"args":{"name":"unit )" + std::to_string(unit) + "\"}}";
}

std::string format_trace_events(int unit, std::span<const TraceEvent> events, int64_t clock_offset_ns) {
  std::string text;
  const std::string process = R"(","pid":)" + format_trace_id(unit);
  for (const TraceEvent& event : events) {
    const int64_t start_ns = std::max<int64_t>(0, static_cast<int64_t>(event.start_ns) + clock_offset_ns);
    text.append(
            ",\n"
            R"({"ph":"X","name":")")
        .append(event.call);
    text.append(R"(","cat":")").append(event.off_node ? "off-node" : "on-node").append(process);
    text.append(R"(,"tid":)").append(format_trace_id(event.thread));
    text.append(R"(,"ts":)").append(format_microseconds(static_cast<uint64_t>(start_ns)));
    text.append(R"(,"dur":)").append(format_microseconds(event.end_ns - event.start_ns));
    text.append(R"(,"args":{"bytes":)").append(std::to_string(event.bytes)).append("}}");
  }
  return text;
}

TraceFile::TraceFile(const std::string& path, bool append) {
  if (append) {
    file_.open(path, std::ios::in | std::ios::out);
    if (file_.seekp(-static_cast<std::streamoff>(kTraceFooter.size()), std::ios::end)) return;
    file_.close();
  }
  file_.open(path);
  write(kTraceHeader);
}

void TraceFile::write(std::string_view events) {
  if (!error_ && file_ && static_cast<size_t>(file_.tellp()) + events.size() > get_file_size_limit()) {
    error_ = std::make_error_code(std::errc::file_too_large);
  }
  if (error_) return;
  file_ << events;
  record_error();
}

std::error_code TraceFile::close() {
  write(kTraceFooter);
  file_.close();
  record_error();
  return error_;
}

void TraceFile::record_error() {
  if (file_.fail() && !error_) error_.assign(errno != 0 ? errno : EIO, std::generic_category());
}

void ClockOffsetEstimator::add_round_trip(uint64_t sent_ns, uint64_t reference_ns, uint64_t returned_ns) {
  min_offset_ns_ = std::max(min_offset_ns_, static_cast<int64_t>(reference_ns - returned_ns));
  max_offset_ns_ = std::min(max_offset_ns_, static_cast<int64_t>(reference_ns - sent_ns));
}

}  // namespace fletch
