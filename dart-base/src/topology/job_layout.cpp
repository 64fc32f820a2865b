#include "dart-base/src/topology/job_layout.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

template <typename Record>
void append_records(std::vector<std::byte>& bytes, const std::vector<Record>& records) {
  static_assert(alignof(Record) == alignof(int), "records follow each other without padding");
  const int count = static_cast<int>(records.size());
  for (const auto field : {std::as_bytes(std::span(&count, 1)), std::as_bytes(std::span(records))}) {
    bytes.insert(bytes.end(), field.begin(), field.end());
  }
}

template <typename Record>
std::span<const Record> consume_records(std::span<const std::byte>& bytes) {
  FLETCH_ASSERT(bytes.size() >= sizeof(int));
  const auto count = static_cast<std::size_t>(*std::start_lifetime_as<int>(bytes.data()));
  FLETCH_ASSERT(count <= (bytes.size() - sizeof(int)) / sizeof(Record));
  const std::span records(std::start_lifetime_as_array<Record>(bytes.data() + sizeof(int), count), count);
  bytes = bytes.subspan(sizeof(int) + records.size_bytes());
  return records;
}

template <typename Record>
std::vector<Record> copy_records(std::span<const std::byte>& bytes) {
  const auto records = consume_records<Record>(bytes);
  return {records.begin(), records.end()};
}

/// DASH balances load by clock rate, and a mix of known and unknown (-1) rates would give it negative weights.
void clear_incomplete_clock_rates(std::vector<MachinePart>& parts) {
  const auto lacks_rate = [](const MachinePart& part) {
    return part.scope == DART_LOCALITY_SCOPE_CORE && part.max_mhz < 0;
  };
  if (std::ranges::none_of(parts, lacks_rate)) return;
  for (MachinePart& part : parts) part.min_mhz = part.max_mhz = -1;
}

}  // namespace

std::vector<std::byte> NodeReport::pack() const {
  std::vector<std::byte> bytes;
  append_records(bytes, std::vector{info});
  append_records(bytes, parts);
  append_records(bytes, units);
  append_records(bytes, unit_placements);
  return bytes;
}

NodeReport NodeReport::unpack(std::span<const std::byte>& bytes) {
  return {consume_records<NodeInfo>(bytes).front(), copy_records<MachinePart>(bytes), copy_records<int>(bytes),
          copy_records<UnitPlacement>(bytes)};
}

std::vector<std::byte> JobLayout::make_image(std::span<const NodeReport> reports) {
  FLETCH_ASSERT(!reports.empty());
  std::vector<int> by_host(reports.size());
  std::ranges::iota(by_host, 0);
  std::ranges::stable_sort(
      by_host, [&](int a, int b) { return natural_less(reports[a].info.host.data(), reports[b].info.host.data()); });

  std::size_t unit_count = 0;
  for (const NodeReport& report : reports) unit_count += report.units.size();
  std::vector<NodeInfo> nodes;
  std::vector<MachinePart> parts;
  std::vector<UnitPlacement> unit_placements(unit_count);
  std::map<std::vector<MachinePart>, int> first_part_of_machine;
  const auto intern_machine = [&](const std::vector<MachinePart>& machine) {
    const auto [entry, is_new] = first_part_of_machine.try_emplace(machine, static_cast<int>(parts.size()));
    if (is_new) parts.insert(parts.end(), machine.begin(), machine.end());
    return entry->second;
  };
  const int first_machine = intern_machine(reports.front().parts);
  for (const int job_map_index : by_host) {
    const NodeReport& report = reports[job_map_index];
    FLETCH_ASSERT(report.unit_placements.size() == report.units.size());
    for (std::size_t local_rank = 0; local_rank < report.units.size(); ++local_rank) {
      UnitPlacement& placement = unit_placements.at(report.units[local_rank]) = report.unit_placements[local_rank];
      placement.node = static_cast<int>(nodes.size());
    }
    NodeInfo& info = nodes.emplace_back(report.info);
    info.job_map_index = job_map_index;
    info.first_part = report.parts.empty() ? first_machine : intern_machine(report.parts);
  }
  clear_incomplete_clock_rates(parts);

  std::vector<std::byte> image;
  append_records(image, nodes);
  append_records(image, parts);
  append_records(image, unit_placements);
  return image;
}

JobLayout::JobLayout(std::span<const std::byte> image)
    : nodes_(consume_records<NodeInfo>(image)),
      parts_(consume_records<MachinePart>(image)),
      unit_placements_(consume_records<UnitPlacement>(image)) {}

}  // namespace fletch
