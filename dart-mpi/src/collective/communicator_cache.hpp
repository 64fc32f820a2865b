#pragma once

#include <memory>

#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// Collective and checked. A new communicator in team order.
Comm create_comm(CollectiveContext& context, Collective call);

/// Collective. The communicator for MPI's own collectives on the team. MPI limits the number of communicators, so
/// beyond kMaxCachedComms it is not cached, and lives only as long as the returned pointer. A checked step must follow.
std::shared_ptr<MPI_Comm> get_cached_comm(CollectiveContext& context, const CollectiveDescriptor& descriptor);

}  // namespace fletch
