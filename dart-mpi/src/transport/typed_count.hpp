#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "dart-base/src/datatype/batch.hpp"
#include "dart-base/src/datatype/datatype.hpp"
#include "dart-mpi/src/mpi/handles.hpp"

namespace fletch {

/// The count and datatype of one side of an MPI operation.
struct TypedCount {
  int count = 1;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MpiType owned;  // Owns `type` if it is temporary.

  static TypedCount make_contiguous(std::size_t bytes, dart_datatype_t basic) {
    return {static_cast<int>(bytes / kBasicSizes[basic]), get_mpi_type(basic), {}};
  }
  /// The message's remote blocks, relative to the first.
  static TypedCount make_scattered(const Batch::Message& message, dart_datatype_t basic);
  static TypedCount make_strided(std::size_t blocks, std::size_t bytes, std::size_t step, dart_datatype_t basic);
};

/// Caches the MPI type of each derived DART type, since creating one costs more than sending its blocks.
class DerivedTypeCache {
 public:
  /// `bytes` in whole patterns of `type`, relative to its lowest block. Valid while `type` lives.
  TypedCount get_typed_count(const std::shared_ptr<const Datatype>& type, std::size_t bytes);

 private:
  std::mutex mutex_;
  std::map<std::weak_ptr<const Datatype>, MpiType, std::owner_less<>> types_;
  std::size_t sweep_at_ = 0;
};

}  // namespace fletch
