#include "dart-mpi/src/mpi/handles.hpp"

#include <array>
#include <format>

#include "dart-base/src/util/error.hpp"

namespace fletch {

void fail_with_mpi_error(int code, const char* call, const char* advice) {
  int kind = code;
  MPI_Error_class(code, &kind);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(kind, text.data(), &length);
  throw MpiCallError(kind == MPI_ERR_NO_MEM ? DART_ERR_NOMEM : DART_ERR_OTHER,
                     std::format("{} failed: {}{}", call, text.data(), advice));
}

bool is_mpi_running() {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started != 0 && finished == 0;
}

int get_comm_rank(MPI_Comm comm) {
  int rank = 0;
  check_mpi(MPI_Comm_rank(comm, &rank), "MPI_Comm_rank");
  return rank;
}

int get_comm_size(MPI_Comm comm) {
  int size = 0;
  check_mpi(MPI_Comm_size(comm, &size), "MPI_Comm_size");
  return size;
}

bool test_request(MPI_Request& request) {
  if (request == MPI_REQUEST_NULL) return true;
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

bool test_transfer(MPI_Request& request) {
  if (request == MPI_REQUEST_NULL) return true;
  int done = 0;
  check_mpi(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), "MPI_Request_get_status");
  if (done != 0) check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
  return done != 0;
}

MPI_Datatype get_mpi_type(dart_datatype_t basic) {
  // Open MPI 4.1 compares MPI_UNSIGNED_LONG as signed.
  static const std::array<MPI_Datatype, DART_TYPE_LAST> types = {
      MPI_DATATYPE_NULL, MPI_UNSIGNED_CHAR, MPI_SHORT,    MPI_INT,   MPI_UNSIGNED, MPI_LONG,
      MPI_UINT64_T,      MPI_LONG,          MPI_UINT64_T, MPI_FLOAT, MPI_DOUBLE,   MPI_LONG_DOUBLE};
  return types[basic];
}

MPI_Op get_mpi_op(dart_operation_t op) {
  static const std::array<MPI_Op, DART_OP_LAST> ops = {MPI_OP_NULL, MPI_MIN,  MPI_MAX,     MPI_OP_NULL, MPI_SUM,
                                                       MPI_PROD,    MPI_BAND, MPI_LAND,    MPI_BOR,     MPI_LOR,
                                                       MPI_BXOR,    MPI_LXOR, MPI_REPLACE, MPI_NO_OP};
  return op < ops.size() ? ops[op] : MPI_OP_NULL;
}

ByteCount::ByteCount(std::size_t bytes) {
  if (bytes <= kMpiChunkBytes) {
    count_ = static_cast<int>(bytes);
    return;
  }
  MpiType chunk;
  check_mpi(MPI_Type_contiguous(kMpiChunkBytes, MPI_BYTE, chunk.out()), "MPI_Type_contiguous");
  const std::size_t remainder = bytes % kMpiChunkBytes;
  const std::array lengths = {static_cast<int>(bytes / kMpiChunkBytes), static_cast<int>(remainder)};
  const std::array<MPI_Aint, 2> offsets = {0, static_cast<MPI_Aint>(bytes - remainder)};
  const std::array<MPI_Datatype, 2> types = {chunk.get(), MPI_BYTE};
  check_mpi(MPI_Type_create_struct(2, lengths.data(), offsets.data(), types.data(), large_.out()),
            "MPI_Type_create_struct");
  check_mpi(MPI_Type_commit(large_.out()), "MPI_Type_commit");
}

}  // namespace fletch
