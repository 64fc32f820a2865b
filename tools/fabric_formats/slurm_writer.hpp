#pragma once

#include <string>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch::fabric {

/// Returns `fabric` as a topology.conf that Slurm accepts. That format has no link costs.
std::string write_slurm_text(const Fabric& fabric);

}  // namespace fletch::fabric
