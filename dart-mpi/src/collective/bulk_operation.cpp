#include "dart-mpi/src/collective/bulk_operation.hpp"

#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-mpi/src/collective/bulk_workspaces.hpp"

namespace fletch {
namespace {

BulkTeamState& get_bulk_state(CollectiveContext& context, Collective call) {
  if (!context.bulk_state) {
    context.bulk_state = context.run_or_propagate_error(call, [] { return std::make_shared<BulkTeamState>(); });
  }
  return *context.bulk_state;
}

Workspace acquire_workspace(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::size_t bytes) {
  WorkspacePool& pool = context.resources().workspaces.pool();
  WorkspaceKeys& keys = get_bulk_state(context, descriptor.call).keys;
  if (keys.first_counter == 0) {
    std::uint64_t counter = pool.get_max_counter() + 1;
    context.run_allreduce(
        {descriptor, &counter, &counter, sizeof(counter), find_reduction(DART_OP_MAX, DART_TYPE_ULONG, 1)});
    keys = {.team_id = context.team_id(), .first_counter = counter, .counter = counter};
  }
  const TeamTopology& topology = context.topology();
  WorkspaceHeader* header = nullptr;
  context.run_or_propagate_error(descriptor.call, [&] {
    const auto try_acquire = [&] {
      header = pool.try_acquire(keys, topology.local_members, bytes);
      return header != nullptr;
    };
    context.job().progress_engine().wait_until(try_acquire, [&] { return context.make_wait_reason(); });
  });
  return {pool.directory(), topology.local_members, topology.my_index, keys.get_key(), *header};
}

}  // namespace

const NodeLeaders& get_node_leaders(CollectiveContext& context, Collective call) {
  std::optional<NodeLeaders>& leaders = get_bulk_state(context, call).node_leaders;
  if (leaders) return *leaders;
  return *context.run_or_propagate_error(call,
                                         [&] { return &leaders.emplace(context.order(), context.job().node_map()); });
}

ScratchBuffer allocate_scratch(CollectiveContext& context, Collective call, std::size_t bytes) {
  if (bytes == 0) return nullptr;
  return context.run_or_propagate_error(call, [&] {
    return std::make_unique_for_overwrite<std::byte[]>(bytes);  // NOLINT(*-c-arrays)
  });
}

BulkOperation::BulkOperation(CollectiveContext& context, const CollectiveDescriptor& descriptor,
                             std::size_t workspace_bytes)
    : context_(context), descriptor_(descriptor), workspace_(acquire_workspace(context, descriptor, workspace_bytes)) {}

BulkOperation::~BulkOperation() {
  workspace_.finish();
  context_.resources().workspaces.pool().release(workspace_.own(), has_synchronized_);
}

std::uint64_t BulkOperation::synchronize(std::uint64_t checksum) {
  context_.run_allreduce({descriptor_, &checksum, &checksum, sizeof(checksum)});
  has_synchronized_ = true;
  ++context_.bulk_state->keys.counter;
  return checksum;
}

void BulkOperation::receive_stream(int sender, std::span<std::byte> destination) {
  StreamReader reader(workspace_, sender);
  reader.set_destination(destination);
  complete(reader);
}

WaitReason BulkOperation::describe_wait() const {
  const int rank = context_.topology().local_members[workspace_.awaited_index()].rank;
  return context_.make_wait_reason(context_.order().to_global_id(rank));
}

}  // namespace fletch
