// Flushes, waits and tests of a Window. A thread holds one target's lock at a time, and none while it runs progress
// callbacks.

#include <chrono>
#include <mutex>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/transport/window.hpp"

namespace fletch {
namespace {

/// MPI_Win_flush spins for whole time slices. One that takes this long suggests that the target needs this core, so the
/// next kPollingFlushCount flushes first poll test_remote_completion, which can yield.
constexpr std::chrono::microseconds kSlowFlushThreshold{1000};
constexpr int kPollingFlushCount = 32;

}  // namespace

void Window::send_buffered() {
  for (std::size_t left = targets_.get_queued_count(); left > 0; --left) {
    Slot* slot = targets_.dequeue_slot();
    if (slot == nullptr) return;
    if (!slot->has_buffered.load(std::memory_order_relaxed)) continue;
    if (const std::unique_lock guard(slot->lock, std::try_to_lock); guard) {
      send_slot(*slot);
    } else {
      targets_.enqueue_slot(*slot);
    }
  }
}

void Window::send_slot(Slot& slot) {
  if (!slot.has_buffered.load(std::memory_order_relaxed)) return;
  slot.has_buffered.store(false, std::memory_order_relaxed);
  slot.target.load(std::memory_order_relaxed)->queue.send_buffered();
}

void Window::flush_all(Completion completion) {
  if (!is_idle()) complete_targets(completion, false);
}

/// Starts the round trips to all targets before it waits for any. With `skips_locked`, it leaves out the targets that
/// other threads are using.
void Window::complete_targets(Completion completion, bool skips_locked) {
  send_buffered();
  std::vector<Slot*> slots = targets_.copy_open_slots();
  const bool is_polling = polling_flush_count_.load(std::memory_order_relaxed) > 0;
  for (Slot*& slot : slots) {
    const std::unique_lock guard(slot->lock, std::try_to_lock);
    if (!guard && skips_locked) slot = nullptr;
    if (!guard || slots.size() == 1 || is_complete(*slot, kAllOperations, completion)) continue;
    send_slot(*slot);
    AggregationQueue& queue = slot->target.load(std::memory_order_relaxed)->queue;
    if (is_polling) {
      queue.test_remote_completion();
    } else if (completion == Completion::kRemote) {
      queue.prepare_remote_flush();
    }
  }
  for (Slot* slot : slots) {
    if (slot != nullptr) wait_for_slot(*slot, kAllOperations, completion, is_polling);
  }
}

Window::CompletionToken Window::make_completion_token(int unit) {
  Slot& slot = targets_.get_slot(unit);
  const std::scoped_lock guard(slot.lock);
  return {unit, ++slot.serial};
}

bool Window::is_complete(const Slot& slot, std::uint64_t serial, Completion completion) {
  const Target* target = slot.target.load(std::memory_order_relaxed);
  if (target == nullptr) return true;
  if (completion == Completion::kRemote) return serial <= target->completed_sequence;
  return serial <= target->locally_completed_sequence || !target->locally_pending;
}

void Window::wait(CompletionToken token, Completion completion) {
  Slot& slot = targets_.get_slot(token.unit);
  if (slot.target.load(std::memory_order_acquire) == nullptr) return;
  send_buffered();
  wait_for_slot(slot, token.serial, completion);
}

bool Window::test(CompletionToken token, Completion completion) {
  Slot& slot = targets_.get_slot(token.unit);
  if (!slot.lock.try_lock_or_request()) return false;
  const std::scoped_lock guard(std::adopt_lock, slot.lock);
  return try_complete(slot, token.serial, completion);
}

bool Window::try_complete(Slot& slot, std::uint64_t serial, Completion completion) {
  if (is_complete(slot, serial, completion)) return true;
  if (!slot.target.load(std::memory_order_relaxed)->queue.test_remote_completion()) return false;
  complete(slot, completion);
  return true;
}

/// With `is_polling`, it polls even if no slow flush asks for that any more.
void Window::wait_for_slot(Slot& slot, std::uint64_t serial, Completion completion, bool is_polling) {
  Job& job = context_.job;
  const WaitReason reason{.kind = WaitKind::kRemote, .peer = targets_.get_unit(slot)};
  std::unique_lock guard(slot.lock);
  send_slot(slot);
  if (is_complete(slot, serial, completion)) return;
  call_state.off_node = !job.node_map().is_local_peer(reason.peer);
  if (!is_polling && polling_flush_count_.load(std::memory_order_relaxed) <= 0) {
    const StatusPublisher::Wait published_wait(job.status_publisher(), call_state.name, reason);
    const auto before = std::chrono::steady_clock::now();
    complete(slot, completion);
    if (std::chrono::steady_clock::now() - before > kSlowFlushThreshold) polling_flush_count_ = kPollingFlushCount;
    return;
  }
  if (serial == kAllOperations) serial = ++slot.serial;  // Excludes what other threads start from now on.
  guard.unlock();
  job.progress_engine().wait_until_polling_mpi(
      [&] {
        const std::scoped_lock poll_guard(slot.lock);
        return try_complete(slot, serial, completion);
      },
      [&] { return reason; });
  if (!call_state.is_oversubscribed) --polling_flush_count_;
}

void Window::complete(Slot& slot, Completion completion) {
  Target& target = *slot.target.load(std::memory_order_relaxed);
  slot.has_buffered.store(false, std::memory_order_relaxed);
  target.queue.complete(completion);
  if (completion == Completion::kLocal) {
    target.locally_completed_sequence = slot.serial;
    target.locally_pending = false;
    return;
  }
  FLETCH_ASSERT(target.reserved_bytes >= kInitialReservation);
  if (target.reserved_bytes > kInitialReservation) reserved_bytes_ -= target.reserved_bytes - kInitialReservation;
  targets_.close_target(slot);
}

}  // namespace fletch
