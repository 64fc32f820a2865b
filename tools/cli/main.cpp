#include <CLI/CLI.hpp>
#include <algorithm>
#include <format>
#include <map>
#include <string_view>
#include <utility>

#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

constexpr int kFailureStatus = 1;
constexpr int kUsageStatus = 2;

const Subcommand* registered_subcommands = nullptr;

/// Sorted by name, with each subcommand before its extensions.
std::vector<const Subcommand*> get_sorted_subcommands() {
  std::vector<const Subcommand*> list;
  for (const Subcommand* entry = registered_subcommands; entry != nullptr; entry = entry->next) list.push_back(entry);
  const auto key = [](const Subcommand* entry) {
    return std::pair(std::string_view(entry->name), entry->summary == nullptr);
  };
  std::ranges::sort(list, [&](const Subcommand* a, const Subcommand* b) { return key(a) < key(b); });
  return list;
}

/// Returns the arguments in reverse order, as CLI11 expects. CLI11 parses "--name=" as "--name" and would consume the
/// next argument as its value, so an empty value is inserted.
std::vector<std::string> prepare_arguments(const CLI::App& app, int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int index = argc - 1; index > 0; --index) {
    const std::string argument = argv[index];
    const auto lacks_value = [&](const CLI::App* command) {
      const CLI::Option* option = command->get_option_no_throw(argument.substr(0, argument.size() - 1));
      return option != nullptr && option->get_items_expected_min() > 0;
    };
    if (argument.starts_with("--") && argument.ends_with('=') && !app.get_subcommands(lacks_value).empty()) {
      arguments.emplace_back();
    }
    arguments.push_back(argument);
  }
  return arguments;
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Shows, plans and debugs parallel jobs.", "fletch");
  app.set_version_flag("--version", "fletch " FLETCH_TOOL_VERSION);
  app.require_subcommand(0, 1);
  bool json = false;
  const std::string json_help = "Print JSON";
  app.add_flag("--json", json, json_help);

  std::map<std::string, Command> commands;
  for (const Subcommand* entry : get_sorted_subcommands()) {
    if (entry->summary != nullptr) {
      CLI::App* subcommand = app.add_subcommand(entry->name, entry->summary);
      subcommand->add_flag("--json", json, json_help);
      commands.try_emplace(entry->name, *subcommand, json);
    }
    entry->declare(commands.at(entry->name));
  }

  try {
    app.parse(prepare_arguments(app, argc, argv));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }
  for (const auto& entry : commands) {
    if (entry.second.is_selected()) return entry.second.run();
  }
  std::cerr << app.help();
  return kUsageStatus;
}

}  // namespace

Subcommand::Subcommand(const char* command_name, const char* command_summary,
                       void (*declare_command)(Command&)) noexcept
    : name(command_name),
      summary(command_summary),
      declare(declare_command),
      next(std::exchange(registered_subcommands, this)) {}

Option& Option::required() { return *this = Option(option_->required()); }
Option& Option::set_value_name(const std::string& name) { return *this = Option(option_->type_name(name)); }
Option& Option::set_choices(const std::vector<std::string>& choices) {
  return *this = Option(option_->transform(CLI::IsMember(choices, CLI::ignore_case)));
}
Option& Option::set_range(double minimum, double maximum) {
  const auto check = [minimum, maximum](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return value >= minimum && value <= maximum
               ? ""
               : std::format("{} is not between {:g} and {:g}", text, minimum, maximum);
  };
  return *this = Option(option_->check(check));
}
Option& Option::needs(const Option& other) { return *this = Option(option_->needs(other.option_)); }
Option& Option::excludes(const Option& other) { return *this = Option(option_->excludes(other.option_)); }
bool Option::is_given() const { return option_->count() > 0; }
std::string Option::get_value() const { return is_given() ? option_->results().back() : ""; }

Option Command::add_option(const std::string& names, std::string& value, const std::string& help) {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}
Option Command::add_option(const std::string& names, std::vector<std::string>& values, const std::string& help) {
  return Option(app_->add_option(names, values, help)->allow_extra_args(!names.starts_with('-')));
}
Option Command::add_option(const std::string& names, double& value, const std::string& help) {
  return Option(app_->add_option(names, value, help)->capture_default_str());
}
Option Command::add_flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}
Option Command::get_option(const std::string& name) const { return Option(app_->get_option(name)); }
void Command::set_footer(const std::string& text) { app_->footer(text); }
bool Command::is_selected() const { return app_->parsed(); }

int Command::run() const {
  for (const auto& alternative : alternatives_) {
    if (alternative.first.is_given()) return alternative.second();
  }
  return action_();
}

}  // namespace fletch::tool

int main(int argc, char** argv) {
  try {
    const int status = fletch::tool::run_command_line(argc, argv);
    fletch::tool::flush_output();
    return status;
  } catch (const std::exception& error) {
    fletch::tool::print_error(error.what());
    return fletch::tool::kFailureStatus;
  }
}
