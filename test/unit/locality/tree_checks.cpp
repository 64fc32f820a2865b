#include "test/unit/locality/tree_checks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <iterator>
#include <set>
#include <span>
#include <string_view>

namespace fletch::test {
namespace {

std::span<dart_domain_locality_t* const> get_subdomains(const dart_domain_locality_t& domain) {
  return {domain.children, static_cast<std::size_t>(domain.num_domains)};
}

std::string get_child_tag_prefix(const dart_domain_locality_t& parent) {
  const std::string tag = parent.domain_tag;
  return tag == "." ? tag : tag + '.';
}

}  // namespace

std::vector<int> get_unit_ids(const dart_domain_locality_t& domain) {
  std::vector<int> ids(domain.num_units);
  for (int index = 0; index < domain.num_units; ++index) ids[index] = domain.unit_ids[index].id;
  return ids;
}

std::vector<dart_domain_locality_t*> flatten_tree(dart_domain_locality_t& root) {
  std::vector<dart_domain_locality_t*> all = {&root};
  for (std::size_t next = 0; next < all.size(); ++next) {
    const auto children = get_subdomains(*all[next]);
    all.insert(all.end(), children.begin(), children.end());
  }
  return all;
}

std::string format_tree(const dart_domain_locality_t& domain) {
  std::string text = std::format("{} on {}:", std::string_view(domain.domain_tag), std::string_view(domain.host));
  for (const int field : {int{domain.scope}, domain.level, domain.global_index, domain.relative_index, int{domain.team},
                          domain.is_symmetric, domain.num_nodes, domain.node_id, domain.num_cores}) {
    text += std::format(" {}", field);
  }
  text += std::format(" {}\n", get_unit_ids(domain));
  for (const auto* child : get_subdomains(domain)) text += format_tree(*child);
  return text;
}

void expect_consistent(const dart_domain_locality_t& domain) {
  SCOPED_TRACE(domain.domain_tag);
  EXPECT_EQ(domain.children == nullptr, domain.num_domains == 0);
  EXPECT_EQ(domain.num_aliases, 0);
  EXPECT_EQ(domain.num_cores > 0, domain.num_units > 0);
  std::vector<int> descendant_units;
  std::set<std::string> tags;
  for (const auto* child : get_subdomains(domain)) {
    EXPECT_TRUE(child->parent == &domain && child->team == domain.team && child->level == domain.level + 1);
    EXPECT_EQ(child->relative_index, std::ssize(tags));
    EXPECT_TRUE(std::string(child->domain_tag).starts_with(get_child_tag_prefix(domain))) << child->domain_tag;
    EXPECT_TRUE(tags.insert(child->domain_tag).second);
    std::ranges::copy(get_unit_ids(*child), std::back_inserter(descendant_units));
    expect_consistent(*child);
  }
  if (domain.num_domains == 0 && domain.scope == DART_LOCALITY_SCOPE_CORE) descendant_units = get_unit_ids(domain);
  std::ranges::sort(descendant_units);
  EXPECT_EQ(get_unit_ids(domain), descendant_units);
}

void expect_unedited_tree(dart_domain_locality_t& root) {
  expect_consistent(root);
  EXPECT_STREQ(root.domain_tag, ".");
  EXPECT_EQ(root.num_nodes, root.num_domains);
  int cores = 0;
  for (const auto* node : get_subdomains(root)) cores += node->num_cores;
  EXPECT_EQ(root.num_cores, cores);
  const std::vector top_scopes = {DART_LOCALITY_SCOPE_GLOBAL, DART_LOCALITY_SCOPE_NODE, DART_LOCALITY_SCOPE_MODULE,
                                  DART_LOCALITY_SCOPE_NUMA};
  for (const auto* domain : flatten_tree(root)) {
    SCOPED_TRACE(domain->domain_tag);
    EXPECT_GT(domain->num_units, 0);
    EXPECT_EQ(domain->num_domains == 0, domain->scope == DART_LOCALITY_SCOPE_CORE);
    EXPECT_TRUE(domain->level >= std::ssize(top_scopes) || domain->scope == top_scopes[domain->level]);
    const auto* parent = domain->parent;
    if (parent == nullptr) continue;
    EXPECT_EQ(domain->domain_tag, get_child_tag_prefix(*parent) + std::to_string(domain->relative_index));
    EXPECT_TRUE(domain->scope >= parent->scope && domain->num_nodes == 1 && domain->node_id >= 0);
    if (domain->scope <= DART_LOCALITY_SCOPE_MODULE) continue;
    EXPECT_EQ(domain->num_cores, std::max(1, parent->num_cores / parent->num_units * domain->num_units));
  }
}

}  // namespace fletch::test
