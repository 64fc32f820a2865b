#include "dart-base/src/locality/domain_edit.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <ranges>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "dart-base/src/locality/domain_copy.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

using DomainSet = std::unordered_set<const Domain*>;

std::string get_tag(const Domain& domain) { return domain.domain_tag; }

bool is_in_subtree(const Domain* domain, const Domain& subtree) {
  while (domain != nullptr && domain != &subtree) domain = domain->parent;
  return domain != nullptr;
}

/// Rejects network domains and domains that an edit removed: neither is in its parent's `children`.
void check_editable(const Domain& domain) {
  for (const Domain* current = &domain; current->parent != nullptr; current = current->parent) {
    const auto siblings = get_children(*current->parent);
    if (current->relative_index < std::ssize(siblings) && siblings[current->relative_index] == current) continue;
    fail(DART_ERR_INVAL, "domain \"{}\" is a network domain or was removed from its tree; edit a clone instead",
         get_tag(domain));
  }
}

void check_caller_owns(const Domain& domain) {
  const DomainStore* store = DomainStore::find(domain);
  if (domain.parent != nullptr || (store != nullptr && store->on_edit)) {
    fail(DART_ERR_INVAL, "domain \"{}\" is owned by a team or a parent domain, not by the caller", get_tag(domain));
  }
}

/// Updates the ancestors of `changed` and the network domains, then calls `on_edit`.
void finish_edit(Domain& changed) {
  DomainStore& store = DomainStore::get_or_create(changed);
  Domain* root = &changed;
  while (root->parent != nullptr) update_derived_fields(store, *(root = root->parent));
  refresh_network_domains(*root);
  if (store.on_edit) store.on_edit();
}

std::vector<Domain*> resolve_tags(Domain& top, Tags tags, bool must_exist) {
  check_editable(top);
  std::vector<Domain*> found;
  for (const auto [index, tag] : std::views::enumerate(tags)) {
    if (tag == nullptr) fail(DART_ERR_INVAL, "tags[{}] is NULL", index);
    if (*tag != '.') fail(DART_ERR_INVAL, "tags[{}]=\"{}\" does not start with '.'", index, tag);
    if (Domain* domain = is_tag_in_subtree(top.domain_tag, tag) ? &top : find_domain(top, tag)) {
      found.push_back(domain);
    } else if (must_exist) {
      fail(DART_ERR_NOTFOUND, "tags[{}]=\"{}\" not found in the subtree of domain \"{}\"", index, tag, get_tag(top));
    }
  }
  return find_outermost_domains(found);
}

DomainSet collect_ancestors(std::span<Domain* const> domains) {
  DomainSet ancestors;
  for (const Domain* domain : domains) {
    for (const Domain* current = domain->parent; current != nullptr && ancestors.insert(current).second;)
      current = current->parent;
  }
  return ancestors;
}

/// Descends from `domain` through `ancestors`. Keeps only the `selected` children if `keep_selected`, otherwise all the
/// others.
void prune_subtree(DomainStore& store, Domain& domain, const DomainSet& selected, const DomainSet& ancestors,
                   bool keep_selected) {
  std::vector<Domain*> kept;
  for (Domain* child : get_children(domain)) {
    const bool is_ancestor = ancestors.contains(child);
    if (is_ancestor) prune_subtree(store, *child, selected, ancestors, keep_selected);
    if (is_ancestor || selected.contains(child) == keep_selected) kept.push_back(child);
  }
  attach_children(store, domain, std::move(kept));
  update_derived_fields(store, domain);
}

/// Removes each of `ancestors` below `domain` that has no children left.
void remove_empty_ancestors(DomainStore& store, Domain& domain, const DomainSet& ancestors) {
  std::vector<Domain*> kept;
  for (Domain* child : get_children(domain)) {
    if (ancestors.contains(child)) remove_empty_ancestors(store, *child, ancestors);
    if (!ancestors.contains(child) || child->num_domains > 0) kept.push_back(child);
  }
  attach_children(store, domain, std::move(kept));
  update_derived_fields(store, domain);
}

