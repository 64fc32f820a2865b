#pragma once

#include <cstddef>

namespace fletch::bench {

/// The messages that a unit has passed to MPI, counted through PMPI. A collective call counts as one message, with the
/// larger of its input and output sizes.
struct Traffic {
  std::size_t messages = 0;
  std::size_t bytes = 0;
};

/// The calling unit's counts. Each program defines it, since simulated units share one process.
Traffic& get_unit_traffic();

}  // namespace fletch::bench
