#include "dart-base/src/locality/locality_split.hpp"

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

#include "dart-base/src/locality/partition.hpp"
#include "dart-base/src/locality/subdivision.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/error.hpp"

namespace fletch {
namespace {

int count_common_ancestors(const NetworkMap& network, int a, int b) {
  // A switch's index is less than those of its children.
  while (a != b) {
    int& deeper = a > b ? a : b;
    deeper = network.switches[deeper].parent;
  }
  int count = 0;
  for (; a >= 0; a = network.switches[a].parent) ++count;
  return count;
}

/// A large tree exceeds the CPU caches. A domain's `unit_ids` usually follow it directly in memory.
void prefetch_domain(const Domain& domain) {
  __builtin_prefetch(&domain.scope);
  __builtin_prefetch(&domain.num_units);
  __builtin_prefetch(&domain + 1);
}

/// A group's members in depth-first order, divided into one segment per domain at `scope`.
class UnitSequence {
 public:
  UnitSequence(const UnitSet& group, const Domain& top, dart_locality_scope_t scope)
      : scope_(scope == DART_LOCALITY_SCOPE_UNIT ? DART_LOCALITY_SCOPE_CPU : scope) {
    int end = 0;
    for (const dart_global_unit_t unit : get_units(top)) end = std::max(end, unit.id + 1);
    index_of_unit_.assign(std::min(end - 1, group.at(group.size() - 1)) + 1, kNotMember);
    group.for_each([&](int unit) {
      if (unit < std::ssize(index_of_unit_)) index_of_unit_[unit] = kUnvisited;
    });
    affinity.reserve(group.size());

    if (scope == DART_LOCALITY_SCOPE_GROUP) {
      for (const Domain* domain : find_domains_at_scope(top, scope)) visit_in_new_segment(*domain, 0);
      visit_in_new_segment(top, 0);
    } else {
      visit_network(top);
      if (std::ssize(affinity) < group.size()) visit_in_new_segment(top, 0);
    }
    first_external_index_ = static_cast<int>(affinity.size());
    start_segment(0);
    for (; std::ssize(affinity) < group.size(); next_affinity_ = 0) append_unit();
  }

  /// Calls `visit(unit, index in the sequence)` for each member, by ascending unit id.
  template <typename Visit>
  void for_each_index(const UnitSet& group, Visit visit) const {
    int external_index = first_external_index_;
    group.for_each([&](int unit) {
      visit(unit,
            unit < std::ssize(index_of_unit_) && index_of_unit_[unit] >= 0 ? index_of_unit_[unit] : external_index++);
    });
  }

  std::vector<int> affinity;  ///< Per unit: the depth of its lowest common ancestor with the previous unit.
  std::vector<int> segment_sizes;
  std::vector<int> segment_affinity;

 private:
  static constexpr int kNotMember = -2;
  static constexpr int kUnvisited = -1;

  void start_segment(int depth) {
    starts_segment_ = true;
    next_affinity_ = std::min(next_affinity_, depth);
  }

  void append_unit() {
    if (std::exchange(starts_segment_, scope_ == DART_LOCALITY_SCOPE_CPU)) {
      segment_sizes.push_back(0);
      segment_affinity.push_back(next_affinity_);
    }
    ++segment_sizes.back();
    affinity.push_back(std::exchange(next_affinity_, INT_MAX));
  }

  void visit_network(const Domain& top) {
    const std::vector<Domain*> switches = get_network_domains(top);
    if (switches.empty() || scope_ == DART_LOCALITY_SCOPE_GLOBAL) return;
    const NetworkMap& network = *DomainStore::find(top)->network;
    const int leaf_depth = static_cast<int>(network.switches.size()) + 1;
    int previous = -1;
    for (const Domain* leaf : switches) {
      start_segment(count_common_ancestors(network, std::exchange(previous, leaf->global_index), leaf->global_index));
      visit_domain(*leaf, leaf_depth, false);
    }
  }

  void visit_in_new_segment(const Domain& domain, int depth) {
    start_segment(depth);
    visit_domain(domain, depth, scope_ == DART_LOCALITY_SCOPE_GROUP);
  }

  void visit_domain(const Domain& domain, int depth, bool in_segment) {
    if (domain.num_domains == 0 || domain.num_units <= 1) {
      for (const dart_global_unit_t unit : get_units(domain)) {
        next_affinity_ = std::min(next_affinity_, depth);
        if (unit.id < 0 || unit.id >= std::ssize(index_of_unit_) || index_of_unit_[unit.id] != kUnvisited) continue;
        index_of_unit_[unit.id] = static_cast<int>(affinity.size());
        append_unit();
      }
      return;
    }
    in_segment = in_segment || domain.scope == scope_;
    for (const Domain* child : get_children(domain)) prefetch_domain(*child);
    bool previous_skips_scope = false;
    for (const Domain* child : get_children(domain)) {
      const bool skips_scope = child->scope > scope_;
      next_affinity_ = std::min(next_affinity_, depth);
      if (!in_segment && !(skips_scope && previous_skips_scope)) start_segment(depth);
      previous_skips_scope = skips_scope;
      visit_domain(*child, depth + 1, in_segment || skips_scope);
    }
  }

  dart_locality_scope_t scope_;
  std::vector<int> index_of_unit_;  // By global unit id.
  int first_external_index_ = 0;    // The first index of the members that the tree does not contain.
  int next_affinity_ = 0;           // The minimum depth visited since the previous unit.
  bool starts_segment_ = true;
};

/// Returns the output group of each index in `sequence`.
std::vector<int> assign_groups(const UnitSequence& sequence, int group_count) {
  std::vector<int> run_sizes;
  Assignment group_of_run;
  if (group_count < std::ssize(sequence.segment_sizes)) {
    run_sizes = sequence.segment_sizes;
    group_of_run = partition_items({sequence.segment_sizes, sequence.segment_affinity}, group_count);
  } else {
    const std::vector<int> group_counts = apportion_groups(sequence.segment_sizes, group_count);
    std::span<const int> remaining = sequence.affinity;
    for (std::size_t segment = 0; segment < group_counts.size(); ++segment) {
      split_evenly(remaining.first(sequence.segment_sizes[segment]), group_counts[segment], run_sizes);
      remaining = remaining.subspan(sequence.segment_sizes[segment]);
    }
  }
  std::vector<int> group_of_index(sequence.affinity.size());
  auto output = group_of_index.begin();
  for (int run = 0; run < std::ssize(run_sizes); ++run) {
    output = std::fill_n(output, run_sizes[run], group_of_run.empty() ? run : group_of_run[run]);
  }
  FLETCH_ASSERT(output == group_of_index.end());
  return group_of_index;
}

}  // namespace

std::vector<UnitSet> split_by_locality(const UnitSet& group, const Domain& top, dart_locality_scope_t scope,
                                       std::size_t group_count) {
  check_scope(scope);
  if (group_count == 0) fail(DART_ERR_INVAL, "n=0: the number of output groups must be positive");
  if (group.empty()) return {};
  const int count = static_cast<int>(std::min<std::size_t>(group_count, group.size()));
  const UnitSequence sequence(group, top, scope);
  const std::vector<int> group_of_index = assign_groups(sequence, count);

  std::vector<UnitSet> groups(count);
  sequence.for_each_index(group, [&](int unit, int index) { groups[group_of_index[index]].insert(unit); });
  FLETCH_ASSERT(std::ranges::none_of(groups, &UnitSet::empty));
  return groups;
}

}  // namespace fletch
