#include <unistd.h>

#include <nlohmann/json.hpp>

#include "dart-base/src/config/settings.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"

namespace fletch::inspect {
namespace {

int run_env(bool json) {
  const std::vector<std::string> warnings = read_settings().warnings;
  tool::Json list = tool::Json::array();
  std::vector<std::vector<std::string>> rows = {{"SETTING", "VALUE", "DEFAULT", "ACCEPTS", "MEANING"}};
  const auto format_cell = [](std::string_view text) { return std::string(text.empty() ? "-" : text); };
  for (const SettingSpec& spec : get_setting_table()) {
    const std::string_view given = find_setting_value(spec, environ);
    const std::string_view value = given.empty() ? spec.default_value : given;
    rows.push_back({format_cell(spec.name), format_cell(value), format_cell(spec.default_value),
                    format_cell(spec.accepts), format_cell(spec.help)});
    list.push_back({{"name", spec.name},
                    {"value", value},
                    {"set", !given.empty()},
                    {"default", spec.default_value},
                    {"accepts", spec.accepts},
                    {"help", spec.help}});
  }
  if (json) {
    tool::print_json({{"settings", list}, {"complaints", warnings}});
  } else {
    tool::print_table(rows);
  }
  for (const std::string& message : warnings) tool::print_warning(message);
  return 0;
}

void declare_env(tool::Command& command) {
  command.set_action([&] { return run_env(command.json()); });
}

const tool::Subcommand kEnv("env", "List the runtime's settings and check the environment", declare_env);

}  // namespace
}  // namespace fletch::inspect
