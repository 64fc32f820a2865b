#include "dart-base/src/locality/domain_copy.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <string>
#include <unordered_set>
#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

/// Copies all fields except the links to other domains and to the store.
void copy_fields(Domain& target, const Domain& source) {
  Domain** const store = target.aliases;
  target = source;
  target.aliases = store;
  target.num_aliases = 0;
  target.parent = nullptr;
  target.children = nullptr;
  target.num_domains = 0;
}

Domain* make_shallow_copy(DomainStore& store, const Domain& source) {
  auto* copy = new (store.allocate<Domain>(1)) Domain{};
  copy_fields(*copy, source);
  return copy;
}

void copy_descendants(DomainStore& store, Domain& target, const Domain& source) {
  target.unit_ids = store.allocate<dart_global_unit_t>(source.num_units);
  std::uninitialized_copy_n(source.unit_ids, source.num_units, target.unit_ids);
  target.children = store.allocate<Domain*>(source.num_domains);
  for (const Domain* child : get_children(source)) {
    Domain* copy = target.children[target.num_domains] = copy_subtree(store, *child);
    copy->parent = &target;
    copy->relative_index = target.num_domains++;
  }
}

void copy_network(Domain& root, const Domain& source) {
  if (const DomainStore* store = DomainStore::find(source)) DomainStore::get_or_create(root).network = store->network;
  refresh_network_domains(root);
}

Domain* find_child_containing(const Domain& top, Domain* domain) {
  for (; domain->parent != &top; domain = domain->parent) FLETCH_ASSERT(domain->parent != nullptr);
  return domain;
}

std::vector<int> get_path_from_root(const Domain* domain) {
  std::vector<int> positions;
  for (; domain->parent != nullptr; domain = domain->parent) positions.push_back(domain->relative_index);
  std::ranges::reverse(positions);
  return positions;
}

OwnedTree copy_selection(const Domain& source, std::span<Domain* const> domains) {
  if (!domains.empty() && domains.front() == &source) return clone_domain(source);
  OwnedTree part(DomainStore::create());
  DomainStore& store = DomainStore::get_or_create(*part);
  copy_fields(*part, source);
  attach_subtrees(store, *part, source, domains, [&](const Domain& domain) { return copy_subtree(store, domain); });
  copy_network(*part, source);
  return part;
}

}  // namespace

Domain* copy_subtree(DomainStore& store, const Domain& source) {
  Domain* copy = make_shallow_copy(store, source);
  copy_descendants(store, *copy, source);
  return copy;
}

void attach_children(DomainStore& store, Domain& parent, std::vector<Domain*> children) {
  store.set_children(parent, std::move(children));
  for (int position = 0; position < parent.num_domains; ++position) {
    parent.children[position]->parent = &parent;
    parent.children[position]->relative_index = position;
  }
}

void attach_subtrees(DomainStore& store, Domain& target, const Domain& top, std::span<Domain* const> domains,
                     const std::function<Domain*(Domain&)>& make_subtree) {
  std::vector<Domain*> children;
  while (!domains.empty()) {
    Domain* const child = find_child_containing(top, domains.front());
    std::size_t count = 1;
    while (count < domains.size() && find_child_containing(top, domains[count]) == child) ++count;
    if (child == domains.front()) {
      children.push_back(make_subtree(*child));
    } else {
      children.push_back(make_shallow_copy(store, *child));
      attach_subtrees(store, *children.back(), *child, domains.first(count), make_subtree);
    }
    domains = domains.subspan(count);
  }
  attach_children(store, target, std::move(children));
  update_derived_fields(store, target);
}

OwnedTree clone_domain(const Domain& source) {
  OwnedTree copy(DomainStore::create());
  copy_fields(*copy, source);
  copy_descendants(DomainStore::get_or_create(*copy), *copy, source);
  copy_network(*copy, source);
  return copy;
}

void replace_tree(Domain& root, OwnedTree tree) {
  DomainStore& store = DomainStore::get_or_create(root);
  store.swap_content(DomainStore::get_or_create(*tree));
  copy_fields(root, *tree);
  attach_children(store, root, {tree->children, tree->children + tree->num_domains});
  // The store keys edited arrays by domain address, and the address of `tree` is about to be freed.
  store.set_units(root, {tree->unit_ids, tree->unit_ids + tree->num_units});
  refresh_network_domains(root);
}

void split_by_scope(const Domain& source, dart_locality_scope_t scope, std::span<Domain> parts) {
  FLETCH_ASSERT(!parts.empty());
  if (has_non_owned_children(source)) return split_by_scope(*clone_domain(source), scope, parts);
  const std::vector<Domain*> domains = find_domains_at_scope(source, scope);
  if (domains.empty()) {
    fail(DART_ERR_NOTFOUND, "no domain with scope={} in the subtree of domain \"{}\"", get_scope_name(scope),
         std::string(source.domain_tag));
  }
  const std::size_t chunk_size = (domains.size() + parts.size() - 1) / parts.size();
  std::vector<OwnedTree> trees;
  for (std::span remaining(domains); trees.size() < parts.size();) {
    const auto chunk = remaining.first(std::min(chunk_size, remaining.size()));
    trees.push_back(copy_selection(source, find_outermost_domains(chunk)));
    remaining = remaining.subspan(chunk.size());
  }
  for (std::size_t index = 0; index < parts.size(); ++index) {
    parts[index] = make_empty_domain();
    replace_tree(parts[index], std::move(trees[index]));
  }
}

std::vector<Domain*> find_outermost_domains(std::span<Domain* const> domains) {
  std::unordered_set<Domain*> selected;
  for (Domain* domain : domains) {
    if (has_non_owned_children(*domain)) {
      selected.insert(domain->children, domain->children + domain->num_domains);
    } else {
      selected.insert(domain);
    }
  }
  std::vector<std::pair<std::vector<int>, Domain*>> ordered;
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): the result is sorted below.
  for (Domain* domain : selected) {
    Domain* ancestor = domain->parent;
    while (ancestor != nullptr && !selected.contains(ancestor)) ancestor = ancestor->parent;
    if (ancestor == nullptr) ordered.emplace_back(get_path_from_root(domain), domain);
  }
  std::ranges::sort(ordered);
  return ordered | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace fletch
