#pragma once

#include <fcntl.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dart-base/src/diagnostics/status_record.hpp"

// Readers for /proc. A process may exit at any time, so a failed read returns an empty value.
namespace fletch::inspect {

/// What /proc appends to the path of a file that was removed or replaced.
inline constexpr std::string_view kDeletedSuffix = " (deleted)";

struct ProcessStat {
  std::string name;  ///< At most 15 characters.
  char state = '?';
  int parent = 0;
  double cpu_seconds = 0;
  uint64_t start_ticks = 0;
};

struct Process {
  int pid = 0;
  int parent = 0;
  uint64_t start_ticks = 0;
  std::string program;       ///< The executable's file name.
  bool inspectable = false;  ///< Alive and owned by the caller. If false, only the fields above are set.
  std::vector<std::string> arguments = {};
  std::map<std::string, std::string, std::less<>> environment = {};
  std::optional<StatusHeader> unit = {};  ///< Set for a Fletch unit, and not for its forked children.

  [[nodiscard]] std::string get_variable(std::string_view name) const;
};

std::string read_proc_file(int pid, std::string_view name);
std::string read_link(const std::string& path, int directory = AT_FDCWD);
/// The entries of `directory` whose names are numbers.
std::vector<int> list_numeric_entries(const std::string& directory);

/// The value of a line such as "VmRSS:" in the text of /proc/PID/status, split at blanks.
std::vector<std::string> parse_status_field(std::string_view status, std::string_view name);
std::optional<ProcessStat> read_process_stat(int pid);
double get_elapsed_seconds(uint64_t start_ticks);

std::vector<Process> scan_processes();
/// Costs ten times as much as the rest of a process's scan.
bool has_mpi_loaded(const Process& process);

}  // namespace fletch::inspect
