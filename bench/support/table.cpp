#include "bench/support/table.hpp"

#include <algorithm>
#include <format>
#include <ostream>
#include <string_view>

#include "bench/support/job.hpp"

namespace fletch::bench {
namespace {

/// Formats with three significant digits, or as an integer from 100 up.
std::string format_number(double value) {
  return value >= 100 ? std::format("{:.0f}", value) : std::format("{:.3g}", value);
}

std::string format_duration(double nanoseconds) {
  for (const char* unit : {" ns", " us", " ms"}) {
    if (nanoseconds < 1000) {
      return format_number(nanoseconds) + unit;
    }
    nanoseconds /= 1000;
  }
  return format_number(nanoseconds) + " s";
}

const char* format_target_status(double value, double target) { return value <= target ? "  met" : " MISS"; }

}  // namespace

bool TableReporter::ReportContext(const Context& context) {
  constexpr int kHiddenSuffix = std::string_view("/iterations:1/manual_time").size();
  name_width_ = std::max(static_cast<int>(context.name_field_width) - kHiddenSuffix, 4);
  std::println(GetOutputStream(), "{} unit(s) on {} node(s), {} CPUs here", get_unit_count(), get_node_count(),
               context.cpu_info.num_cpus);
  print_row({"case", "time", "reference", "time", "ratio", "target     "});
  return true;
}

void TableReporter::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    for (const Row& row : make_rows(run)) {
      print_row(row);
    }
  }
}

std::vector<TableReporter::Row> TableReporter::make_rows(const Run& run) {
  const double time = run.GetAdjustedRealTime();
  std::vector<Row> rows;
  std::vector<Row> counter_rows;
  for (const auto& [key, counter] : run.counters) {
    if (key == kSubjectTargetKey) {
      rows.push_back({.target = format_duration(counter) + format_target_status(time, counter)});
    } else if (key.starts_with(kTimePrefix)) {
      const std::string name = key.substr(std::string_view(kTimePrefix).size());
      const double ratio = run.counters.at(kRatioPrefix + name);
      const auto target = run.counters.find(kTargetPrefix + name);
      rows.push_back({.reference = name,
                      .reference_time = format_duration(counter),
                      .ratio = format_number(ratio),
                      .target = target == run.counters.end()
                                    ? ""
                                    : format_number(target->second) + format_target_status(ratio, target->second)});
    } else if (!key.starts_with(kRatioPrefix) && !key.starts_with(kTargetPrefix)) {
      counter_rows.push_back({.reference = key, .reference_time = format_number(counter)});
    }
  }
  rows.insert(rows.end(), counter_rows.begin(), counter_rows.end());
  rows.resize(std::max<std::size_t>(rows.size(), 1));
  rows[0].name = run.run_name.function_name + (run.aggregate_name.empty() ? "" : " " + run.aggregate_name);
  rows[0].time = format_duration(time);
  return rows;
}

void TableReporter::print_row(const Row& row) const {
  std::println(GetOutputStream(), "{:<{}}{:>10}  {:<28}{:>10}{:>10}{:>14}", row.name, name_width_, row.time,
               row.reference, row.reference_time, row.ratio, row.target);
  GetOutputStream().flush();
}

}  // namespace fletch::bench
