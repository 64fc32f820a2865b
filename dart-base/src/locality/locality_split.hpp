#pragma once

#include <cstddef>
#include <vector>

#include "dart-base/src/group/unit_set.hpp"
#include "dart-base/src/locality/domain.hpp"

namespace fletch {

/// Partitions `group` into min(`group_count`, `group.size()`) groups along the domains at `scope` under `top`. With
/// fewer groups than domains, each group gets whole domains; with more, no group spans two domains.
/// Where a subtree has no domain at `scope`, the enclosing domain is used. Members that are not under `top` form one
/// additional domain.
std::vector<UnitSet> split_by_locality(const UnitSet& group, const Domain& top, dart_locality_scope_t scope,
                                       std::size_t group_count);

}  // namespace fletch
