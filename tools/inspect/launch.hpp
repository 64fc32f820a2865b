#pragma once

#include <optional>
#include <string>

#include "tools/inspect/process.hpp"

// Parses the environment variables that launchers set for their ranks.
namespace fletch::inspect {

struct LaunchInfo {
  std::string launcher;
  std::string job_key;
  std::string job_name;
  int rank = 0;
  int size = 0;  ///< 0 if unknown.
};

/// A launch whose job is named after its launcher and a digest of `key`.
LaunchInfo make_launch_info(const std::string& launcher, const std::string& key, int rank, int size);

/// Whether the process starts ranks or relays their start, as mpirun, srun and their proxies do.
bool is_launcher(const Process& process);

/// Parses the environment of `process`, assuming that `parent` (null if unknown) started it as a rank.
std::optional<LaunchInfo> read_launch_info(const Process& process, const Process* parent, const std::string& host);

}  // namespace fletch::inspect
