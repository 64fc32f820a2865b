#include "dart-mpi/src/memory/segment.hpp"

#include <bit>
#include <mutex>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

SegmentTable::~SegmentTable() {
  if (generations_.empty()) return;
  for (const Entry& entry : generations_.back()) delete entry.load();
}

std::int16_t SegmentTable::get_next_allocation_id() const {
  if (!freed_ids_.empty()) return freed_ids_.back();
  if (highest_id_ == INT16_MAX) fail(DART_ERR_OTHER, "the team already has {} allocations, its limit", highest_id_);
  return static_cast<std::int16_t>(highest_id_ + 1);
}

void SegmentTable::reserve(std::int16_t id) {
  const std::uint32_t index = get_index(id);
  const std::scoped_lock guard(lock_);
  if (id > 0) freed_ids_.reserve(std::bit_ceil(static_cast<std::size_t>(id)));
  if (const std::uint32_t old_capacity = capacity_; index >= old_capacity) {
    std::vector<Entry>& grown = generations_.emplace_back(std::bit_ceil(index + 4));
    for (std::uint32_t slot = 0; slot < old_capacity; ++slot)
      grown[slot].store(slots_.load()[slot], std::memory_order_relaxed);
    slots_.store(grown.data(), std::memory_order_release);
    capacity_.store(grown.size(), std::memory_order_release);
  }
}

void SegmentTable::add(std::int16_t id, std::unique_ptr<Segment> segment) {
  reserve(id);
  const std::scoped_lock guard(lock_);
  FLETCH_ASSERT(find(id) == nullptr);
  slots_.load()[get_index(id)].store(segment.release(), std::memory_order_release);
  if (id > highest_id_) {
    highest_id_ = id;
  } else if (id > 0) {
    FLETCH_ASSERT(freed_ids_.back() == id);
    freed_ids_.pop_back();
  }
}

std::unique_ptr<Segment> SegmentTable::remove(std::int16_t id) {
  const std::scoped_lock guard(lock_);
  std::unique_ptr<Segment> segment(find(id));
  if (!segment) return nullptr;
  slots_.load()[get_index(id)].store(nullptr, std::memory_order_release);
  if (id > 0) freed_ids_.push_back(id);
  return segment;
}

}  // namespace fletch
