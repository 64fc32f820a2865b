#include "dart-base/src/locality/domain.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <format>
#include <iterator>
#include <new>
#include <string>
#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch {
namespace {

constexpr std::array<std::pair<dart_locality_scope_t, std::string_view>, 12> kScopeNames = {{
    {DART_LOCALITY_SCOPE_GLOBAL, "global"},
    {DART_LOCALITY_SCOPE_GROUP, "group"},
    {DART_LOCALITY_SCOPE_NETWORK, "network"},
    {DART_LOCALITY_SCOPE_NODE, "node"},
    {DART_LOCALITY_SCOPE_MODULE, "module"},
    {DART_LOCALITY_SCOPE_NUMA, "numa"},
    {DART_LOCALITY_SCOPE_UNIT, "unit"},
    {DART_LOCALITY_SCOPE_PACKAGE, "package"},
    {DART_LOCALITY_SCOPE_UNCORE, "uncore"},
    {DART_LOCALITY_SCOPE_CACHE, "cache"},
    {DART_LOCALITY_SCOPE_CORE, "core"},
    {DART_LOCALITY_SCOPE_CPU, "cpu"},
}};

/// Requires both domains to be symmetric, so that comparing their first children is sufficient.
bool has_same_shape(const Domain* a, const Domain* b) {
  for (;; a = a->children[0], b = b->children[0]) {
    if (a->scope != b->scope || a->num_units != b->num_units || a->num_cores != b->num_cores ||
        a->num_domains != b->num_domains) {
      return false;
    }
    if (a->num_domains == 0) return true;
  }
}

void collect_node_ids(const Domain& domain, std::vector<int>& ids) {
  if (domain.node_id >= 0 && domain.num_units > 0) ids.push_back(domain.node_id);
  if (domain.node_id >= 0) return;
  for (const Domain* child : get_children(domain)) collect_node_ids(*child, ids);
}

void collect_domains(const Domain& domain, dart_locality_scope_t scope, std::vector<Domain*>& found) {
  if (domain.scope == scope) {
    found.push_back(const_cast<Domain*>(&domain));
    return;
  }
  for (const Domain* child : get_children(domain)) collect_domains(*child, scope, found);
}

/// Fast path for an unedited tree, where the components of `tag` are child indices from `root`. Returns null on a
/// mismatch.
const Domain* find_by_child_indices(const Domain& root, std::string_view tag) {
  const Domain* current = &root;
  for (std::size_t next = 1; next < tag.size(); ++next) {
    unsigned position = 0;
    for (; next < tag.size() && tag[next] != '.'; ++next) position = position * 10 + (tag[next] - '0');
    if (position >= static_cast<unsigned>(current->num_domains)) return nullptr;
    current = current->children[position];
  }
  return tag == current->domain_tag ? current : nullptr;
}

const Domain* find_child_containing_tag(const Domain& domain, std::string_view tag) {
  const auto contains_tag = [tag](const Domain* child) { return is_tag_in_subtree(tag, child->domain_tag); };
  // In an unedited subtree, the next component of `tag` is the child's index.
  const std::size_t next = std::min(get_child_tag_length(std::strlen(domain.domain_tag), 0) - 1, tag.size());
  int guess = -1;
  std::from_chars(tag.data() + next, tag.data() + tag.size(), guess);
  if (guess >= 0 && guess < domain.num_domains && contains_tag(domain.children[guess])) return domain.children[guess];
  const auto children = get_children(domain);
  const auto child = std::ranges::find_if(children, contains_tag);
  return child == children.end() ? nullptr : *child;
}

Domain* make_switch_domain(DomainStore& store, Domain& root, int index) {
  auto* domain = new (store.allocate<Domain>(1)) Domain(make_empty_domain());
  store.network->switches[index].name.copy(domain->host, sizeof domain->host - 1);
  std::format(".n{}", index).copy(domain->domain_tag, sizeof domain->domain_tag - 1);
  domain->scope = DART_LOCALITY_SCOPE_NETWORK;
  domain->level = root.level + 1;
  domain->global_index = index;
  domain->team = root.team;
  return domain;
}

}  // namespace

std::string_view get_scope_name(dart_locality_scope_t scope) {
  for (const auto& [value, name] : kScopeNames) {
    if (value == scope) return name;
  }
  return {};
}

std::optional<dart_locality_scope_t> parse_scope(std::string_view name) {
  for (const auto& [scope, candidate] : kScopeNames) {
    if (text::equals_ignoring_case(name, candidate)) return scope;
  }
  return std::nullopt;
}

void check_scope(dart_locality_scope_t scope) {
  if (get_scope_name(scope).empty()) {
    fail(DART_ERR_INVAL, "scope={} is not a valid locality scope", static_cast<int>(scope));
  }
}

bool is_tag_in_subtree(std::string_view tag, std::string_view subtree_tag) {
  return tag.starts_with(subtree_tag) &&
         (subtree_tag == "." || tag.size() == subtree_tag.size() || tag[subtree_tag.size()] == '.');
}

