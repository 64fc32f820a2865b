#include "dart-base/src/topology/job_hardware.hpp"

#include <algorithm>
#include <format>
#include <numeric>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

JobHardware::JobHardware(std::span<const std::byte> image, std::shared_ptr<const void> owner,
                         const NetworkMap& job_network)
    : layout(image), image_owner(std::move(owner)) {
  if (job_network.empty()) return;
  FLETCH_ASSERT(job_network.leaf_of_node.size() == layout.nodes().size());
  auto ordered = std::make_shared<NetworkMap>(job_network);
  std::ranges::transform(layout.nodes(), ordered->leaf_of_node.begin(),
                         [&](const NodeInfo& node) { return job_network.leaf_of_node[node.job_map_index]; });
  network = std::move(ordered);
}

JobHardware JobHardware::from_image(std::vector<std::byte> image, const NetworkMap& job_network) {
  const auto owned_image = std::make_shared<const std::vector<std::byte>>(std::move(image));
  return {*owned_image, owned_image, job_network};
}

std::pair<int, int> JobHardware::get_domain_key(int unit, dart_locality_scope_t scope) const {
  const UnitPlacement& placement = layout.unit_placements()[unit];
  if (scope == DART_LOCALITY_SCOPE_NETWORK && network) return {network->leaf_of_node[placement.node], 0};
  if (scope < DART_LOCALITY_SCOPE_NODE) return {0, 0};
  if (scope <= DART_LOCALITY_SCOPE_MODULE) return {placement.node, 0};
  if (scope == DART_LOCALITY_SCOPE_UNIT || scope == DART_LOCALITY_SCOPE_CPU) return {placement.node, unit};
  const auto parts = layout.get_parts(placement.node);
  int part = placement.core;
  while (parts[part].scope > scope || parts[parts[part].parent].scope == scope) part = parts[part].parent;
  return {placement.node, part};
}

std::vector<NodeReport> replicate_node(const NodeReport& node, int count) {
  std::vector<NodeReport> reports(count, {node.info, {}, node.units, node.unit_placements});
  reports.at(0).parts = node.parts;
  for (int index = 0; index < count; ++index) {
    NodeReport& report = reports[index];
    report.info.host = {};
    std::format("node{}", index).copy(report.info.host.data(), report.info.host.size() - 1);
    std::ranges::iota(report.units, index * static_cast<int>(node.units.size()));
  }
  return reports;
}

}  // namespace fletch
