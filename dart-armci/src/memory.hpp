#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "dart-armci/src/address_map.hpp"
#include "dart-armci/src/domains.hpp"
#include "dart-armci/src/pending_transfers.hpp"
#include "dart-armci/src/team.hpp"

namespace fletch::armci {

/// Owns the allocations, and translates ARMCI addresses to global pointers. A local peer's block is identified by
/// its address in the caller's mapping, and any other block by its address in the owner process.
class Memory {
 public:
  Memory(const Team& world, const Domains& domains, PendingTransfers& pending_transfers, bool threaded);
  ~Memory();

  /// Collective. Fills `blocks` by rank in `team`. Returns false on all members if any is out of memory.
  bool allocate(const std::shared_ptr<const Team>& team, size_t bytes, void** blocks);
  /// Collective. `team` is null if its group has been freed; then only a member with a block can identify it.
  void free(const Team* team, void* own_block);

  /// The block of `proc` that contains [`address`, `address + bytes`). Throws if there is none.
  [[nodiscard]] Block find_block(int proc, const void* address, size_t bytes) const;

 private:
  struct Allocation {
    Allocation(std::shared_ptr<const Team> team, dart_gptr_t start) : segment(std::move(team), start) {}

    Segment segment;
    /// Indexed by rank in the team.
    std::vector<void*> blocks;
  };
  /// Team id and segment id.
  using Key = std::pair<dart_team_t, int16_t>;

  [[nodiscard]] const Block& find_block_unlocked(int proc, const void* address, size_t bytes) const;

  const Team& world_;
  const Domains& domains_;
  PendingTransfers& pending_transfers_;
  const bool threaded_;
  /// Guards the members below. `find_block` skips it unless `threaded_` is set.
  mutable std::shared_mutex mutex_;
  std::map<Key, std::unique_ptr<Allocation>> allocations_;
  /// Indexed by world rank.
  std::vector<AddressMap> address_maps_;
};

}  // namespace fletch::armci
