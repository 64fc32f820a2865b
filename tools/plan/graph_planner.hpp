#pragma once

#include "tools/plan/host_pool.hpp"

namespace fletch::fabric {

/// Heuristic for any graph: the best result of a bounded local search from `start`, from the fullest-switch rule, and
/// from a greedy selection around each switch. It is never worse than either of the first two.
Candidate plan_on_graph(const Fabric& fabric, const HostPool& pool, int requested_count, const Selection& start);

}  // namespace fletch::fabric
