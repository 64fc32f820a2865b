#include <algorithm>

#include "dart-base/src/shm/fragment_exchange.hpp"
#include "dart-mpi/src/collective/bulk_operation.hpp"
#include "dart-mpi/src/collective/exchange.hpp"

namespace fletch {

void exchange_intra_node(CollectiveContext& context, const ExchangePattern& pattern) {
  context.log_algorithm(CollectiveAlgorithm::kShmExchange);
  const int me = context.my_rank();
  BulkOperation operation(context, pattern.descriptor, FragmentExchange::get_workspace_bytes(context.size()));
  const IntraNodeBlocks blocks(pattern, me);
  FragmentExchange exchange(operation.workspace(), blocks,
                            {.uniform_bytes = pattern.has_variable_counts ? 0 : pattern.get_block_bytes(),
                             .prefers_push = pattern.to_root,
                             .is_in_place = pattern.is_in_place_alltoall()});
  check_counts(context, pattern, operation.synchronize(pattern.compute_size_checksum(context)));
  // The root of a gather has nothing to read yet, while any other member would delay its partners.
  const auto copy_own_block = [&] { copy_block(blocks.get_receive_block(me), blocks.get_send_block(me)); };
  if (pattern.to_root) copy_own_block();
  operation.complete(exchange);
  if (!pattern.to_root) copy_own_block();
}

}  // namespace fletch
