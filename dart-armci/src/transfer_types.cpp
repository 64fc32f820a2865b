#include "dart-armci/src/transfer_types.hpp"

#include <cstdint>
#include <vector>

#include "dart-armci/src/error.hpp"

namespace fletch::armci {

TransferType::TransferType(size_t block_bytes, size_t stride) {
  if (stride != block_bytes) check_result(dart_type_create_strided(DART_TYPE_BYTE, stride, block_bytes, &type_));
}

TransferType::TransferType(size_t block_bytes, std::span<void* const> addresses, const void* lowest) {
  std::vector<size_t> offsets(addresses.size());
  bool has_gaps = false;
  for (size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] = reinterpret_cast<uintptr_t>(addresses[i]) - reinterpret_cast<uintptr_t>(lowest);
    has_gaps |= offsets[i] != i * block_bytes;
  }
  if (!has_gaps) return;
  const std::vector<size_t> lengths(offsets.size(), block_bytes);
  check_result(dart_type_create_indexed(DART_TYPE_BYTE, offsets.size(), lengths.data(), offsets.data(), &type_));
}

TransferType::~TransferType() {
  if (type_ != DART_TYPE_BYTE && dart_initialized()) dart_type_destroy(&type_);
}

std::shared_ptr<const TransferType> StridedTypeCache::get(size_t block_bytes, size_t stride) {
  constexpr size_t kMaxCachedTypes = 256;
  if (stride == block_bytes) return {std::shared_ptr<void>(), &contiguous_type_};
  const std::lock_guard lock(mutex_);
  if (types_.size() > kMaxCachedTypes) types_.clear();
  auto& type = types_[{block_bytes, stride}];
  if (type == nullptr) type = std::make_shared<TransferType>(block_bytes, stride);
  return type;
}

}  // namespace fletch::armci
