#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// Caches freed blocks by size, so that the next request for that size needs no search. A Block frees itself when it is
/// destroyed.
template <typename Block>
class FreeListCache {
 public:
  static constexpr std::size_t kMaxBlockBytes = kMiB;
  static constexpr std::size_t kMaxCachedBytes = 4 * kMiB;
  static constexpr std::size_t kMaxBlocksPerSize = 256;

  /// Calls `consume(block)` with a cached block of exactly `size` bytes. Returns false if there is none.
  template <typename Consumer>
  bool try_take_block(std::size_t size, Consumer consume) {
    Bin& bin = get_bin(size);
    if (bin.size != size || bin.blocks.empty()) return false;
    Block block = std::move(bin.blocks.back());
    bin.blocks.pop_back();
    FLETCH_ASSERT(bytes_ >= size);
    bytes_ -= size;
    consume(std::move(block));
    return true;
  }

  /// Moves `block` into the cache, unless `size` exceeds kMaxBlockBytes or its bin is full. Evicts blocks of another
  /// size from that bin, and all blocks if the total would exceed kMaxCachedBytes.
  void try_insert_block(std::size_t size, Block& block) {
    if (size > kMaxBlockBytes) return;
    Bin& bin = get_bin(size);
    if (bin.size != size) {
      clear_bin(bin);
      bin.size = size;
    }
    if (bin.blocks.size() == kMaxBlocksPerSize) return;
    if (bytes_ + size > kMaxCachedBytes) clear();
    bin.blocks.push_back(std::move(block));
    bytes_ += size;
    FLETCH_ASSERT(bytes_ <= kMaxCachedBytes);
  }

  [[gnu::noinline]] void clear() {
    for (Bin& bin : bins_) clear_bin(bin);
    FLETCH_ASSERT(bytes_ == 0);
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static constexpr int kBinBits = 7;

  struct Bin {
    std::size_t size = 0;
    std::vector<Block> blocks;
  };

  Bin& get_bin(std::uint64_t size) { return bins_[fibonacci_hash(size, kBinBits)]; }

  [[gnu::noinline]] void clear_bin(Bin& bin) {
    bytes_ -= bin.size * bin.blocks.size();
    bin.blocks.clear();
  }

  std::size_t bytes_ = 0;
  std::array<Bin, 1 << kBinBits> bins_;
};

}  // namespace fletch
