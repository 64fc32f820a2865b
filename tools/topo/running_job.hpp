#pragma once

#include <optional>

#include "dart-base/src/topology/job_hardware.hpp"

namespace fletch::tool {

/// Initializes MPI, discovers the hardware as dart_init does, and finalizes MPI. Returns a value on unit 0 only.
std::optional<JobHardware> discover_running_job();

}  // namespace fletch::tool
