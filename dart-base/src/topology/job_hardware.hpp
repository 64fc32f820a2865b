#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dart-base/src/topology/job_layout.hpp"
#include "dart-base/src/topology/network_map.hpp"

namespace fletch {

/// The hardware layout and network map of a job. Copies share the data.
struct JobHardware {
  /// `owner` keeps `image` alive. `job_network` is indexed by job map node index.
  JobHardware(std::span<const std::byte> image, std::shared_ptr<const void> owner, const NetworkMap& job_network);
  static JobHardware from_image(std::vector<std::byte> image, const NetworkMap& job_network = {});

  /// Two units have equal keys if and only if they are in the same domain at `scope`. If there is no domain at `scope`,
  /// the enclosing one is used.
  [[nodiscard]] std::pair<int, int> get_domain_key(int unit, dart_locality_scope_t scope) const;

  JobLayout layout;
  std::shared_ptr<const void> image_owner;
  std::shared_ptr<const NetworkMap> network;  ///< Indexed like `layout.nodes()`; null without a network level.
  int max_shmem_mbps = 1;
};

/// Returns `count` copies of `node`, named node0, node1 and so on, with consecutive unit ids. Only the first has
/// `parts`.
std::vector<NodeReport> replicate_node(const NodeReport& node, int count);

}  // namespace fletch
