// PMPI wrappers of every call through which the runtime sends during initialization and team creation.

#include "bench/scale/traffic.hpp"

#include <mpi.h>

namespace {

void count_message(int elements, MPI_Datatype type, MPI_Comm gather_comm = MPI_COMM_SELF) {
  int size = 0;
  int parts = 1;
  PMPI_Type_size(type, &size);
  if (gather_comm != MPI_COMM_SELF) {
    PMPI_Comm_size(gather_comm, &parts);
  }
  fletch::bench::Traffic& traffic = fletch::bench::get_unit_traffic();
  ++traffic.messages;
  traffic.bytes += static_cast<std::size_t>(elements) * size * parts;
}

}  // namespace

int MPI_Isend(const void* data, int count, MPI_Datatype type, int destination, int tag, MPI_Comm comm,
              MPI_Request* request) {
  count_message(count, type);
  return PMPI_Isend(data, count, type, destination, tag, comm, request);
}

int MPI_Issend(const void* data, int count, MPI_Datatype type, int destination, int tag, MPI_Comm comm,
               MPI_Request* request) {
  count_message(count, type);
  return PMPI_Issend(data, count, type, destination, tag, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  count_message(0, MPI_BYTE);
  return PMPI_Ibarrier(comm, request);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  count_message(count, type);
  return PMPI_Bcast(data, count, type, root, comm);
}

int MPI_Ibcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Request* request) {
  count_message(count, type);
  return PMPI_Ibcast(data, count, type, root, comm, request);
}

int MPI_Iallreduce(const void* in, void* out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
  count_message(count, type);
  return PMPI_Iallreduce(in, out, count, type, op, comm, request);
}

int MPI_Iallgather(const void* in, int in_count, MPI_Datatype in_type, void* out, int count, MPI_Datatype type,
                   MPI_Comm comm, MPI_Request* request) {
  count_message(count, type, comm);
  return PMPI_Iallgather(in, in_count, in_type, out, count, type, comm, request);
}
