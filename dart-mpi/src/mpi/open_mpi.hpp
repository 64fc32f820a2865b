#pragma once

#include <cstddef>
#include <string>

#include "dart-mpi/src/mpi/handles.hpp"

// Open MPI's parameters and one-sided components.
namespace fletch {

/// Call before MPI_Init. Sets the parameters that Fletch needs, except those that the user has set.
void set_open_mpi_defaults();

/// Whether the job spans hosts, and this one has no RDMA device. Known before MPI_Init under Open MPI's mpirun.
bool is_open_mpi_job_over_tcp();

/// How many regions `osc rdma` attaches to a window.
std::size_t get_osc_rdma_max_attach();

/// The variable from which Open MPI 4 reads the priority of `osc ucx` for each new window, or null.
unsigned* find_osc_ucx_priority();

/// The component that serves `window`, such as "ucx". Empty on other MPIs.
std::string get_osc_component(MPI_Win window);

}  // namespace fletch
