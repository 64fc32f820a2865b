#pragma once

#include <cstddef>
#include <span>

#include "dart-base/src/shm/flag_layout.hpp"
#include "dart-mpi/src/transport/node_mapping.hpp"

namespace fletch {

/// The node's shared mapping for the flags of collectives.
class FlagMemory {
 public:
  /// Collective.
  explicit FlagMemory(Job& job) : layout_(job.node_map().local_peers().size()), mapping_(job, layout_.size()) {}

  [[nodiscard]] FlagLayout::Records locate(FlagLayout::Kind kind, int team) const { return layout_.locate(kind, team); }

  template <typename T>
  [[nodiscard]] std::span<T> get_record(const FlagLayout::Records& records, int local_rank) const {
    return {reinterpret_cast<T*>(mapping_.data() + records.offset + local_rank * records.stride),
            records.bytes / sizeof(T)};
  }

  [[nodiscard]] std::span<CallHistory::Word> get_history(int team, int local_rank) const {
    return get_record<CallHistory::Word>(locate(FlagLayout::Kind::kHistory, team), local_rank);
  }

 private:
  FlagLayout layout_;
  NodeMapping mapping_;
};

}  // namespace fletch
