#pragma once

#include <cstddef>

#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

// Rooted collectives in which a member waits only for the data that it needs; see EagerCall. Each returns false, having
// done nothing, if the call needs a synchronizing algorithm. `descriptor.count` is the size of one block in bytes.

bool try_eager_broadcast(CollectiveContext& context, const CollectiveDescriptor& descriptor, std::byte* data);
bool try_eager_scatter(CollectiveContext& context, const CollectiveDescriptor& descriptor, const std::byte* all_blocks,
                       std::byte* own_block);
bool try_eager_gather(CollectiveContext& context, const CollectiveDescriptor& descriptor, const std::byte* own_block,
                      std::byte* all_blocks);
bool try_eager_reduce(CollectiveContext& context, const AllreduceArgs& args);
bool try_eager_scan(CollectiveContext& context, const AllreduceArgs& args, bool inclusive);

}  // namespace fletch
