#pragma once

#include <string_view>

#include "dart-base/src/topology/fabric.hpp"
#include "dart-base/src/topology/source_file.hpp"

namespace fletch::fabric {

bool is_ibnetdiscover_line(std::string_view line);

/// Reads the output of `ibnetdiscover`, with or without -p.
Fabric read_ibnetdiscover(const Source& source);

/// Reads the topology named `topology_name` in Slurm's topology.yaml, or the default one if that is empty.
Fabric read_slurm_yaml(const Source& source, std::string_view topology_name);

/// Reads the output of `opareport -o topology`, or a layout written in that form.
Fabric read_opa_xml(Source source);

/// Queries the subnet administrator through the first active Omni-Path port. Defined only if libopamgt is installed.
Fabric query_opa_fabric();

}  // namespace fletch::fabric
