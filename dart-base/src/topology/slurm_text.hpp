#pragma once

#include <string_view>

#include "dart-base/src/topology/fabric.hpp"
#include "dart-base/src/topology/source_file.hpp"

namespace fletch::fabric {

/// Whether `line` starts as a line of topology.conf or of `scontrol show topology` does.
bool is_slurm_line(std::string_view line);

/// Reads topology.conf, in its tree or block form, or the output of `scontrol show topology`.
Fabric read_slurm_text(const Source& source);

}  // namespace fletch::fabric
