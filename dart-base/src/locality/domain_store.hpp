#pragma once

#include <dash/dart/if/dart_types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <vector>

#include "dart-base/src/topology/network_map.hpp"

namespace fletch {

using Domain = dart_domain_locality_t;

/// Bump allocation from huge pages. A large job's tree takes many megabytes; with small pages, page faults and TLB
/// misses dominate the time.
class DomainArena : public std::pmr::monotonic_buffer_resource {
 public:
  DomainArena();
};

/// Returns uninitialized memory with the lifetime of `arena`, or null if `count` is 0.
template <typename Value>
Value* allocate_array(std::pmr::memory_resource& arena, std::size_t count) {
  if (count == 0) return nullptr;
  return static_cast<Value*>(arena.allocate(count * sizeof(Value), alignof(Value)));  // NOLINT(*-sizeof-*)
}

/// The arena that owns all memory of one domain tree. Allocation is a pointer bump, and no edit frees a domain that the
/// application may still point to.
/// The C struct has no private field, so a root stores the pointer to its store in `aliases`, with `num_aliases` 0.
class DomainStore {
 public:
  /// Returns the store of the tree that contains `domain`, creating it on first use.
  static DomainStore& get_or_create(Domain& domain);
  /// Returns null unless `domain` is a root with a store.
  static DomainStore* find(const Domain& domain);

  /// Allocates an empty root.
  static Domain* create();
  /// Gives `root`, which has no store yet, one that keeps `root` and whatever it owns alive.
  static Domain* adopt(const std::shared_ptr<Domain>& root);
  /// Frees the tree, and also `root` if it came from `create` or `adopt`.
  static void destroy(Domain* root) noexcept;

  /// Returns uninitialized memory with the lifetime of the tree.
  template <typename Value>
  Value* allocate(std::size_t count) {
    return allocate_array<Value>(memory_->arena, count);
  }

  /// These replace an array of `domain` and its count. They update no derived field.
  void set_children(Domain& domain, std::vector<Domain*> children);
  void set_units(Domain& domain, std::vector<dart_global_unit_t> units);

  /// Keeps the memory of `other` alive, for domains that move from its tree to this one.
  void retain_memory(const DomainStore& other);
  /// Swaps memory and network data with `other`, whose tree replaces this one.
  void swap_content(DomainStore& other) noexcept;
  [[nodiscard]] bool owns_root(const Domain& root) const { return root_.get() == &root; }

  /// Indexed by `node_id`. Null without a network level.
  std::shared_ptr<const NetworkMap> network;
  /// Indexed by switch. An entry is null until a node is first found under that switch.
  std::vector<Domain*> switch_domains;
  /// Called after each edit. Set only on a tree that a team owns.
  std::function<void()> on_edit;

 private:
  struct Memory {
    DomainArena arena;
    std::unordered_map<const Domain*, std::vector<Domain*>> edited_children;
    std::unordered_map<const Domain*, std::vector<dart_global_unit_t>> edited_units;
  };

  std::shared_ptr<Domain> root_;
  std::shared_ptr<Memory> memory_ = std::make_shared<Memory>();
  std::set<std::shared_ptr<void>> retained_;
};

struct TreeDeleter {
  void operator()(Domain* root) const noexcept { DomainStore::destroy(root); }
};
using OwnedTree = std::unique_ptr<Domain, TreeDeleter>;

/// Returns a domain with the tag "." and no scope, team, node, children or units.
Domain make_empty_domain();

}  // namespace fletch
