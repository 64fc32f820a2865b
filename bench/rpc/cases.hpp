#pragma once

namespace fletch::bench {

/// Histogram, gather, map inserts and a round trip. Times are for one item on each unit.
void add_rpc_kernel_cases();
/// The graph examples beside hand-aggregated MPI, and the tree search beside one unit.
void add_rpc_example_cases();

}  // namespace fletch::bench
