#pragma once

#include <dash/dart/if/dart_types.h>

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

namespace fletch::armci {

/// Owns the DART type of one side of a transfer. It is DART_TYPE_BYTE where the blocks have no gaps.
class TransferType {
 public:
  TransferType(size_t block_bytes, size_t stride);
  /// Blocks at `addresses`, relative to `lowest`, their minimum.
  TransferType(size_t block_bytes, std::span<void* const> addresses, const void* lowest);
  ~TransferType();
  TransferType(const TransferType&) = delete;
  TransferType& operator=(const TransferType&) = delete;

  [[nodiscard]] dart_datatype_t get() const { return type_; }

 private:
  dart_datatype_t type_ = DART_TYPE_BYTE;
};

/// A cache of strided types. Each has an MPI type, whose creation costs a tenth of a small transfer.
class StridedTypeCache {
 public:
  std::shared_ptr<const TransferType> get(size_t block_bytes, size_t stride);

 private:
  const TransferType contiguous_type_{1, 1};
  std::mutex mutex_;
  std::map<std::pair<size_t, size_t>, std::shared_ptr<const TransferType>> types_;
};

}  // namespace fletch::armci
