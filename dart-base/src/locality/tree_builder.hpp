#pragma once

#include <memory>
#include <memory_resource>

#include "dart-base/src/group/unit_set.hpp"
#include "dart-base/src/locality/domain.hpp"
#include "dart-base/src/topology/job_hardware.hpp"

namespace fletch {

/// Builds the tree of the domains that contain at least one of `members`.
OwnedTree build_tree(const JobHardware& hardware, const UnitSet& members, dart_team_t team);

/// The first step of `build_tree`. Returns the root of plain data that points only into `arena`.
Domain& build_domains(const JobLayout& layout, const UnitSet& members, dart_team_t team,
                      std::pmr::memory_resource& arena);
/// The second step: adds the store and the network domains. `root` must own the arena.
OwnedTree adopt_domains(const JobHardware& hardware, const std::shared_ptr<Domain>& root);

/// Copies the host name of `node`, truncated to fit `target`.
void copy_host_name(char (&target)[DART_LOCALITY_HOST_MAX_SIZE], const NodeInfo& node);

}  // namespace fletch
