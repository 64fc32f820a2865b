#include "dart-mpi/src/lock/lock.hpp"

#include <chrono>
#include <cstddef>
#include <utility>
#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

/// The maximum number of consecutive acquisitions on one node before it releases the global lock.
constexpr std::int32_t kMaxLocalHandoffs = 16;
/// Proportional backoff: the delay between polls for each node ahead in the queue. It limits the load on the unit that
/// stores the global lock.
constexpr std::chrono::microseconds kBackoffPerNodeAhead{5};
/// How often a waiter looks up the holder for diagnostics. That reads the local lock's cache line, which handoffs
/// write.
constexpr std::chrono::milliseconds kHolderLookupInterval{20};

}  // namespace

Lock::Lock(AddressSpace& space, Team& team)
    : space_(space),
      team_(team.get_weak_ref()),
      serial_(team.get_lazy_state().last_lock_serial + 1),
      is_single_node_(team.context().topology().is_single_node) {
  CollectiveContext& context = team.context();
  const TeamTopology& topology = context.topology();
  Heap::Allocation memory;
  context.run_or_propagate_error(Collective::kLockInit, [&] {
    if (topology.my_index != 0) return;
    memory = space.heap_windows.allocate_exposed(
        {.size = sizeof(SharedState), .alignment = 2 * kCacheLine, .is_zeroed = true});
  });
  std::uint64_t global_lock_offset = memory.offset();
  context.run_allreduce({.descriptor = CollectiveDescriptor(Collective::kLockInit),
                         .in = &global_lock_offset,
                         .out = &global_lock_offset,
                         .bytes = sizeof(global_lock_offset),
                         .root = 0});
  const std::uint64_t node_offset =
      is_single_node_ ? global_lock_offset : context.broadcast_intra_node(Collective::kLockInit, memory.offset());

  const std::size_t heap_start = space.memory.team_heap_start();
  shared_state_ = reinterpret_cast<SharedState*>(space.memory.get_area(topology.local_members[0].local_rank) +
                                                 heap_start + node_offset);
  const int global_lock_unit = team.order().to_global_id(0);
  global_lock_address_ = {global_lock_unit, &space.heap_windows.get_team_route(),
                          space.region_registry.get_area_address(global_lock_unit) + heap_start,
                          global_lock_offset + offsetof(SharedState, global_lock)};
  team.get_lazy_state().last_lock_serial = serial_;
  run_or_abort([&] { team.get_lazy_state().locks[serial_] = std::move(memory); });
}

void Lock::close() {
  Team& team = get_team();
  team.context().barrier(CollectiveDescriptor(Collective::kLockDestroy, serial_));
  if (owner_thread_.load() != std::thread::id()) space_.job.status_publisher().record_lock_released(team.id(), serial_);
  team.get_lazy_state().locks.erase(serial_);
}

Team& Lock::get_team() const {
  if (!is_team_alive()) fail(DART_ERR_INVAL, "argument 'lock' (lock {}) belongs to a destroyed team", serial_);
  return **team_;
}

WaitReason Lock::make_wait_reason(int owner_unit) const {
  return {.kind = WaitKind::kLock,
          .team = get_team().id(),
          .members = &get_team().members(),
          .peer = owner_unit,
          .tag = serial_};
}

void Lock::check_not_owner() const {
  const int id = get_team().id();
  if (owner_thread_.load(std::memory_order_relaxed) == std::this_thread::get_id()) {
    fail(DART_ERR_INVAL, "argument 'lock' (lock {} of team {}) is already held by this thread", serial_, id);
  }
  space_.job.progress_engine().poll_progress();
}

void Lock::record_owner() {
  FLETCH_ASSERT(owner_thread_.load(std::memory_order_relaxed) == std::thread::id());
  owner_thread_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  space_.job.status_publisher().record_lock_acquired(get_team().id(), serial_);
}

void Lock::acquire_local() {
  using Clock = std::chrono::steady_clock;
  NodeLock& lock = shared_state_->local_lock;
  NodeLock::Ticket ticket = lock.take_ticket(space_.job.me(), space_.memory.get_lock_waiters());
  int holder = -1;
  Clock::time_point next_lookup_time;
  const auto describe = [&] {
    if (const Clock::time_point now = Clock::now(); now >= next_lookup_time) {
      holder = lock.holder();
      next_lookup_time = now + kHolderLookupInterval;
    }
    return make_wait_reason(holder);
  };
  run_or_abort([&] { space_.job.progress_engine().wait_until([&] { return lock.poll(ticket); }, describe); });
}

