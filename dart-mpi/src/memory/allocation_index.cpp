#include "dart-mpi/src/memory/allocation_index.hpp"

#include <iterator>
#include <mutex>
#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/memory/segment.hpp"

namespace fletch {

AllocationIndex::Entry::~Entry() {
  if (index_ == nullptr) return;
  const std::scoped_lock guard(index_->lock_);
  index_->segments_.erase(position_);
}

void AllocationIndex::Entry::reserve() {
  Segments temporary;
  node_ = temporary.extract(temporary.emplace(nullptr, nullptr));
}

void AllocationIndex::insert(Segment& segment) noexcept {
  Entry& entry = segment.index_entry;
  FLETCH_ASSERT(entry.node_ && segment.atomics_state != nullptr);
  entry.node_.key() = segment.own.base;
  entry.node_.mapped() = &segment;
  const std::scoped_lock guard(lock_);
  entry.position_ = segments_.insert(std::move(entry.node_));
  entry.index_ = this;
}

AtomicsState* AllocationIndex::find_atomics_state(const std::byte* address, bool is_own_address) {
  const auto contains = [&](const std::byte* base, std::size_t size) {
    return base <= address && address < base + size;
  };
  const std::scoped_lock guard(lock_);
  if (is_own_address) {
    const auto next = segments_.upper_bound(address);
    if (next == segments_.begin()) return nullptr;
    const Segment& segment = *std::prev(next)->second;
    return contains(segment.own.base, segment.own.size) ? segment.atomics_state : nullptr;
  }
  for (const auto& [own_base, segment] : segments_) {
    for (std::uint32_t index = 0; index < segment->mapped_count; ++index) {
      const Segment::Mapped& part = segment->mapped[index & segment->mapped_mask];
      if (contains(part.base + index * segment->mapped_step, part.size)) return segment->atomics_state;
    }
  }
  return nullptr;
}

}  // namespace fletch
