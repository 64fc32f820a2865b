#pragma once

#include "tools/inspect/report.hpp"

namespace fletch::inspect {

/// Builds the report for the calling user's ranks on this node.
Report collect_local_report(const Request& request);
/// Unwinds the ranks that `request` selects. `report` must be recent and have no stacks yet.
void add_stacks(const Request& request, Report& report);

}  // namespace fletch::inspect
