#pragma once

#include <string>
#include <vector>

#include "tools/inspect/process.hpp"
#include "tools/inspect/report.hpp"

namespace fletch::inspect {

struct FoundRank {
  const Process* process;
  Rank rank;  ///< Only the identification fields are set.
};

using MpiDetector = bool (*)(const Process&);

/// Finds the ranks among `processes`, excluding launchers, wrappers and the ranks' children.
std::vector<FoundRank> find_ranks(const std::vector<Process>& processes, const std::string& host,
                                  MpiDetector loads_mpi = has_mpi_loaded);

}  // namespace fletch::inspect
