#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>

#include "dart-base/src/shm/workspace.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"

namespace fletch {

/// Numbers the large collectives of one team, equally on all members.
struct WorkspaceKeys {
  int team_id = 0;
  /// Above `get_max_counter()` of every member, so that keys stay unique when a team id is reused.
  std::uint64_t first_counter = 0;
  /// Incremented after each synchronizing step that succeeds.
  std::uint64_t counter = 0;

  [[nodiscard]] std::uint64_t get_key() const { return counter << 16 | static_cast<std::uint16_t>(team_id); }
};

/// One unit's workspaces. A team holds one for a single collective, so their number grows with the threads and not with
/// the teams. A sender returns while its readers still copy, so a workspace is reused only after all members of its
/// last collective have finished. A team that alternates between two workspaces knows that without reading their flags.
/// Thread-safe.
class WorkspacePool {
 public:
  /// Returns that many bytes of the node's memory, aligned like WorkspaceHeader and valid as long as the pool.
  using Allocate = std::function<std::byte*(std::size_t)>;

  /// Enough for two teams that take turns. Collectives still work after the application has exhausted the heap.
  static constexpr int kPreallocatedCount = 4;

  WorkspacePool(WorkspaceDirectory directory, int local_rank, std::size_t data_bytes, Allocate allocate);

  [[nodiscard]] const WorkspaceDirectory& directory() const { return directory_; }
  std::uint64_t get_max_counter();

  /// Returns a workspace with `data_bytes` of data and zeroed counters, or null while members of an earlier collective
  /// still read it. Those have passed their synchronizing step, so polling cannot deadlock.
  WorkspaceHeader* try_acquire(const WorkspaceKeys& keys, const LocalRankList& members, std::size_t data_bytes);
  /// `has_readers` is false if the synchronizing step failed.
  void release(WorkspaceHeader& header, bool has_readers);

 private:
  struct Entry {
    WorkspaceHeader* header = nullptr;
    std::size_t data_bytes = 0;
    bool is_in_use = false;
    WorkspaceKeys keys = {};     // Of the last collective.
    LocalRankList members = {};  // Its readers, of which the first `finished_count` are known to have finished.
    int finished_count = 0;
  };

  std::list<Entry>::iterator add_entry(std::size_t data_bytes);
  static bool is_known_finished(const Entry& entry, const WorkspaceKeys& keys);
  bool have_readers_finished(Entry& entry) const;

  WorkspaceDirectory directory_;
  std::size_t min_data_bytes_;
  Allocate allocate_;
  BiasedSpinLock lock_;
  std::list<Entry> entries_;  // Most recently acquired first.
  WorkspaceHeader* last_header_ = nullptr;
  std::uint64_t max_counter_ = 0;
};

}  // namespace fletch