std::size_t get_child_tag_length(std::size_t parent_length, int index) {
  std::size_t length = parent_length > 1 ? parent_length + 2 : 2;
  for (; index >= 10; index /= 10) ++length;
  return length;
}

void check_tag_length(std::size_t length, const Domain& ancestor) {
  if (length < sizeof ancestor.domain_tag) return;
  fail(DART_ERR_INVAL, "domain tag too long: a descendant of \"{}\" needs length={}, limit={}",
       std::string(ancestor.domain_tag), length, sizeof ancestor.domain_tag - 1);
}

void set_child_tag(Domain& child, const Domain& parent, int index) {
  FLETCH_ASSERT(index >= 0);
  const std::size_t parent_length = std::strlen(parent.domain_tag);
  const std::size_t length = get_child_tag_length(parent_length, index);
  check_tag_length(length, parent);
  std::memcpy(child.domain_tag, parent.domain_tag, sizeof child.domain_tag);
  char* const dot = child.domain_tag + (parent_length > 1 ? parent_length : 0);
  *dot = '.';
  *std::to_chars(dot + 1, child.domain_tag + length, index).ptr = '\0';
}

Domain* find_domain(const Domain& top, std::string_view tag) {
  if (const Domain* found = find_by_child_indices(top, tag)) return const_cast<Domain*>(found);
  for (const Domain* current = &top; current != nullptr; current = find_child_containing_tag(*current, tag)) {
    if (tag == current->domain_tag) return const_cast<Domain*>(current);
  }
  for (Domain* domain : get_network_domains(top)) {
    if (tag == domain->domain_tag) return domain;
  }
  return nullptr;
}

std::vector<Domain*> find_domains_at_scope(const Domain& top, dart_locality_scope_t scope) {
  std::vector<Domain*> found;
  if (scope == DART_LOCALITY_SCOPE_NETWORK) found = get_network_domains(top);
  if (found.empty()) collect_domains(top, scope, found);
  return found;
}

void update_shape_fields(Domain& domain) {
  const auto children = get_children(domain);
  domain.is_symmetric = std::ranges::all_of(children, [first = domain.children](const Domain* child) {
    return child->is_symmetric != 0 && (child == *first || has_same_shape(child, *first));
  });
  if (domain.node_id >= 0) return;
  std::vector<int> ids;
  collect_node_ids(domain, ids);
  std::ranges::sort(ids);
  domain.num_nodes = static_cast<int>(std::unique(ids.begin(), ids.end()) - ids.begin());
}

void update_derived_fields(DomainStore& store, Domain& domain) {
  std::vector<dart_global_unit_t> units;
  int core_count = 0;
  for (const Domain* child : get_children(domain)) {
    units.insert(units.end(), child->unit_ids, child->unit_ids + child->num_units);
    core_count += child->num_cores;
  }
  constexpr auto kId = &dart_global_unit_t::id;
  if (!std::ranges::is_sorted(units, {}, kId)) std::ranges::sort(units, {}, kId);
  units.erase(std::unique(units.begin(), units.end(), [](auto a, auto b) { return a.id == b.id; }), units.end());
  // The children's core counts are rounded, so use their sum only if the unit count has changed.
  if (std::ssize(units) < domain.num_units) domain.num_cores = std::min(domain.num_cores, core_count);
  if (std::ssize(units) > domain.num_units) domain.num_cores = std::max(domain.num_cores, core_count);
  store.set_units(domain, std::move(units));
  update_shape_fields(domain);
}

std::vector<Domain*> get_network_domains(const Domain& root) {
  std::vector<Domain*> found;
  if (const DomainStore* store = DomainStore::find(root)) {
    std::ranges::copy_if(store->switch_domains, std::back_inserter(found),
                         [](const Domain* domain) { return domain != nullptr && domain->num_units > 0; });
  }
  return found;
}

void refresh_network_domains(Domain& root) {
  DomainStore& store = DomainStore::get_or_create(root);
  if (!store.network) return;
  const std::vector<int>& leaf_of_node = store.network->leaf_of_node;
  std::vector<std::vector<Domain*>> nodes_of_switch(store.network->switches.size());
  for (Domain* node : find_domains_at_scope(root, DART_LOCALITY_SCOPE_NODE)) {
    const bool is_known = node->node_id >= 0 && node->node_id < std::ssize(leaf_of_node);
    if (is_known && node->num_units > 0) nodes_of_switch[leaf_of_node[node->node_id]].push_back(node);
  }
  store.switch_domains.resize(nodes_of_switch.size());
  int position = 0;
  for (int index = 0; index < std::ssize(nodes_of_switch); ++index) {
    Domain*& domain = store.switch_domains[index];
    if (domain == nullptr && nodes_of_switch[index].empty()) continue;
    if (domain == nullptr) domain = make_switch_domain(store, root, index);
    domain->parent = &root;
    domain->num_units = domain->num_cores = 0;
    store.set_children(*domain, std::move(nodes_of_switch[index]));
    update_derived_fields(store, *domain);
    if (domain->num_units > 0) domain->relative_index = position++;
  }
}

}  // namespace fletch
