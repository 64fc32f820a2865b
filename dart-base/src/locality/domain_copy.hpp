#pragma once

#include <functional>
#include <span>
#include <vector>

#include "dart-base/src/locality/domain.hpp"

namespace fletch {

/// Deep-copies `source` into `store`. The copy has no parent.
Domain* copy_subtree(DomainStore& store, const Domain& source);

/// Attaches `make_subtree(domain)` to `target` for each of `domains`, under copies of its ancestors below `top`.
/// `domains` must be descendants of `top` in depth-first order, and none may contain another.
void attach_subtrees(DomainStore& store, Domain& target, const Domain& top, std::span<Domain* const> domains,
                     const std::function<Domain*(Domain&)>& make_subtree);

/// Sets the children of `parent`, and their `parent` and `relative_index`. Does not change tags.
void attach_children(DomainStore& store, Domain& parent, std::vector<Domain*> children);

OwnedTree clone_domain(const Domain& source);

/// Moves `tree` into `root`, and frees the previous contents of `root`.
void replace_tree(Domain& root, OwnedTree tree);

/// Fills the uninitialized `parts` with copies of `source`, each pruned to one chunk of the domains at `scope`.
void split_by_scope(const Domain& source, dart_locality_scope_t scope, std::span<Domain> parts);

/// Replaces each network domain by its nodes, removes duplicates and nested domains, and sorts in depth-first order.
std::vector<Domain*> find_outermost_domains(std::span<Domain* const> domains);

}  // namespace fletch
