#pragma once

namespace fletch::bench {

// Each example is compared with the same algorithm in plain MPI. Targets are the example's time over MPI's.
void add_gups_cases();
void add_stencil_cases();
void add_hash_table_cases();
void add_sort_cases();

/// Compares the C++ interface with the C calls that it makes.
void add_wrapper_cases();

}  // namespace fletch::bench
