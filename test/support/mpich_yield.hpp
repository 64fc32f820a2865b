#pragma once

namespace fletch {

/// MPICH over UCX spins for whole time slices, so on an oversubscribed node each blocking call takes
/// milliseconds. While `enabled` is true, it yields instead. It must be false in timed batches.
void set_mpich_yield(bool enabled);

}  // namespace fletch
