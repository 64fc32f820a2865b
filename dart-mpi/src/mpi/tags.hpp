#pragma once

#include <cstdint>

#include "dart-mpi/src/mpi/handles.hpp"

namespace fletch {

/// The users of MPI tags. Each has kTagsPerSpace tags that match no other's messages.
enum class TagSpace : std::uint8_t {
  kBlockingCollective,
  kNonBlockingCollective,
  kTeamBootstrap,
  kCommCreation,
  kArgumentCheck,
  kEagerCollective,
  kMessageHeader,
  kActiveMessage,
  kCount
};

/// MPI guarantees this many tags on a communicator.
constexpr int kTagsPerSpace = 32768;

/// What MPI matches a message on, beside its source. The ranks of `comm` are global unit ids.
struct MatchKey {
  MPI_Comm comm;
  int tag;
};

}  // namespace fletch
