#pragma once

#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

/// Validates a reduction's arguments. `out` is ignored unless `needs_result` is set.
AllreduceArgs make_reduction_args(Collective call, const void* in, void* out, bool needs_result, std::size_t count,
                                  dart_datatype_t type, dart_operation_t op, int root);

/// Reduces in a fixed order: every member, on every run, gets the same bits.
void reduce(CollectiveContext& context, const AllreduceArgs& args);

/// The prefix reduction, with or without the caller's own operand.
void scan(CollectiveContext& context, const AllreduceArgs& args, bool inclusive);

}  // namespace fletch
