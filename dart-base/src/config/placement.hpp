#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace fletch {

/// The core that the locality API reports for each unit. It does not set CPU affinity.
struct Placement {
  enum class Rule : std::uint8_t {
    kAuto,     ///< The unit's actual core; compact on a synthetic or XML hwloc topology.
    kCompact,  ///< A node's units take its cores in order.
    kSpread,   ///< A node's units are spread evenly over its cores.
    kListed,   ///< Unit u gets `cores[u % cores.size()]`.
  };

  Rule rule = Rule::kAuto;
  std::vector<int> cores;

  /// Parses "auto", "compact", "spread" or a list such as "0,0,28-31". Returns nullopt if `text` is invalid.
  static std::optional<Placement> parse(std::string_view text);

  /// With kListed, the result may be `core_count` or higher.
  [[nodiscard]] int get_core_index(int unit, int local_rank, int local_count, int core_count) const;
};

}  // namespace fletch
