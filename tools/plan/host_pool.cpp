#include "tools/plan/host_pool.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "dart-base/src/util/assert.hpp"

namespace fletch::fabric {

HostPool::HostPool(const Fabric& fabric, std::span<const int> available)
    : groups_by_switch(fabric.switches.size()), available_counts(fabric.switches.size()) {
  FLETCH_ASSERT(std::ranges::adjacent_find(available, std::greater_equal{}) == available.end());
  std::map<std::vector<Link>, int> group_by_uplinks;
  for (const int host : available) {
    const std::vector<Link>& uplinks = fabric.hosts[host].uplinks;
    const auto [entry, is_new] = group_by_uplinks.try_emplace(uplinks, static_cast<int>(groups.size()));
    if (is_new) groups.push_back({uplinks, {}});
    groups[entry->second].hosts.push_back(host);
    for (const Link uplink : uplinks) {
      ++available_counts[uplink.to];
      if (is_new) groups_by_switch[uplink.to].push_back(entry->second);
    }
  }
}

}  // namespace fletch::fabric
