#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"

namespace fletch::fabric {

enum class DeviceKind : std::uint8_t { kSwitch, kAdapter, kRouter };

int compute_link_cost(double gigabits_per_second);

/// Devices and the cables between them, as InfiniBand's and Omni-Path's tools report a fabric.
class Cabling {
 public:
  /// Returns the index of the device with `guid`, adding it if it is new. Without `guid`, it always adds a device.
  int get_or_add_device(std::optional<std::uint64_t> guid, DeviceKind kind, std::string_view description);
  [[nodiscard]] std::optional<int> find_device(std::uint64_t guid) const;

  /// A cable without `cost` gets the highest cost of any cable in the fabric.
  void connect(int one, int other, std::optional<int> cost);

  /// A host's name is the first word of its adapter's description.
  [[nodiscard]] Fabric to_fabric(const std::string& source_name, std::string format) const;

 private:
  struct Device {
    std::uint64_t guid;
    DeviceKind kind;
    bool cabled;
    std::string description;
  };

  struct Cable {
    int one;
    int other;
    std::optional<int> cost;
  };

  std::vector<int> add_switches(FabricBuilder& builder) const;

  std::vector<Device> devices_;
  std::vector<Cable> cables_;
  std::unordered_map<std::uint64_t, int> device_by_guid_;
};

}  // namespace fletch::fabric
