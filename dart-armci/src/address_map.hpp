#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fletch::armci {

/// One process's part of an allocation. `base` is the address that ARMCI_Malloc returned to the caller.
struct Block {
  uintptr_t base;
  size_t bytes;
  /// The `unitid`, `segid` and `teamid` of the block's global pointer.
  int32_t unit;
  int16_t segment;
  int16_t team;
  /// Whether the allocation has members on several nodes.
  bool spans_nodes;

  [[nodiscard]] bool contains(uintptr_t address, size_t length) const {
    return address - base < bytes && length <= bytes - (address - base);
  }
};

/// The blocks of one process, searched in logarithmic time.
class AddressMap {
 public:
  /// `block` is not empty and overlaps no other.
  void insert(const Block& block);
  void erase(uintptr_t base);

  /// The block that contains `address`, or null. Valid until the next insert or erase.
  [[nodiscard]] const Block* find(uintptr_t address) const;

 private:
  [[nodiscard]] std::vector<Block>::const_iterator upper_bound(uintptr_t address) const;

  std::vector<Block> blocks_;
};

}  // namespace fletch::armci
