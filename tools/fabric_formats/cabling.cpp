#include "tools/fabric_formats/cabling.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <format>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

bool contains_ignoring_case(std::string_view description, std::string_view phrase) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  return std::ranges::contains_subrange(description, phrase, same);
}

bool is_aggregation_node(std::string_view description) {
  return contains_ignoring_case(description, "Aggregation Node");
}

/// Matches factory descriptions such as "MT4123 ConnectX6 Mellanox Technologies". A description that a host set may
/// name the product too, but not as its first word.
bool is_vendor_default(std::string_view description) {
  constexpr std::array<std::string_view, 3> kPhrases = {"Mellanox Technologies", "Infiniband HCA", "ConnectX"};
  constexpr std::array<std::string_view, 12> kFirstWords = {"MT",       "ConnectX", "BlueField",  "InfiniHost",
                                                            "Mellanox", "NVIDIA",   "QLogic",     "Qlogic",
                                                            "IBA",      "Intel",    "Infiniband", "InfiniBand"};
  const std::string_view prefix = description.substr(0, description.find_first_of("0123456789- \t"));
  return std::ranges::contains(kFirstWords, prefix) &&
         std::ranges::any_of(kPhrases, [&](auto phrase) { return contains_ignoring_case(description, phrase); });
}

/// Empty if the description is a vendor's default, or starts with no host name.
std::string_view parse_adapter_host(std::string_view description) {
  constexpr std::array<std::string_view, 5> kDevicePrefixes = {"HCA-", "mlx4_", "mlx5_", "hfi1_", "qib"};
  if (is_vendor_default(description) || is_aggregation_node(description)) return {};
  const std::string_view word = text::take_word(description);
  const std::string_view prefix = word.substr(0, word.find_last_not_of(text::kDigits) + 1);
  if (description.empty() && std::ranges::contains(kDevicePrefixes, prefix)) return {};
  // A node that describes its adapter before it has a name reports "localhost" or "localhost.localdomain".
  if (text::equals_ignoring_case(word.substr(0, word.find('.')), "localhost")) return {};
  return is_host_name(word) ? word : std::string_view{};
}

}  // namespace

int compute_link_cost(double gigabits_per_second) {
  return std::max(1, static_cast<int>(std::lround(kMaxLinkCost / std::max(1.0, gigabits_per_second))));
}

int Cabling::get_or_add_device(std::optional<std::uint64_t> guid, DeviceKind kind, std::string_view description) {
  const int next = static_cast<int>(devices_.size());
  const int index = guid ? device_by_guid_.try_emplace(*guid, next).first->second : next;
  if (index == next) devices_.push_back({guid.value_or(0), kind, false, {}});
  if (devices_[index].description.empty()) devices_[index].description = text::trim(description);
  return index;
}

std::optional<int> Cabling::find_device(std::uint64_t guid) const {
  const auto found = device_by_guid_.find(guid);
  return found == device_by_guid_.end() ? std::nullopt : std::optional(found->second);
}

void Cabling::connect(int one, int other, std::optional<int> cost) {
  devices_[one].cabled = devices_[other].cabled = true;
  if (devices_[one].kind != DeviceKind::kSwitch) std::swap(one, other);
  if (devices_[one].kind == DeviceKind::kSwitch) cables_.push_back({one, other, cost});
}

/// Adds the switches in name order, so that a plan does not depend on where the discovery started. Returns each
/// device's switch index, or -1.
std::vector<int> Cabling::add_switches(FabricBuilder& builder) const {
  std::vector<int> switches;
  for (int device_index = 0; device_index < std::ssize(devices_); ++device_index) {
    if (devices_[device_index].kind == DeviceKind::kSwitch) switches.push_back(device_index);
  }
  std::ranges::stable_sort(switches, [&](int a, int b) {
    const Device& left = devices_[a];
    const Device& right = devices_[b];
    return left.description == right.description ? left.guid < right.guid
                                                 : natural_less(left.description, right.description);
  });
  std::vector<int> switch_of_device(devices_.size(), -1);
  for (std::size_t position = 0; position < switches.size(); ++position) {
    const Device& device = devices_[switches[position]];
    const auto has_same_description = [&](std::size_t other) {
      return other < switches.size() && devices_[switches[other]].description == device.description;
    };
    std::string name = device.description;
    if (name.empty() || has_same_description(position - 1) || has_same_description(position + 1)) {
      name = text::trim(std::format("{} 0x{:x}", name, device.guid));
    }
    switch_of_device[switches[position]] = builder.add_switch(std::move(name));
  }
  return switch_of_device;
}

Fabric Cabling::to_fabric(const std::string& source_name, std::string format) const {
  FabricBuilder builder(source_name);
  const std::vector<int> switch_of_device = add_switches(builder);

  AdapterCounts counts;
  std::string_view first_unnamed;
  std::vector<std::string_view> host_of_device(devices_.size());
  for (std::size_t device_index = 0; device_index < devices_.size(); ++device_index) {
    const Device& device = devices_[device_index];
    if (device.kind != DeviceKind::kAdapter || !device.cabled) continue;
    host_of_device[device_index] = parse_adapter_host(device.description);
    if (host_of_device[device_index].empty() && is_aggregation_node(device.description)) {
      ++counts.aggregation_nodes;
      continue;
    }
    ++counts.adapters;
    if (host_of_device[device_index].empty() && ++counts.unnamed == 1) first_unnamed = device.description;
  }

  int max_cost = 1;
  for (const Cable& cable : cables_) max_cost = std::max(max_cost, cable.cost.value_or(1));
  for (const Cable& cable : cables_) {
    const int cost = cable.cost.value_or(max_cost);
    if (switch_of_device[cable.other] >= 0) {
      builder.add_link(switch_of_device[cable.one], switch_of_device[cable.other], cost);
    } else if (!host_of_device[cable.other].empty()) {
      builder.attach_host(std::string(host_of_device[cable.other]), switch_of_device[cable.one], cost);
    }
  }

  Fabric fabric = std::move(builder).finish();
  fabric.format = std::move(format);
  fabric.costs_are_hops = false;
  fabric.adapter_counts = counts;
  if (counts.unnamed > 0) {
    fabric.warnings.push_back(
        std::format("{}: adapters ignored because their description has no host name: {}, such as {}", source_name,
                    counts.unnamed, text::quote(first_unnamed)));
  }
  return fabric;
}

}  // namespace fletch::fabric
