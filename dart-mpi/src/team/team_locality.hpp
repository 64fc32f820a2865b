#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "dart-base/src/group/rank_map.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/topology/job_hardware.hpp"

namespace fletch {

class Job;
class Team;
class TreeCache;

/// The hardware location of every unit, stored once per node. Per-team results are computed on first request.
class JobLocality {
 public:
  /// Collective.
  JobLocality(Job& job, const NetworkMap& network);

  dart_domain_locality_t& get_root(Team& team);
  dart_unit_locality_t& get_unit_record(Team& team, int rank);
  /// Frees the team's tree and records.
  void release_tree(Team& team);

  /// The members of `team` in the caller's domain at `scope`, in the team's order. It needs no tree.
  RankMap get_own_domain(Team& team, dart_locality_scope_t scope);
  /// The first member in each domain at `scope`.
  RankMap get_domain_leaders(Team& team, dart_locality_scope_t scope);

 private:
  std::shared_ptr<TreeCache> tree_cache_;  // Set by the initializer of `hardware_`, whose mapping it shares.
  JobHardware hardware_;
  BiasedSpinLock lock_;  // Guards `Team::locality`, which any thread's query may create.
};

}  // namespace fletch
