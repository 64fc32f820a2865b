#include "dart-base/src/diagnostics/trace.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "dart-base/src/diagnostics/profile.hpp"

namespace fletch {
namespace {

TEST(Trace, StaysValidJsonAfterAppend) {
  const std::string path = testing::TempDir() + "fletch-trace-" + std::to_string(getpid());
  const std::vector<TraceEvent> events = {{"dart_get", 1'000'005, 1'002'055, 64, 0, true}};
  for (int round = 0; round < 3; ++round) {
    TraceFile file(path, /*append=*/true);
    file.write(format_trace_unit(round) + format_trace_events(round, events, -1'000'000));
    ASSERT_FALSE(file.close());
    const auto last = nlohmann::json::parse(std::ifstream(path)).at("traceEvents").at(2 + 2 * round);
    EXPECT_EQ(last.at("ts").get<double>(), 0.005);
    EXPECT_EQ(last.at("dur").get<double>(), 2.05);
  }
  std::remove(path.c_str());
  EXPECT_EQ(TraceFile("/dev/full", false).close(), std::errc::no_space_on_device);
}

TEST(Trace, ReportsErrorAtFileSizeLimit) {
  const std::string path = testing::TempDir() + "fletch-long-trace-" + std::to_string(getpid());
  rlimit original{};
  getrlimit(RLIMIT_FSIZE, &original);
  const rlimit small_limit{4096, original.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small_limit), 0);
  TraceFile file(path, false);
  for (int unit = 0; unit < 1000; ++unit) file.write(format_trace_unit(unit));
  const std::error_code error = file.close();
  setrlimit(RLIMIT_FSIZE, &original);
  EXPECT_EQ(error, std::errc::file_too_large);
  std::remove(path.c_str());
}

TEST(Trace, ClockOffsetIsZeroForSameClock) {
  for (const int64_t offset : {int64_t{0}, int64_t{-5'000'000}, int64_t{1} << 50}) {
    ClockOffsetEstimator estimate;
    estimate.add_round_trip(9'000'000, 9'000'010 + offset, 9'090'000);
    estimate.add_round_trip(9'100'000, 9'190'000 + offset, 9'190'030);
    EXPECT_EQ(estimate.get_offset_ns(), offset == 0 ? 0 : offset - 10);
  }
}

TEST(Profile, SumsUnitsAndListsStragglerBeforeLeader) {
  Profile profile{.calls = {}, .waited_for_ns = {9000, 0, 8000}, .waiting_ns = {8000, 9000, 0}};
  for (int unit = 0; unit < 3; ++unit)
    merge_serialized_calls(serialize_calls({{{"dart_put", true}, {2, 16, 1000}}}), profile.calls);
  const CallTotals sum = profile.calls.at({"dart_put", true});
  EXPECT_EQ(std::tie(sum.calls, sum.bytes, sum.ns), std::tuple(6U, 48U, 3000U));
  const std::string text = format_profile(profile);
  EXPECT_NE(text.find("most waited for:\n    unit 2 "), std::string::npos) << text;
  EXPECT_EQ(text.find("unit 1 "), std::string::npos) << text;
}

}  // namespace
}  // namespace fletch
