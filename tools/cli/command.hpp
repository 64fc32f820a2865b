#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

// The part of CLI11 that subcommands use, so that only main.cpp has to compile CLI11.
namespace fletch::tool {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  /// The placeholder in the help text, such as "FILE".
  Option& set_value_name(const std::string& name);
  /// Accepts any letter case, and stores the spelling given here.
  Option& set_choices(const std::vector<std::string>& choices);
  Option& set_range(double minimum, double maximum);
  Option& needs(const Option& other);
  Option& excludes(const Option& other);
  [[nodiscard]] bool is_given() const;
  [[nodiscard]] std::string get_value() const;

 private:
  CLI::Option* option_;
};

/// Runs a subcommand and returns the exit status. An exception becomes one message and status 1.
using Action = std::function<int()>;

class Command {
 public:
  Command(CLI::App& app, const bool& json) : app_(&app), json_(&json) {}

  /// `names` is "-r,--rank", or a bare word for a positional argument. The current `value` is the default.
  Option add_option(const std::string& names, std::string& value, const std::string& help);
  Option add_option(const std::string& names, std::vector<std::string>& values, const std::string& help);
  Option add_option(const std::string& names, double& value, const std::string& help);
  Option add_flag(const std::string& names, bool& value, const std::string& help);
  /// Returns an option that was already added, such as by the subcommand that this one extends.
  [[nodiscard]] Option get_option(const std::string& name) const;
  /// Text below the options in the help, such as examples.
  void set_footer(const std::string& text);

  /// Creates storage for option values that lives as long as the command.
  template <typename Values>
  Values& make_options() {
    return *static_cast<Values*>(values_.emplace_back(std::make_shared<Values>()).get());
  }

  void set_action(Action action) { action_ = std::move(action); }
  /// Runs `action` instead of the default action if `trigger` is on the command line.
  void set_action_for(Option trigger, Action action) { alternatives_.emplace_back(trigger, std::move(action)); }

  /// Whether `--json` was given. Valid only after parsing.
  [[nodiscard]] bool json() const { return *json_; }
  [[nodiscard]] bool is_selected() const;
  [[nodiscard]] int run() const;

 private:
  CLI::App* app_;
  const bool* json_;
  Action action_;
  std::vector<std::pair<Option, Action>> alternatives_;
  std::vector<std::shared_ptr<void>> values_;
};

/// Define one at namespace scope to add a subcommand. With a null `summary` it extends another file's subcommand.
struct Subcommand {
  Subcommand(const char* command_name, const char* command_summary, void (*declare_command)(Command&)) noexcept;

  const char* name;
  const char* summary;
  void (*declare)(Command&);
  const Subcommand* next;
};

}  // namespace fletch::tool
