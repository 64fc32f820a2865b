#include "test/integration/runtime/mpi_calls.hpp"

#include <mpi.h>

#include <atomic>

namespace {

std::atomic<std::int64_t> one_sided_calls;
std::atomic<std::int64_t> message_calls;
std::atomic<std::int64_t> object_calls;
std::atomic<std::int64_t> one_sided_calls_at_flush;  // -1 until the flush.

}  // namespace

fletch::test::MpiCallCounts fletch::test::get_mpi_call_counts() {
  return {one_sided_calls, message_calls, object_calls};
}

void fletch::test::record_next_flush() { one_sided_calls_at_flush = -1; }
std::int64_t fletch::test::get_one_sided_count_at_flush() { return one_sided_calls_at_flush; }

int MPI_Win_flush(int rank, MPI_Win win) {
  if (one_sided_calls_at_flush < 0) one_sided_calls_at_flush = one_sided_calls.load();
  return PMPI_Win_flush(rank, win);
}

int MPI_Put(const void* from, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target,
            MPI_Win win) {
  ++one_sided_calls;
  return PMPI_Put(from, n, type, rank, at, count, target, win);
}

int MPI_Get(void* to, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target, MPI_Win win) {
  ++one_sided_calls;
  return PMPI_Get(to, n, type, rank, at, count, target, win);
}

int MPI_Rput(const void* from, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target,
             MPI_Win win, MPI_Request* request) {
  ++one_sided_calls;
  return PMPI_Rput(from, n, type, rank, at, count, target, win, request);
}

int MPI_Rget(void* to, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target, MPI_Win win,
             MPI_Request* request) {
  ++one_sided_calls;
  return PMPI_Rget(to, n, type, rank, at, count, target, win, request);
}

int MPI_Accumulate(const void* from, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target,
                   MPI_Op op, MPI_Win win) {
  ++one_sided_calls;
  return PMPI_Accumulate(from, n, type, rank, at, count, target, op, win);
}

int MPI_Raccumulate(const void* from, int n, MPI_Datatype type, int rank, MPI_Aint at, int count, MPI_Datatype target,
                    MPI_Op op, MPI_Win win, MPI_Request* request) {
  ++one_sided_calls;
  return PMPI_Raccumulate(from, n, type, rank, at, count, target, op, win, request);
}

int MPI_Fetch_and_op(const void* from, void* to, MPI_Datatype type, int rank, MPI_Aint at, MPI_Op op, MPI_Win win) {
  ++one_sided_calls;
  return PMPI_Fetch_and_op(from, to, type, rank, at, op, win);
}

int MPI_Isend(const void* from, int n, MPI_Datatype type, int rank, int tag, MPI_Comm comm, MPI_Request* request) {
  ++message_calls;
  return PMPI_Isend(from, n, type, rank, tag, comm, request);
}

int MPI_Send(const void* from, int n, MPI_Datatype type, int rank, int tag, MPI_Comm comm) {
  ++message_calls;
  return PMPI_Send(from, n, type, rank, tag, comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request* request) {
  ++message_calls;
  return PMPI_Ibarrier(comm, request);
}

int MPI_Iallreduce(const void* from, void* to, int n, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Request* request) {
  ++message_calls;
  return PMPI_Iallreduce(from, to, n, type, op, comm, request);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* out) {
  ++object_calls;
  return PMPI_Comm_dup(comm, out);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* out) {
  ++object_calls;
  return PMPI_Comm_split(comm, color, key, out);
}

int MPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* out) {
  ++object_calls;
  return PMPI_Comm_create(comm, group, out);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* out) {
  ++object_calls;
  return PMPI_Comm_create_group(comm, group, tag, out);
}

int MPI_Win_create(void* base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win* out) {
  ++object_calls;
  return PMPI_Win_create(base, size, unit, info, comm, out);
}

int MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win* out) {
  ++object_calls;
  return PMPI_Win_create_dynamic(info, comm, out);
}
