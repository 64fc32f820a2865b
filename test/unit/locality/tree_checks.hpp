#pragma once

#include <dash/dart/if/dart_types.h>

#include <string>
#include <vector>

// These access a tree only through the fields of the public C struct.
namespace fletch::test {

std::vector<int> get_unit_ids(const dart_domain_locality_t& domain);
std::vector<dart_domain_locality_t*> flatten_tree(dart_domain_locality_t& root);

/// Formats every field that a copy must preserve.
std::string format_tree(const dart_domain_locality_t& domain);

/// Checks the invariants of any tree, edited or not.
void expect_consistent(const dart_domain_locality_t& domain);

/// Checks the additional invariants of a team's tree before any edit.
void expect_unedited_tree(dart_domain_locality_t& root);

}  // namespace fletch::test
