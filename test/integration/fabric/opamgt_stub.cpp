// A stub of libopamgt that reports a chain of three switches, whose second link is slow.
//
// OPAMGT_STUB_FAILING_STEP names the step that fails: open, nodes, links or costs.

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/fabric_formats/opamgt.hpp"

struct omgt_port {};

namespace {

int unfreed_results = 0;

bool should_fail(std::string_view step) {
  const char* failing = std::getenv("OPAMGT_STUB_FAILING_STEP");
  return failing != nullptr && step == failing;
}

template <typename Record>
OMGT_STATUS_T return_records(const char* step, const omgt_sa_selector_t* selector, const std::vector<Record>& all,
                             int32_t* count, Record** records) {
  if (should_fail(step) || selector->InputType != InputTypeNoInput) return OMGT_STATUS_ERROR;
  *count = static_cast<int32_t>(all.size());
  *records = static_cast<Record*>(std::calloc(all.size(), sizeof(Record)));
  std::memcpy(*records, all.data(), all.size() * sizeof(Record));
  ++unfreed_results;
  return OMGT_STATUS_SUCCESS;
}

}  // namespace

extern "C" {

OMGT_STATUS_T omgt_open_port_by_num(omgt_port** port, int32_t /*hfi*/, uint8_t /*number*/, omgt_params* /*params*/) {
  if (should_fail("open")) return OMGT_STATUS_ERROR;
  *port = new omgt_port;
  return OMGT_STATUS_SUCCESS;
}

void omgt_close_port(omgt_port* port) {
  delete port;
  if (unfreed_results != 0) std::abort();
}

const char* omgt_status_totext(OMGT_STATUS_T /*status*/) { return "injected failure"; }

void omgt_sa_free_records(void* records) {
  std::free(records);
  --unfreed_results;
}

OMGT_STATUS_T omgt_sa_get_node_records(omgt_port* /*port*/, omgt_sa_selector_t* selector, int32_t* count,
                                       STL_NODE_RECORD** records) {
  std::vector<STL_NODE_RECORD> all;
  for (const char* description :
       {"left", "middle", "right", "n1 hfi1_0", "n1 hfi1_1", "n2 hfi1_0", "n3 hfi1_0", "n4 hfi1_0"}) {
    STL_NODE_RECORD& node = all.emplace_back();
    node.RID.LID = all.size();
    node.NodeInfo.NodeGUID = 0x1175010100 + all.size();
    node.NodeInfo.NodeType = all.size() <= 3 ? STL_NODE_SW : STL_NODE_FI;
    std::memcpy(node.NodeDesc.NodeString, description, std::strlen(description));
  }
  return return_records("nodes", selector, all, count, records);
}

OMGT_STATUS_T omgt_sa_get_link_records(omgt_port* /*port*/, omgt_sa_selector_t* selector, int32_t* count,
                                       STL_LINK_RECORD** records) {
  std::vector<STL_LINK_RECORD> all;
  for (const auto& [one, other] : {std::pair(1, 2), {2, 3}, {1, 4}, {1, 5}, {2, 6}, {3, 7}, {3, 8}}) {
    for (const bool forward : {true, false}) {
      STL_LINK_RECORD& link = all.emplace_back();
      link.RID.FromLID = forward ? one : other;
      link.ToLID = forward ? other : one;
    }
  }
  return return_records("links", selector, all, count, records);
}

OMGT_STATUS_T omgt_sa_get_switchcost_records(omgt_port* /*port*/, omgt_sa_selector_t* selector, int32_t* count,
                                             STL_SWITCH_COST_RECORD** records) {
  // Like the fabric manager, it gives only half of the symmetric matrix.
  std::vector<STL_SWITCH_COST_RECORD> all(2);
  all[0].SLID = 1;
  all[0].Cost[0] = {2, 12, 0};
  all[0].Cost[1] = {3, 60, 0};
  all[1].SLID = 2;
  all[1].Cost[0] = {3, 48, 0};
  return return_records("costs", selector, all, count, records);
}
}
