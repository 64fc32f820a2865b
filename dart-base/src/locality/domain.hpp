#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "dart-base/src/locality/domain_store.hpp"

// Queries on a domain tree, and updates of its derived fields.
namespace fletch {

inline std::span<Domain* const> get_children(const Domain& domain) {
  return {domain.children, static_cast<std::size_t>(domain.num_domains)};
}

inline std::span<const dart_global_unit_t> get_units(const Domain& domain) {
  return {domain.unit_ids, static_cast<std::size_t>(domain.num_units)};
}

/// Returns "numa" for DART_LOCALITY_SCOPE_NUMA, and an empty string for an invalid `scope`.
std::string_view get_scope_name(dart_locality_scope_t scope);
/// The inverse of `get_scope_name`; case-insensitive.
std::optional<dart_locality_scope_t> parse_scope(std::string_view name);
void check_scope(dart_locality_scope_t scope);

/// Whether `tag` equals `subtree_tag` or names a descendant of it. Compares whole components.
bool is_tag_in_subtree(std::string_view tag, std::string_view subtree_tag);
/// The tag length of child `index` of a parent whose tag has `parent_length` characters.
std::size_t get_child_tag_length(std::size_t parent_length, int index);
/// Both throw if the tag exceeds the size of `domain_tag`.
void set_child_tag(Domain& child, const Domain& parent, int index);
void check_tag_length(std::size_t length, const Domain& ancestor);

/// Returns null if no domain in the subtree of `top` has `tag`.
Domain* find_domain(const Domain& top, std::string_view tag);
/// The outermost domains at `scope`, in depth-first order.
std::vector<Domain*> find_domains_at_scope(const Domain& top, dart_locality_scope_t scope);

/// Recomputes `num_nodes` and `is_symmetric` from the children.
void update_shape_fields(Domain& domain);
/// Recomputes `unit_ids`, `num_units` and `num_cores` from the children, then calls `update_shape_fields`.
void update_derived_fields(DomainStore& store, Domain& domain);

/// The leaf switches that have units, in network map order. Their children are node domains whose `parent` is still
/// `root`.
std::vector<Domain*> get_network_domains(const Domain& root);
void refresh_network_domains(Domain& root);
/// Whether the children of `domain` have a different `parent`, as those of a network domain do.
inline bool has_non_owned_children(const Domain& domain) {
  return domain.num_domains > 0 && domain.children[0]->parent != &domain;
}

}  // namespace fletch
