#pragma once

#include <string>
#include <vector>

namespace fletch::inspect {

struct CommandResult {
  std::string output;
  std::string errors;
  int status = -1;  ///< The exit status, or 128 plus the signal that ended it.
  bool timed_out = false;
};

struct CommandSpec {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
};

std::vector<std::string> get_environment();

/// Runs `commands` concurrently, and kills each one that exceeds `timeout_seconds`. No child outlives the caller.
std::vector<CommandResult> run_commands(const std::vector<CommandSpec>& commands, double timeout_seconds);

}  // namespace fletch::inspect
