#include "dart-mpi/src/transport/target_table.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

constexpr std::size_t kMaxSpareTargets = 32;

}  // namespace

TargetTable::TargetTable(const Endpoint::Context& context)
    : context_(context), slots_(static_cast<Slot*>(std::calloc(context.job.size(), sizeof(Slot))), std::free) {
  if (!slots_) throw std::bad_alloc();
  spare_targets_.reserve(kMaxSpareTargets);
}

TargetTable::~TargetTable() {
  for (const Slot* slot : open_slots_) delete slot->target.load();
}

TargetTable::Target& TargetTable::open_target(Slot& slot) {
  if (Target* open = slot.target.load(std::memory_order_relaxed)) return *open;
  const std::scoped_lock guard(lock_);
  if (spare_targets_.empty()) spare_targets_.push_back(std::make_unique<Target>(context_));
  open_slots_.push_back(&slot);
  slot.open_index = open_slots_.size() - 1;
  open_count_.store(open_slots_.size(), std::memory_order_release);
  Target* target = spare_targets_.back().release();
  spare_targets_.pop_back();
  target->queue.set_target(get_unit(slot));
  target->completed_sequence = target->locally_completed_sequence = slot.serial;
  slot.target.store(target, std::memory_order_release);
  return *target;
}

void TargetTable::close_target(Slot& slot) {
  std::unique_ptr<Target> target(slot.target.load(std::memory_order_relaxed));
  slot.target.store(nullptr, std::memory_order_release);
  target->buffered_bytes = target->reserved_bytes = 0;
  const std::scoped_lock guard(lock_);
  FLETCH_ASSERT(open_slots_[slot.open_index] == &slot);
  open_slots_.back()->open_index = slot.open_index;
  open_slots_[slot.open_index] = open_slots_.back();
  open_slots_.pop_back();
  open_count_.store(open_slots_.size(), std::memory_order_release);
  if (spare_targets_.size() < kMaxSpareTargets) spare_targets_.push_back(std::move(target));
}

std::vector<TargetTable::Slot*> TargetTable::copy_open_slots() {
  const std::scoped_lock guard(lock_);
  return open_slots_;
}

void TargetTable::enqueue_slot(Slot& slot) {
  const std::scoped_lock guard(lock_);
  if (std::exchange(slot.is_queued, true)) return;
  slot.next_queued = nullptr;
  (first_queued_ != nullptr ? last_queued_->next_queued : first_queued_) = &slot;
  last_queued_ = &slot;
  queued_count_.store(get_queued_count() + 1, std::memory_order_relaxed);
}

TargetTable::Slot* TargetTable::dequeue_slot() {
  const std::scoped_lock guard(lock_);
  Slot* slot = first_queued_;
  if (slot == nullptr) return nullptr;
  first_queued_ = slot->next_queued;
  slot->is_queued = false;
  queued_count_.store(get_queued_count() - 1, std::memory_order_relaxed);
  return slot;
}

}  // namespace fletch
