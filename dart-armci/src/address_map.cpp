#include "dart-armci/src/address_map.hpp"

#include <algorithm>

#include "dart-base/src/util/assert.hpp"

namespace fletch::armci {

void AddressMap::insert(const Block& block) {
  const auto next = upper_bound(block.base);
  FLETCH_ASSERT(block.bytes > 0 && find(block.base) == nullptr);
  FLETCH_ASSERT(next == blocks_.end() || block.bytes <= next->base - block.base);
  blocks_.insert(next, block);
}

void AddressMap::erase(uintptr_t base) {
  const auto next = upper_bound(base);
  FLETCH_ASSERT(next != blocks_.begin() && next[-1].base == base);
  blocks_.erase(next - 1);
}

const Block* AddressMap::find(uintptr_t address) const {
  const auto after = upper_bound(address);
  return after != blocks_.begin() && after[-1].contains(address, 1) ? &after[-1] : nullptr;
}

std::vector<Block>::const_iterator AddressMap::upper_bound(uintptr_t address) const {
  return std::ranges::upper_bound(blocks_, address, {}, &Block::base);
}

}  // namespace fletch::armci
