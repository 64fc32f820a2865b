#pragma once

#include <algorithm>
#include <span>

#include "dart-base/src/topology/node_tree.hpp"

namespace fletch::bench {

/// A model, not a measurement: the time of one gather and one release in the subtree of member `index`, on the critical
/// path of the runtime's own tree.
///
/// Each link costs one cache line transfer in each phase, at Ice Lake's published one-way latency
/// (nviennot/core-to-core-latency). The transfers of one parent overlap, ten at a time.
inline double model_node_step_ns(std::span<const HardwarePath> paths, int radix, int index = 0) {
  constexpr double kSamePackageNs = 48;
  constexpr double kOtherPackageNs = 105;
  constexpr double kConcurrentTransferCount = 10;
  double longest_path_ns = 0;
  double queueing_ns = 0;
  for (const int child : NodeTree::make_hierarchical(paths, index, radix).children) {
    const double link_ns = 2 * (paths[child][0] == paths[index][0] ? kSamePackageNs : kOtherPackageNs);
    longest_path_ns = std::max(longest_path_ns, link_ns + model_node_step_ns(paths, radix, child));
    queueing_ns += link_ns / kConcurrentTransferCount;
  }
  return longest_path_ns + queueing_ns;
}

}  // namespace fletch::bench
