#pragma once

#include <span>

#include "dart-base/src/locality/domain.hpp"

// Mutations of a domain tree. Each validates its arguments, and leaves the tree unchanged if it rejects them.
namespace fletch {

using Tags = std::span<const char* const>;

/// Tags that are not found under `top` are ignored: DASH applies one list to each part of a split tree.
void select_domains(Domain& top, Tags tags);
void exclude_domains(Domain& top, Tags tags);

/// Returns the new group.
Domain& group_domains(Domain& top, Tags tags);

/// A negative `position` appends. The children of the old and the new parent are retagged by position.
void add_subdomain(Domain& parent, Domain& child, int position);
void move_subdomain(Domain& child, Domain& new_parent, int position);

void assign_domain(Domain& target, const Domain& source);

/// Throws if `root` is owned by a parent domain or a team.
void destroy_domain(Domain& root);

}  // namespace fletch
