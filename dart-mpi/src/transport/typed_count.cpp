#include "dart-mpi/src/transport/typed_count.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

namespace fletch {
namespace {

TypedCount commit_type(MpiType type) {
  check_mpi(MPI_Type_commit(type.out()), "MPI_Type_commit");
  return {1, type.get(), std::move(type)};
}

/// `block(index)` gives each Block.
template <typename BlockAt>
MpiType create_indexed_type(std::size_t blocks, dart_datatype_t basic, BlockAt block) {
  std::vector<MPI_Aint> offsets(blocks);
  bool one_size = true;
  for (std::size_t index = 0; index < blocks; ++index) {
    offsets[index] = static_cast<MPI_Aint>(block(index).offset);
    one_size &= block(index).size == block(0).size;
  }
  std::vector<int> lengths(one_size ? 1 : blocks);
  for (std::size_t index = 0; index < lengths.size(); ++index) {
    lengths[index] = static_cast<int>(block(index).size >> std::countr_zero(kBasicSizes[basic]));
  }
  const auto count = static_cast<int>(blocks);
  MpiType type;
  check_mpi(one_size
                ? MPI_Type_create_hindexed_block(count, lengths[0], offsets.data(), get_mpi_type(basic), type.out())
                : MPI_Type_create_hindexed(count, lengths.data(), offsets.data(), get_mpi_type(basic), type.out()),
            "MPI_Type_create_hindexed");
  return type;
}

/// Random elements are sometimes adjacent and get merged. Splitting them again gives blocks of one size, which halves
/// the type description. Returns their offsets, or nothing if that does not apply.
std::vector<std::size_t> split_into_equal_blocks(const Batch::Message& message) {
  const std::size_t size = *std::min_element(message.sizes.begin(), message.sizes.end());
  const std::size_t count = message.data.size() / size;
  if (count == message.sizes.size() || count > message.sizes.size() * 5 / 4) return {};
  std::vector<std::size_t> starts;
  starts.reserve(count);
  for (std::size_t index = 0; index < message.sizes.size(); ++index) {
    std::size_t done = 0;
    for (; done < message.sizes[index]; done += size) {
      starts.push_back(message.addresses[index] - message.addresses.front() + done);
    }
    if (done != message.sizes[index]) return {};
  }
  return starts;
}

MpiType create_pattern_type(const Datatype& type) {
  MpiType pattern = create_indexed_type(type.blocks.size(), DART_TYPE_BYTE, [&](std::size_t index) {
    return Block{type.blocks[index].offset - type.pattern_start, type.blocks[index].size};
  });
  if (type.period == type.pattern_end - type.pattern_start) return commit_type(std::move(pattern)).owned;
  MpiType spaced;
  check_mpi(MPI_Type_create_resized(pattern.get(), 0, static_cast<MPI_Aint>(type.period), spaced.out()),
            "MPI_Type_create_resized");
  return commit_type(std::move(spaced)).owned;
}

}  // namespace

TypedCount TypedCount::make_scattered(const Batch::Message& message, dart_datatype_t basic) {
  if (message.addresses.size() == 1) return make_contiguous(message.data.size(), basic);
  if (const std::vector<std::size_t> starts = split_into_equal_blocks(message); !starts.empty()) {
    const std::size_t size = message.data.size() / starts.size();
    return commit_type(
        create_indexed_type(starts.size(), basic, [&](std::size_t index) { return Block{starts[index], size}; }));
  }
  return commit_type(create_indexed_type(message.addresses.size(), basic, [&](std::size_t index) {
    return Block{message.addresses[index] - message.addresses.front(), message.sizes[index]};
  }));
}

TypedCount TypedCount::make_strided(std::size_t blocks, std::size_t bytes, std::size_t step, dart_datatype_t basic) {
  if (step == bytes) return make_contiguous(blocks * bytes, basic);
  const TypedCount block = make_contiguous(bytes, basic);
  MpiType type;
  check_mpi(MPI_Type_create_hvector(static_cast<int>(blocks), block.count, static_cast<MPI_Aint>(step), block.type,
                                    type.out()),
            "MPI_Type_create_hvector");
  return commit_type(std::move(type));
}

TypedCount DerivedTypeCache::get_typed_count(const std::shared_ptr<const Datatype>& type, std::size_t bytes) {
  if (type->is_contiguous()) return TypedCount::make_contiguous(bytes, DART_TYPE_BYTE);
  const std::scoped_lock guard(mutex_);
  auto known = types_.find(type);
  if (known == types_.end()) {
    if (types_.size() >= sweep_at_) {
      std::erase_if(types_, [](const auto& entry) { return entry.first.expired(); });
      sweep_at_ = 2 * types_.size();
    }
    known = types_.emplace(type, create_pattern_type(*type)).first;
  }
  return {static_cast<int>(bytes / type->pattern_bytes), known->second.get(), {}};
}

}  // namespace fletch
