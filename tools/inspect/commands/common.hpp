#pragma once

#include "tools/cli/command.hpp"
#include "tools/cli/output.hpp"
#include "tools/inspect/collector.hpp"

// Code shared by the ps, why and stack subcommands.
namespace fletch::inspect {

inline constexpr double kMaxTimeoutSeconds = 86400;

void declare_scope(tool::Command& command, Scope& scope);

/// The fields that every JSON document about `job` starts with.
tool::Json describe_job(const Job& job);
tool::Json describe_node_failures(const NodeFailures& node_failures);

/// Prints a warning if some ranks of `job` were not found.
void warn_about_missing_ranks(const Job& job, const Scope& scope);

}  // namespace fletch::inspect