void filter_domains(Domain& top, Tags tags, bool keep_selected) {
  const std::vector<Domain*> selected = resolve_tags(top, tags, false);
  const bool selects_top = !selected.empty() && selected.front() == &top;
  if (keep_selected ? selects_top : selected.empty()) return;
  if (selects_top) {
    prune_subtree(DomainStore::get_or_create(top), top, {}, {}, true);
  } else {
    prune_subtree(DomainStore::get_or_create(top), top, {selected.begin(), selected.end()}, collect_ancestors(selected),
                  keep_selected);
  }
  finish_edit(top);
}

/// The maximum tag length in the subtree of `domain` after retagging, if its own tag has `length` characters.
std::size_t get_max_tag_length(const Domain& domain, std::size_t length) {
  std::size_t max_length = length;
  for (int index = 0; index < domain.num_domains; ++index) {
    max_length = std::max(max_length, get_max_tag_length(*domain.children[index], get_child_tag_length(length, index)));
  }
  return max_length;
}

/// The tag length of `domain` after retagging by child index below `top`, whose tag has `top_length` characters.
std::size_t get_retagged_length(const Domain& domain, const Domain& top, std::size_t top_length) {
  if (&domain == &top) return top_length;
  return get_child_tag_length(get_retagged_length(*domain.parent, top, top_length), domain.relative_index);
}

void retag_descendants(Domain& parent) {
  for (Domain* child : get_children(parent)) {
    set_child_tag(*child, parent, child->relative_index);
    child->level = parent.level + 1;
    if (parent.team != DART_UNDEFINED_TEAM_ID) child->team = parent.team;
    retag_descendants(*child);
  }
}

/// Returns an index greater than the last tag component of every child. After edits, it can exceed `num_domains`.
int find_unused_child_index(const Domain& parent) {
  int unused = parent.num_domains;
  for (const Domain* child : get_children(parent)) {
    const std::string_view tag = child->domain_tag;
    int index = 0;
    std::from_chars(tag.data() + (tag.rfind('.') + 1), tag.data() + tag.size(), index);
    unused = std::max(unused, index + 1);
  }
  return unused;
}

std::vector<Domain*> get_children_except(const Domain& parent, const Domain& child) {
  std::vector<Domain*> children(parent.children, parent.children + parent.num_domains);
  std::erase(children, &child);
  return children;
}

void insert_child(Domain& parent, Domain& child, int position) {
  std::vector<Domain*> children = get_children_except(parent, child);
  FLETCH_ASSERT(position <= std::ssize(children));
  children.insert(position < 0 ? children.end() : children.begin() + position, &child);
  attach_children(DomainStore::get_or_create(parent), parent, std::move(children));
}

void check_insertion(const Domain& parent, const Domain& child, int position) {
  check_editable(parent);
  if (is_in_subtree(&parent, child)) {
    fail(DART_ERR_INVAL, "cycle: the new parent \"{}\" is in the subtree of child \"{}\"", get_tag(parent),
         get_tag(child));
  }
  if (parent.num_domains == 0 && parent.num_units > 0) {
    fail(DART_ERR_INVAL, "the new parent \"{}\" is a leaf with num_units={} and cannot have children", get_tag(parent),
         parent.num_units);
  }
  const int max_position = parent.num_domains - (child.parent == &parent ? 1 : 0);
  if (position > max_position)
    fail(DART_ERR_INVAL, "rel_id={} exceeds the maximum child index {}", position, max_position);
}

/// Moves `child`, which may be a root, under `parent`. Rolls back and throws if a tag would be too long.
void reparent_domain(Domain& child, Domain& parent, int position) {
  check_insertion(parent, child, position);
  Domain* const old_parent = child.parent;
  const int old_position = child.relative_index;
  DomainStore& old_store = DomainStore::get_or_create(child);
  DomainStore& store = DomainStore::get_or_create(parent);
  if (old_parent != nullptr) attach_children(old_store, *old_parent, get_children_except(*old_parent, child));
  insert_child(parent, child, position);

  const Domain& top = old_parent != nullptr && is_in_subtree(&parent, *old_parent) ? *old_parent : parent;
  const std::size_t max_length = get_max_tag_length(top, std::strlen(top.domain_tag));
  if (max_length >= sizeof top.domain_tag) {
    attach_children(store, parent, get_children_except(parent, child));
    child.parent = nullptr;
    child.relative_index = old_position;
    if (old_parent != nullptr) insert_child(*old_parent, child, old_position);
    check_tag_length(max_length, parent);
  }

  store.retain_memory(old_store);
  if (old_parent == nullptr) {
    FLETCH_ASSERT(&old_store != &store);
    delete &old_store;
    child.aliases = nullptr;
  } else {
    retag_descendants(*old_parent);
    for (Domain* current = old_parent; current != nullptr && !is_in_subtree(&parent, *current);
         current = current->parent)
      update_derived_fields(old_store, *current);
  }
  retag_descendants(parent);
  finish_edit(child);
  if (old_parent != nullptr && &old_store != &store) finish_edit(*old_parent);
}

}  // namespace

