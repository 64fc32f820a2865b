#pragma once

#include <chrono>

#include "bench/scale/traffic.hpp"
#include "dart-mpi/src/mpi/resources.hpp"

/// What the runtime needs to run as one of thousands of units in SimGrid's single process.
namespace fletch::bench {

/// Every unit calls this first. Nodes hold `units_per_node` consecutive units.
MpiResources make_simulated_resources(int units_per_node);

/// Wakes the caller's local peers, and sleeps until the simulated time `seconds`.
void sleep_until(double seconds);

/// The size of the job's layout image, which each node holds once.
std::size_t get_locality_bytes();

/// The real time for which the calling unit has computed, without its calls into the simulator.
std::chrono::nanoseconds get_compute_time();

}  // namespace fletch::bench
