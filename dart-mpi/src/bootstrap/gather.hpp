#pragma once

#include <numeric>
#include <vector>

#include "dart-mpi/src/bootstrap/job.hpp"

// Gathers for start-up, when there are no teams.
namespace fletch {

/// The values of all ranks on rank 0, and nothing elsewhere.
template <typename Value>
std::vector<Value> gather_to_root(Job& job, const Value& own_value, MPI_Comm comm) {
  std::vector<Value> all(get_comm_rank(comm) == 0 ? get_comm_size(comm) : 0);
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(
      MPI_Igather(&own_value, sizeof own_value, MPI_BYTE, all.data(), sizeof own_value, MPI_BYTE, 0, comm, &request),
      "MPI_Igather");
  job.progress_engine().await(request);
  return all;
}

/// All units' bytes, one after another, on unit 0. `Bytes` is a string or a vector of bytes.
template <typename Bytes>
Bytes gatherv_to_root(Job& job, const Bytes& own_value) {
  const int size = static_cast<int>(own_value.size());
  const std::vector<int> sizes = gather_to_root(job, size, job.comm());
  std::vector<int> starts(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts.begin() + 1);
  Bytes all(starts.back(), typename Bytes::value_type());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Igatherv(own_value.data(), size, MPI_BYTE, all.data(), sizes.data(), starts.data(), MPI_BYTE, 0,
                         job.comm(), &request),
            "MPI_Igatherv");
  job.progress_engine().await(request);
  return all;
}

}  // namespace fletch
