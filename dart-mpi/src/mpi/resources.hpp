#pragma once

#include <utility>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/mpi/handles.hpp"
#include "dart-mpi/src/mpi/tags.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {

/// The runtime's MPI objects. They are slow to make, so they last from the first dart_init to MPI_Finalize.
struct MpiResources {
  Comm comm;                           // Ranks equal those of `parent`.
  Comm node;                           // The units that share memory.
  Comm messages;                       // For dart_send, whose tags belong to the user.
  Win window;                          // Dynamic. Null in a job of one unit, or of one node if MPI offers none there.
  Win word_locks;                      // One lock per unit, only with has_broken_integer_atomics. See WordLock.
  MpiWorkarounds workarounds;          // Those of this group, whose window may use another component than other groups.
  const char* window_error = nullptr;  // Why there is no `window`, in a job of several units.
  /// A receive that matches nothing. Testing it drives MPI's progress engine.
  MPI_Request idle_request = MPI_REQUEST_NULL;
  int max_tag = 0;  // The lowest MPI_TAG_UB in the job.
  int tag_spaces_per_comm = std::to_underlying(TagSpace::kCount);
  std::vector<Comm> extra_tag_comms;  // For the tag spaces that exceed `max_tag` on `comm`.

  /// The communicator and tag for tag `index` of `space`.
  [[nodiscard]] MatchKey get_match_key(TagSpace space, int index) const {
    FLETCH_ASSERT(index >= 0 && index < kTagsPerSpace);
    const int comm_index = std::to_underlying(space) / tag_spaces_per_comm;
    return {comm_index == 0 ? comm.get() : extra_tag_comms[comm_index - 1].get(),
            std::to_underlying(space) % tag_spaces_per_comm * kTagsPerSpace + index};
  }

  /// Collective over `parent`: MPI_COMM_WORLD, or the argument of dartx_init_comm.
  void open(MPI_Comm parent);
  /// Frees the windows and completes `idle_request`. Collective too.
  void close();
};

/// Fails if another MPI's launcher has started the job as independent singletons.
void check_launcher();

}  // namespace fletch
