#pragma once

#include <span>
#include <string>

#include "dart-base/src/topology/network_map.hpp"

namespace fletch::fabric {

/// A node's host name and Slurm environment variables. The variables may have been inherited from another node.
struct NodeIdentity {
  std::string host_name;
  std::string slurm_name;     ///< SLURMD_NODENAME
  std::string slurm_address;  ///< SLURM_TOPOLOGY_ADDR
  std::string slurm_pattern;  ///< SLURM_TOPOLOGY_ADDR_PATTERN
};

struct Fabric;

/// Builds the map of the switches above `nodes`. Fails with DART_ERR_NOTFOUND if `fabric` does not list a node.
NetworkMap locate_nodes(const Fabric& fabric, std::span<const NodeIdentity> nodes);

/// Builds the map from SLURM_TOPOLOGY_ADDR. It is empty if any node's address names no switch or is inherited.
NetworkMap make_map_from_slurm_addresses(std::span<const NodeIdentity> nodes);

}  // namespace fletch::fabric
