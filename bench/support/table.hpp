#pragma once

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

namespace fletch::bench {

/// Counter names, which are also the keys in the JSON. A reference's name follows each prefix.
constexpr const char* kTimePrefix = "ns:";
constexpr const char* kRatioPrefix = "ratio:";
constexpr const char* kTargetPrefix = "target:";
constexpr const char* kSubjectTargetKey = "target_ns";

/// Prints each case beside its references, with ratio and target.
class TableReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  struct Row {
    std::string name = {};
    std::string time = {};
    std::string reference = {};
    std::string reference_time = {};
    std::string ratio = {};
    std::string target = {};
  };

  static std::vector<Row> make_rows(const Run& run);
  void print_row(const Row& row) const;

  int name_width_ = 0;
};

}  // namespace fletch::bench
