#pragma once

#include <dash/dart/if/dart_globmem.h>

#include <cstddef>
#include <mutex>

#include "dart-base/src/allocator/extent_allocator.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-base/src/util/flat_hash_map.hpp"
#include "dart-mpi/src/rma/address_space.hpp"

namespace fletch {

/// A team allocation from whose local part each member suballocates without communication.
class Pool {
 public:
  /// Collective. The size is rounded up to a power of two.
  Pool(AddressSpace& space, Team& team, std::size_t bytes);

  dart_gptr_t allocate(std::size_t bytes);
  void release(const dart_gptr_t& pointer);

  [[nodiscard]] bool is_team_alive() const { return *team_ != nullptr; }
  /// Collective. Frees the memory.
  void close();

 private:
  [[nodiscard]] Team& get_team() const;

  AddressSpace& space_;
  Team::WeakTeamRef team_;
  std::size_t capacity_;
  BiasedSpinLock lock_;
  ExtentAllocator extents_;
  FlatHashMap<std::size_t> sizes_;
  std::int16_t segment_;
};

}  // namespace fletch
