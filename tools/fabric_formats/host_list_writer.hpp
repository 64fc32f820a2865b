#pragma once

#include <span>
#include <string>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch {

/// A host list that expands to `names`, in that order. Only trailing numbers go in brackets, which every Slurm accepts.
std::string compress_host_list(std::span<const std::string> names);

namespace fabric {

/// The names of the hosts at `indices` of Fabric::hosts.
std::vector<std::string> get_host_names(const Fabric& fabric, std::span<const int> indices);

}  // namespace fabric
}  // namespace fletch
