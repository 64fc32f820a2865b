#include "dart-base/src/config/settings.hpp"

#include <gtest/gtest.h>

namespace fletch {
namespace {

Settings parse_variables(std::vector<const char*> variables) {
  variables.push_back(nullptr);
  return read_settings(variables.data());
}

TEST(Settings, DefaultsAreValid) {
  for (const SettingSpec& spec : get_setting_table()) {
    Settings scratch;
    EXPECT_TRUE(spec.parse(spec.default_value, scratch)) << spec.name;
  }
  const Settings settings = parse_variables({"PATH=/bin", "DART_PROFILE=", "DART_ROOT=/opt", "DASH_OTHER=1", "odd"});
  EXPECT_EQ(settings.hang_warn_seconds, 300);
  EXPECT_EQ(settings.max_shmem_mbps, 1235);
  EXPECT_FALSE(settings.profile);
  EXPECT_TRUE(settings.warnings.empty());
}

TEST(Settings, IgnoresCaseAndWhitespace) {
  const Settings settings = parse_variables({"DART_LOG_LEVEL=Debug\r", "DART_PROFILE= yes", "DART_PROGRESS=OFF",
                                             "DART_HANG_WARN=0.5\t", "DART_TRACE=My a=b.json\r"});
  EXPECT_EQ(settings.log_level, LogLevel::kDebug);
  EXPECT_TRUE(settings.profile);
  EXPECT_EQ(settings.progress, ProgressMode::kOff);
  EXPECT_EQ(settings.hang_warn_seconds, 0.5);
  EXPECT_EQ(settings.trace, "My a=b.json");
  EXPECT_TRUE(settings.warnings.empty());
}

TEST(Settings, AnInvalidValueKeepsTheDefault) {
  for (const char* variable : {"DART_HANG_WARN=-1", "DART_HANG_WARN=nan", "DART_HANG_WARN=5m", "DART_HANG_WARN=1e999",
                               "DASH_MAX_SHMEM_MBPS=0", "DASH_MAX_SHMEM_MBPS=99999999999", "DART_LOG_LEVEL=loud"}) {
    const Settings settings = parse_variables({variable});
    EXPECT_EQ(settings.warnings.size(), 1U) << variable;
    EXPECT_EQ(settings.hang_warn_seconds, 300);
    EXPECT_EQ(settings.max_shmem_mbps, 1235);
  }
  EXPECT_EQ(parse_variables({"DART_PROFILE=2"}).warnings.at(0),
            "DART_PROFILE='2' is invalid: expected 0 or 1; using 0");
}

TEST(Settings, SuggestsTheNameForAnyDeletedCharacter) {
  for (const SettingSpec& spec : get_setting_table()) {
    for (size_t index = 5; index < spec.name.size(); ++index) {
      const std::string name = "DART" + std::string(spec.name).erase(index, 1).substr(4);
      EXPECT_EQ(parse_variables({(name + "=1").c_str()}).warnings,
                std::vector{name + " is not a setting; did you mean " + std::string(spec.name) + "?"});
    }
  }
  EXPECT_EQ(parse_variables({"dart_profile=1"}).warnings.size(), 1U);
  EXPECT_EQ(parse_variables({"DART_TURBO_MODE=1"}).warnings.at(0),
            "DART_TURBO_MODE is not a setting; `fletch env` lists them");
}

}  // namespace
}  // namespace fletch
