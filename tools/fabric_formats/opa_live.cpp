#include <algorithm>
#include <cstring>
#include <format>
#include <map>
#include <memory>
#include <span>

#include "dart-base/src/util/error.hpp"
#include "tools/fabric_formats/cabling.hpp"
#include "tools/fabric_formats/opamgt.hpp"
#include "tools/fabric_formats/readers.hpp"

namespace fletch::fabric {
namespace {

/// The rate of a healthy Omni-Path link, for links that no cost record covers.
constexpr double kOpaGigabits = 100;

using OpaPort = std::unique_ptr<omgt_port, decltype(&omgt_close_port)>;
using LidPair = std::pair<STL_LID, STL_LID>;

/// All of the subnet administrator's records of one type.
template <typename Record>
class OpaRecords {
 public:
  using Query = OMGT_STATUS_T (*)(omgt_port*, omgt_sa_selector_t*, int32_t*, Record**);

  OpaRecords(const OpaPort& port, Query query) {
    omgt_sa_selector_t selector{};
    selector.InputType = InputTypeNoInput;
    Record* records = nullptr;
    status_ = query(port.get(), &selector, &count_, &records);
    records_.reset(records);
  }

  [[nodiscard]] std::span<const Record> get_or_empty() const {
    return {records_.get(), status_ == OMGT_STATUS_SUCCESS ? static_cast<std::size_t>(count_) : 0};
  }

  [[nodiscard]] std::span<const Record> get_or_fail(const char* record_type) const {
    if (status_ != OMGT_STATUS_SUCCESS) {
      fail(DART_ERR_OTHER, "opa: the query for {} failed: {}", record_type, omgt_status_totext(status_));
    }
    return get_or_empty();
  }

 private:
  std::unique_ptr<Record, decltype(&omgt_sa_free_records)> records_{nullptr, omgt_sa_free_records};
  int32_t count_ = 0;
  OMGT_STATUS_T status_;
};

OpaPort open_first_active_port() {
  omgt_port* port = nullptr;
  const OMGT_STATUS_T status = omgt_open_port_by_num(&port, 0, 0, nullptr);
  if (status != OMGT_STATUS_SUCCESS) {
    fail(DART_ERR_OTHER, "opa: cannot open an Omni-Path port: {}", omgt_status_totext(status));
  }
  return {port, omgt_close_port};
}

LidPair make_lid_pair(STL_LID one, STL_LID other) { return {std::min(one, other), std::max(one, other)}; }

/// `records` hold end-to-end path costs. Only those between adjacent switches are kept, as link costs; they imply the
/// rest.
void assign_link_costs(std::span<const STL_SWITCH_COST_RECORD> records, std::map<LidPair, int>& links) {
  for (const STL_SWITCH_COST_RECORD& record : records) {
    for (int entry = 0; entry < STL_SWITCH_COST_NUM_ENTRIES && record.Cost[entry].DLID != 0; ++entry) {
      const auto link = links.find(make_lid_pair(record.SLID, record.Cost[entry].DLID));
      if (link != links.end()) link->second = record.Cost[entry].value;
    }
  }
}

}  // namespace

Fabric query_opa_fabric() {
  const OpaPort port = open_first_active_port();

  Cabling cabling;
  std::map<STL_LID, int> device_by_lid;
  const OpaRecords<STL_NODE_RECORD> nodes(port, omgt_sa_get_node_records);
  for (const STL_NODE_RECORD& node : nodes.get_or_fail("nodes")) {
    const auto* description = reinterpret_cast<const char*>(node.NodeDesc.NodeString);
    const DeviceKind kind = node.NodeInfo.NodeType == STL_NODE_SW ? DeviceKind::kSwitch : DeviceKind::kAdapter;
    device_by_lid[STL_LID{node.RID.LID}] =
        cabling.get_or_add_device(std::uint64_t{node.NodeInfo.NodeGUID}, kind,
                                  {description, strnlen(description, sizeof node.NodeDesc.NodeString)});
  }

  std::map<LidPair, int> links;
  const OpaRecords<STL_LINK_RECORD> link_records(port, omgt_sa_get_link_records);
  for (const STL_LINK_RECORD& link : link_records.get_or_fail("links")) {
    links.emplace(make_lid_pair(link.RID.FromLID, link.ToLID), compute_link_cost(kOpaGigabits));
  }

  // The fabric manager serves cost records without setting their capability bit, so query unconditionally.
  const OpaRecords<STL_SWITCH_COST_RECORD> costs(port, omgt_sa_get_switchcost_records);
  assign_link_costs(costs.get_or_empty(), links);

  int dangling_link_count = 0;
  for (const auto& [lids, cost] : links) {
    if (device_by_lid.contains(lids.first) && device_by_lid.contains(lids.second)) {
      cabling.connect(device_by_lid[lids.first], device_by_lid[lids.second], cost);
    } else {
      ++dangling_link_count;
    }
  }
  Fabric fabric = cabling.to_fabric("opa", "live Omni-Path");
  if (dangling_link_count > 0)
    fabric.warnings.push_back(
        std::format("opa: the topology is incomplete; links to nodes without a record: {}", dangling_link_count));
  if (costs.get_or_empty().empty() && fabric.switches.size() > 1) {
    fabric.warnings.emplace_back("opa: the subnet administrator returned no switch costs; using equal link costs");
  }
  return fabric;
}

}  // namespace fletch::fabric