void select_domains(Domain& top, Tags tags) { filter_domains(top, tags, true); }

void exclude_domains(Domain& top, Tags tags) { filter_domains(top, tags, false); }

Domain& group_domains(Domain& top, Tags tags) {
  const std::vector<Domain*> members = resolve_tags(top, tags, true);
  if (members.empty()) fail(DART_ERR_INVAL, "ntags=0: a group needs at least one tag");
  if (members.front() == &top) {
    fail(DART_ERR_INVAL, "tags select domain \"{}\" itself; a group can contain only its descendants", get_tag(top));
  }
  Domain* parent = members.front()->parent;
  while (!is_in_subtree(members.back(), *parent)) parent = parent->parent;

  Domain fields = make_empty_domain();
  set_child_tag(fields, *parent, find_unused_child_index(*parent));
  for (const Domain* member : members) {
    const std::size_t length = get_retagged_length(*member, *parent, std::strlen(fields.domain_tag));
    check_tag_length(get_max_tag_length(*member, length), fields);
  }
  std::memcpy(fields.host, parent->host, sizeof fields.host);
  fields.scope = DART_LOCALITY_SCOPE_GROUP;
  fields.level = parent->level + 1;
  fields.global_index = -1;
  fields.team = parent->team;
  fields.node_id = parent->node_id;
  fields.num_nodes = parent->num_nodes;
  fields.shared_mem_bytes = parent->shared_mem_bytes;

  DomainStore& store = DomainStore::get_or_create(top);
  Domain& group = *new (store.allocate<Domain>(1)) Domain(fields);
  const DomainSet ancestors = collect_ancestors(members);
  attach_subtrees(store, group, *parent, members, [](Domain& member) { return &member; });
  // Attach the group before pruning, so that the parent's unit count never drops and it keeps `num_cores`.
  std::vector<Domain*> children = get_children_except(*parent, group);
  children.push_back(&group);
  store.set_children(*parent, std::move(children));
  prune_subtree(store, *parent, {members.begin(), members.end()}, ancestors, false);
  // DASH searches for a new group only up to one index past the root's original children.
  remove_empty_ancestors(store, *parent, ancestors);
  retag_descendants(group);
  finish_edit(*parent);
  return group;
}

void add_subdomain(Domain& parent, Domain& child, int position) {
  check_caller_owns(child);
  const DomainStore* store = DomainStore::find(child);
  if (store == nullptr || !store->owns_root(child)) {
    fail(DART_ERR_INVAL, "child \"{}\" was not allocated by dart_domain_create or dart_domain_clone", get_tag(child));
  }
  reparent_domain(child, parent, position);
}

void move_subdomain(Domain& child, Domain& new_parent, int position) {
  if (child.parent == nullptr) return add_subdomain(new_parent, child, position);
  check_editable(child);
  reparent_domain(child, new_parent, position);
}

void assign_domain(Domain& target, const Domain& source) {
  if (&target == &source) return;
  check_editable(target);
  if (target.parent == nullptr) {
    replace_tree(target, clone_domain(source));
  } else {
    // A non-root `target` keeps its position in the tree, and therefore its tag.
    check_tag_length(get_max_tag_length(source, std::strlen(target.domain_tag)), target);
    DomainStore& store = DomainStore::get_or_create(target);
    const Domain original = target;
    target = *copy_subtree(store, source);
    std::memcpy(target.domain_tag, original.domain_tag, sizeof target.domain_tag);
    target.parent = original.parent;
    target.relative_index = original.relative_index;
    target.level = original.level;
    target.team = original.team;
    attach_children(store, target, {target.children, target.children + target.num_domains});
    retag_descendants(target);
  }
  finish_edit(target);
}

void destroy_domain(Domain& root) {
  check_caller_owns(root);
  DomainStore::destroy(&root);
}

}  // namespace fletch
