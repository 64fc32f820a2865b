#pragma once

#include <string>
#include <string_view>

#include "dart-base/src/topology/fabric.hpp"
#include "dart-base/src/topology/source_file.hpp"

namespace fletch::fabric {

/// Detects the format from the first line that is neither blank nor a comment, and parses `source`.
/// `topology_name`, unless empty, selects one topology of a topology.yaml.
Fabric read_fabric(Source source, std::string_view topology_name = {});

/// `source_name` is a path, "-" for standard input, or "opa" for the live Omni-Path fabric.
Fabric load_fabric(const std::string& source_name, std::string_view topology_name = {});

}  // namespace fletch::fabric
