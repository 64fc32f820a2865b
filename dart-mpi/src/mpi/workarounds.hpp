#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/mpi/library_version.hpp"
#include "dart-mpi/src/mpi/tags.hpp"

namespace fletch {

/// Where the job's MPI departs from the standard. All of it is detected at run time, and is equal on all units.
struct MpiWorkarounds {
  /// MPI_Finalize flushes every connection and then waits in the launcher's barrier, where it answers nobody. A unit
  /// hangs if a peer gets there before that unit's flush has arrived.
  bool finalize_can_hang = false;
  /// A receive from MPI_ANY_SOURCE never completes if its message has already arrived from another node.
  bool loses_wildcard_receives = false;
  /// Vectorized sums of 8- and 16-bit integers saturate instead of wrapping.
  bool has_saturating_sums = false;
  /// One origin's accumulates are applied in order even where they touch different locations.
  bool orders_all_accumulates = false;
  /// Derived types in one-sided calls are reported to be unreliable, so only batches use them.
  bool has_broken_derived_types = false;
  /// A call that starts an operation may wait for the target.
  bool blocks_on_initiation = false;
  /// Small operations stay at the origin until a flush, or until something waits for a reply.
  bool defers_small_operations = false;
  /// An atomic can overtake an earlier one that had to queue at the target.
  bool reorders_atomics = false;
  /// Of the updates of 32- and 64-bit integers, only sums and replacements are right, and compare-and-swap is not
  /// atomic against long accumulates.
  bool has_broken_integer_atomics = false;
  /// Attached regions are whole pages in a sorted table. The lookup fails if regions nest, and transiently while the
  /// target modifies the table.
  bool has_fragile_region_lookup = false;
  /// The lookup considers only an operation's first byte, so regions must not overlap. They need not be whole pages.
  bool needs_disjoint_regions = false;
  /// Attaching one region more fails, and leaves the window locked.
  std::size_t max_regions = SIZE_MAX;

  [[nodiscard]] bool is_sum_saturating(dart_datatype_t type, dart_operation_t op) const {
    return has_saturating_sums && op == DART_OP_SUM && (type == DART_TYPE_BYTE || type == DART_TYPE_SHORT);
  }
};

/// Known before MPI starts.
LibraryVersion get_library_version();

/// Valid after `agree_on_mpi_workarounds`.
const MpiWorkarounds& get_mpi_workarounds();
/// Restores an earlier result of `agree_on_mpi_workarounds`.
void set_mpi_workarounds(const MpiWorkarounds& workarounds);

/// The source for a receive from any unit: MPI_ANY_SOURCE, or with `loses_wildcard_receives` the source of a message
/// that has arrived. If the result is empty, post nothing and ask again at the next poll.
inline std::optional<int> find_wildcard_source(MatchKey key) noexcept {
  if (!get_mpi_workarounds().loses_wildcard_receives) return MPI_ANY_SOURCE;
  int is_found = 0;
  MPI_Status status{};
  MPI_Iprobe(MPI_ANY_SOURCE, key.tag, key.comm, &is_found, &status);
  return is_found != 0 ? std::optional(status.MPI_SOURCE) : std::nullopt;
}

/// The first line of MPI_Get_library_version.
std::string get_mpi_library_name();

/// The names of the active workarounds, or "none".
std::string format_mpi_workarounds();

/// Collective. Disables faulty MPI features where that is possible, and records the other faults of any unit. `window`
/// may be null.
void agree_on_mpi_workarounds(MPI_Comm comm, MPI_Win window);

}  // namespace fletch
