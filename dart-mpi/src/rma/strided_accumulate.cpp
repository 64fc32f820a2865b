#include "dart-mpi/src/rma/strided_accumulate.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "dart-base/src/datatype/batch.hpp"
#include "dart-base/src/datatype/operation.hpp"

namespace fletch {
namespace {

/// The window copies operands up to this size, and coalesces adjacent ones.
constexpr std::size_t kCopyChunkBytes = Batch::kMaxOperationBytes;
/// Beyond this, copying costs more than waiting until MPI has sent the values.
constexpr std::size_t kMaxCopiedBytes = 32 * kKiB;
/// Bounds the memory for scaled values.
constexpr std::size_t kTileBytes = kMiB;

/// An accumulate that goes through MPI.
struct RemoteAccumulator {
  Window& window;
  dart_datatype_t type;
  const void* scale;

  void multiply(const std::byte* values, std::size_t bytes, std::byte* products) const {
    std::memset(products, 0, bytes);
    kScaledSums[type](values, products, bytes / kBasicSizes[type], const_cast<void*>(scale));
  }

  void add_by_copies(RemoteAddress target, const std::byte* values, const UniformBlocks& blocks) const {
    std::array<std::byte, kCopyChunkBytes> products;
    for (std::size_t block = 0; block < blocks.count; ++block) {
      for (std::size_t done = 0; done < blocks.size; done += kCopyChunkBytes) {
        const std::size_t bytes = std::min(kCopyChunkBytes, blocks.size - done);
        const std::byte* piece = values + block * blocks.source_stride + done;
        if (scale != nullptr) multiply(piece, bytes, products.data());
        window.accumulate(target + (block * blocks.target_stride + done), scale != nullptr ? products.data() : piece,
                          bytes, type, DART_OP_SUM);
      }
    }
  }

  void add_by_tiles(RemoteAddress target, const std::byte* values, const UniformBlocks& blocks) const {
    const std::size_t width = std::min(blocks.size, kTileBytes);
    const std::size_t height = std::min(blocks.count, kTileBytes / width);
    const auto products = std::make_unique_for_overwrite<std::byte[]>(scale != nullptr ? width * height : 0);
    for (std::size_t block = 0; block < blocks.count; block += height) {
      for (std::size_t done = 0; done < blocks.size; done += width) {
        add_tile(target + (block * blocks.target_stride + done), values + block * blocks.source_stride + done,
                 {std::min(height, blocks.count - block), std::min(width, blocks.size - done), blocks.source_stride,
                  blocks.target_stride},
                 products.get());
      }
    }
  }

  void add_tile(RemoteAddress target, const std::byte* values, UniformBlocks tile, std::byte* products) const {
    if (scale != nullptr) {
      for (std::size_t row = 0; row < tile.count; ++row) {
        multiply(values + row * tile.source_stride, tile.size, products + row * tile.size);
      }
      values = products;
      tile.source_stride = tile.size;
    }
    window.transfer_blocks({Batch::Kind::kAccumulate, type, DART_OP_SUM}, target, values, tile);
    window.flush(target.unit, Completion::kLocal);
  }
};

}  // namespace

void accumulate_strided(AddressSpace& space, dart_gptr_t target, const void* values, const StridedBlocks& blocks,
                        dart_datatype_t type, const void* scale) {
  const Kernel& sum = require_atomic(DART_OP_SUM, type);
  const std::size_t size = kBasicSizes[type];
  const std::size_t width = blocks.count == 0 ? 0 : checked_product(blocks.length, size);
  const std::size_t stride_count = width == 0 ? 0 : blocks.count - 1;
  if (stride_count != 0 && blocks.target_stride < width) {
    fail(DART_ERR_INVAL, "blocks overlap: dest_stride={} is less than the block size of {} bytes (blocklen={})",
         blocks.target_stride, width, blocks.length);
  }
  checked_product(stride_count, blocks.values_stride);
  const ResolvedAddress resolved =
      resolve(space, target, checked_sum(checked_product(stride_count, blocks.target_stride), width));
  if (width == 0) return;
  require_pointer(values, "values");
  record_traffic(blocks.count * width, !space.job.node_map().is_local_peer(resolved.remote.unit));

  const auto* source = static_cast<const std::byte*>(values);
  const UniformBlocks uniform_blocks{blocks.count, width, blocks.values_stride, blocks.target_stride};
  if (AtomicsState* state = resolved.atomics_state; state != nullptr && scale == nullptr && blocks.count == 1) {
    if (try_accumulate_mapped(space, *state, sum, resolved.mapped, source, blocks.length, size)) return;
  } else if (state != nullptr) {
    begin_mapped_put();
    const Kernel kernel = scale != nullptr ? Kernel{kScaledSums[type]} : sum;
    if (space.memory.atomics().accumulate_blocks(*state, kernel, resolved.mapped, source, uniform_blocks, size, scale))
      return;
  }

  const RemoteAccumulator remote{space.window, type, scale};
  if (blocks.count * width <= kMaxCopiedBytes) {
    remote.add_by_copies(resolved.remote, source, uniform_blocks);
  } else {
    remote.add_by_tiles(resolved.remote, source, uniform_blocks);
  }
}

}  // namespace fletch
