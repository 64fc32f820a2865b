#pragma once

#include <array>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <unordered_map>

#include "dart-base/src/group/unit_set.hpp"
#include "dart-base/src/locality/domain.hpp"
#include "dart-base/src/locality/tree_cache.hpp"
#include "dart-base/src/topology/job_hardware.hpp"

namespace fletch {

/// A team's domain tree and its unit records, whose tags are updated after each edit.
class TeamTree {
 public:
  /// Shares the tree with other units through `cache`, unless that is null or full.
  TeamTree(JobHardware hardware, UnitSet members, dart_team_t team, TreeCache* cache = nullptr);
  TeamTree(const TeamTree&) = delete;
  TeamTree& operator=(const TeamTree&) = delete;

  [[nodiscard]] Domain& root() { return *root_; }
  /// Returns the record of the member with global id `unit` and team-relative id `rank`, creating it on first use.
  dart_unit_locality_t& get_unit_record(int unit, int rank);

 private:
  struct Leaf {
    std::array<char, DART_LOCALITY_DOMAIN_TAG_MAX_SIZE> tag;
    int cores_per_unit;
  };

  /// The part that units can share.
  struct Image {
    Domain* root;
    Leaf* leaves;  // In `members_` order. A unit that an edit removed keeps its last entry.
  };

  Image* build_image(std::pmr::memory_resource& arena);
  void update_leaves(const Domain& domain, Leaf* leaves);

  std::mutex mutex_;  // One thread may edit the tree while another calls `get_unit_record`.
  JobHardware hardware_;
  UnitSet members_;
  dart_team_t team_;
  std::shared_ptr<Image> image_;
  OwnedTree root_;
  std::unordered_map<int, dart_unit_locality_t> records_;
};

}  // namespace fletch
