#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "dart-base/src/shm/workspace_pool.hpp"
#include "dart-base/src/topology/node_leaders.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// What a team keeps from its first large collective on.
struct BulkTeamState {
  WorkspaceKeys keys;
  std::optional<NodeLeaders> node_leaders;
};

/// Collective on failure. The result lives as long as `context`.
const NodeLeaders& get_node_leaders(CollectiveContext& context, Collective call);

using ScratchBuffer = std::unique_ptr<std::byte[]>;  // NOLINT(*-c-arrays): a vector would zero it.

/// Collective on failure: all members then get DART_ERR_NOMEM. Call it before the synchronizing step.
ScratchBuffer allocate_scratch(CollectiveContext& context, Collective call, std::size_t bytes);

/// Holds this member's workspace during one large collective. Everything that can fail precedes `synchronize`.
class BulkOperation {
 public:
  BulkOperation(CollectiveContext& context, const CollectiveDescriptor& descriptor,
                std::size_t workspace_bytes = Workspace::kRingBytes);
  BulkOperation(const BulkOperation&) = delete;
  BulkOperation& operator=(const BulkOperation&) = delete;
  ~BulkOperation();

  Workspace& workspace() { return workspace_; }

  /// The checked step, after which the node's other workspaces may be read. Returns the XOR of the members' `checksum`.
  std::uint64_t synchronize(std::uint64_t checksum = 0);

  /// Runs a protocol of shm/fragment_*.hpp until it is done.
  template <typename Protocol>
  void complete(Protocol& protocol) {
    while (!protocol.is_done()) {
      context_.job().progress_engine().wait_until([&] { return protocol.advance(); }, [&] { return describe_wait(); });
    }
  }

  /// Copies the stream of the local member `sender`.
  void receive_stream(int sender, std::span<std::byte> destination);

 private:
  [[nodiscard]] WaitReason describe_wait() const;

  CollectiveContext& context_;
  CollectiveDescriptor descriptor_;
  Workspace workspace_;
  bool has_synchronized_ = false;
};

}  // namespace fletch