void Lock::release_local() { shared_state_->local_lock.release(space_.memory.get_lock_waiters()); }

void Lock::acquire() {
  check_not_owner();
  acquire_local();
  if (!is_single_node_ && shared_state_->local_lock.local_handoff_budget() == 0) {
    acquire_global();
    shared_state_->local_lock.local_handoff_budget() = kMaxLocalHandoffs;
  }
  record_owner();
}

bool Lock::try_acquire() {
  check_not_owner();
  if (!shared_state_->local_lock.try_acquire(space_.job.me())) return false;
  if (!is_single_node_ && shared_state_->local_lock.local_handoff_budget() == 0) {
    if (!try_acquire_global()) {
      release_local();
      return false;
    }
    shared_state_->local_lock.local_handoff_budget() = kMaxLocalHandoffs;
  }
  record_owner();
  return true;
}

void Lock::release() {
  const int id = get_team().id();
  if (owner_thread_.load(std::memory_order_relaxed) == std::thread::id())
    fail(DART_ERR_INVAL, "argument 'lock' (lock {} of team {}) is not held by this unit", serial_, id);
  owner_thread_.store(std::thread::id(), std::memory_order_relaxed);
  space_.job.status_publisher().record_lock_released(id, serial_);
  if (!is_single_node_) {
    FLETCH_ASSERT(shared_state_->local_lock.local_handoff_budget() > 0);
    if (!shared_state_->local_lock.has_waiters() || --shared_state_->local_lock.local_handoff_budget() == 0) {
      shared_state_->local_lock.local_handoff_budget() = 0;
      space_.job.progress_engine().poll_progress();  // A failure to send buffered operations belongs to their flush.
      cached_global_lock_.bits = fetch_add_global(TicketWord::kReleaseIncrement).bits + TicketWord::kReleaseIncrement;
    }
  }
  release_local();
}

/// Atomically adds `increment` to the global lock and returns its previous value.
TicketWord Lock::fetch_add_global(std::uint64_t increment) {
  TicketWord previous;
  run_or_abort([&] {
    space_.window.fetch(global_lock_address_, &increment, &previous.bits, DART_TYPE_ULONG,
                        increment != 0 ? DART_OP_SUM : DART_OP_NO_OP);
  });
  run_or_abort([&] { space_.window.flush(global_lock_address_.unit, Completion::kRemote); });
  return previous;
}

void Lock::acquire_global() {
  using Clock = std::chrono::steady_clock;
  const TicketWord ticket = fetch_add_global(TicketWord::kAcquireIncrement);
  if (ticket.get_queue_length() == 0) return;
  const auto get_next_poll_time = [](std::uint64_t nodes_ahead) {
    return Clock::now() + static_cast<std::int64_t>(nodes_ahead - 1) * kBackoffPerNodeAhead;
  };
  Clock::time_point next_poll_time = get_next_poll_time(ticket.get_queue_length());
  const auto granted = [&] {
    if (Clock::now() < next_poll_time) return false;
    const std::uint64_t nodes_ahead = fetch_add_global(0).count_ahead_of(ticket);
    next_poll_time = get_next_poll_time(nodes_ahead);
    return nodes_ahead == 0;
  };
  run_or_abort([&] { space_.job.progress_engine().wait_until(granted, [&] { return make_wait_reason(); }); });
}

/// The first compare-and-swap assumes that `cached_global_lock_` is current. If it fails, it has fetched the value for
/// the second.
bool Lock::try_acquire_global() {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::uint64_t unlocked = cached_global_lock_.bits - cached_global_lock_.get_queue_length();
    const std::uint64_t locked = unlocked + TicketWord::kAcquireIncrement;
    run_or_abort([&] {
      space_.window.compare_and_swap(global_lock_address_, &locked, &unlocked, &cached_global_lock_.bits,
                                     DART_TYPE_ULONG);
    });
    run_or_abort([&] { space_.window.flush(global_lock_address_.unit, Completion::kRemote); });
    if (cached_global_lock_.bits == unlocked) return true;
    if (cached_global_lock_.get_queue_length() != 0) break;
  }
  return false;
}

}  // namespace fletch
