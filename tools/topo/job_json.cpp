#include <nlohmann/json.hpp>

#include "tools/cli/output.hpp"
#include "tools/topo/job_summary.hpp"

namespace fletch::tool {
namespace {

Json units_to_json(const UnitSet& units) {
  Json list = Json::array();
  units.for_each([&](int unit) { list.push_back(unit); });
  return list;
}

Json domain_to_json(const Domain& domain) {
  Json json = {{"tag", std::string(domain.domain_tag)},
               {"scope", get_scope_name(domain.scope)},
               {"index", domain.global_index},
               {"cores", domain.num_cores},
               {"units", units_to_json(make_unit_set(domain))},
               {"children", Json::array()}};
  for (const Domain* child : get_children(domain)) json["children"].push_back(domain_to_json(*child));
  return json;
}

}  // namespace

void print_job_as_json(const JobSummary& job) {
  Json nodes = Json::array();
  for (int node = 0; node < job.node_count(); ++node) {
    nodes.push_back({{"host", job.get_node_info(node).host.data()},
                     {"tag", std::string(job.tree->children[node]->domain_tag)},
                     {"cores", job.get_node_info(node).core_count},
                     {"units", units_to_json(job.units_of_node[node])}});
  }
  Json kinds = Json::array();
  for (const NodeKind& kind : job.kinds) {
    kinds.push_back({{"nodes", kind.nodes}, {"first", domain_to_json(*job.tree->children[kind.nodes.front()])}});
  }
  Json switches = Json::array();
  for (const SwitchSummary& leaf : job.switches) switches.push_back({{"path", leaf.path}, {"nodes", leaf.nodes}});
  Json document = {{"unit_count", job.unit_count()},
                   {"nodes", nodes},
                   {"kinds", kinds},
                   {"switches", switches},
                   {"unbound", units_to_json(job.unbound_units)},
                   {"sharing_a_core", units_to_json(job.units_sharing_core)}};
  if (job.split) {
    Json groups = Json::array();
    for (const UnitSet& group : job.groups) groups.push_back(units_to_json(group));
    document["split"] = {{"scope", get_scope_name(job.split->scope)}, {"groups", groups}};
  }
  print_json(document);
}

}  // namespace fletch::tool
