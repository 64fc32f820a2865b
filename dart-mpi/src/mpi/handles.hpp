#pragma once

#include <dash/dart/if/dart_types.h>
#include <mpi.h>

#include <cstddef>

#include "dart-base/src/util/error.hpp"
#include "dart-base/src/util/unique_handle.hpp"

namespace fletch {

/// A return code other than MPI_SUCCESS.
struct MpiError {
  int code;
};

/// What `fail_with_mpi_error` throws.
class MpiCallError : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void fail_with_mpi_error(int code, const char* call, const char* advice = "");

inline void check_mpi(int code, const char* call) {
  if (code != MPI_SUCCESS) fail_with_mpi_error(code, call);
}

struct CommTraits {
  using Type = MPI_Comm;
  static Type null() { return MPI_COMM_NULL; }
  static void release(Type handle) { MPI_Comm_free(&handle); }
};

struct MpiGroupTraits {
  using Type = MPI_Group;
  static Type null() { return MPI_GROUP_NULL; }
  static void release(Type handle) { MPI_Group_free(&handle); }
};

struct MpiTypeTraits {
  using Type = MPI_Datatype;
  static Type null() { return MPI_DATATYPE_NULL; }
  static void release(Type handle) { MPI_Type_free(&handle); }
};

struct WinTraits {
  using Type = MPI_Win;
  static Type null() { return MPI_WIN_NULL; }
  static void release(Type handle) { MPI_Win_free(&handle); }
};

using Comm = UniqueHandle<CommTraits>;
using MpiGroup = UniqueHandle<MpiGroupTraits>;
using MpiType = UniqueHandle<MpiTypeTraits>;
using Win = UniqueHandle<WinTraits>;

/// The maximum size of one MPI call, whose counts are `int`.
constexpr std::size_t kMpiChunkBytes = std::size_t{1} << 30;

/// Whether MPI is initialized and not yet finalized.
bool is_mpi_running();

int get_comm_rank(MPI_Comm comm);
int get_comm_size(MPI_Comm comm);

/// Polls MPI and returns whether `request` is complete. MPI_REQUEST_NULL is.
bool test_request(MPI_Request& request);
/// The same for a send or receive; if it is already complete, the network is not polled.
bool test_transfer(MPI_Request& request);

MPI_Datatype get_mpi_type(dart_datatype_t basic);
/// MPI_OP_NULL where MPI has no such operation.
MPI_Op get_mpi_op(dart_operation_t op);

/// Any number of bytes, as the count and type of one message.
class ByteCount {
 public:
  explicit ByteCount(std::size_t bytes);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] MPI_Datatype type() const { return large_ ? large_.get() : MPI_BYTE; }

 private:
  int count_ = 1;
  MpiType large_;
};

}  // namespace fletch
