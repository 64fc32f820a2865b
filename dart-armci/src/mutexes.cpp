#include "dart-armci/src/mutexes.hpp"

#include <algorithm>
#include <cstdint>

namespace fletch::armci {
namespace {

/// One cache line per mutex.
constexpr size_t kMutexBytes = 64;

uint64_t fetch_and_add(dart_gptr_t counter, uint64_t addend) {
  uint64_t old = 0;
  check_result(
      dart_fetch_and_op(counter, &addend, &old, DART_TYPE_ULONGLONG, addend != 0 ? DART_OP_SUM : DART_OP_NO_OP));
  check_result(dart_flush(counter));
  return old;
}

}  // namespace

MutexSet::MutexSet(const std::shared_ptr<const Team>& team, int count, PendingTransfers& pending_transfers)
    : mutex_counts_(team->allgather(static_cast<int>(require_non_negative(count, "count")))),
      segment_(team, count * kMutexBytes),
      pending_transfers_(pending_transfers) {}

MutexSet::~MutexSet() {
  if (can_communicate()) dart_barrier(segment_.team().id());
}

MutexSet::Counters MutexSet::get_counters(int mutex, int proc) const {
  const int rank = segment_.team().to_team_rank(proc);
  if (mutex < 0 || mutex >= mutex_counts_[rank])
    fail("mutex={} is out of range: proc={} has {} mutexes", mutex, proc, mutex_counts_[rank]);
  return {segment_.at(rank, mutex * kMutexBytes), segment_.at(rank, mutex * kMutexBytes + sizeof(uint64_t))};
}

void MutexSet::record_holder(int mutex, int proc) {
  const std::lock_guard guard(holders_mutex_);
  holders_[{mutex, proc}] = std::this_thread::get_id();
}

void MutexSet::lock(int mutex, int proc) {
  const Counters lock_counters = get_counters(mutex, proc);
  {
    const std::lock_guard guard(holders_mutex_);
    const auto holder = holders_.find({mutex, proc});
    if (holder != holders_.end() && holder->second == std::this_thread::get_id()) {
      fail("the caller already holds mutex={} of proc={}", mutex, proc);
    }
  }
  const uint64_t ticket = fetch_and_add(lock_counters.next_ticket, 1);
  check_result(dartx_wait_until(lock_counters.now_serving, DARTX_CMP_EQ, ticket, DARTX_WAIT_FOREVER, nullptr));
  record_holder(mutex, proc);
}

bool MutexSet::try_lock(int mutex, int proc) {
  const Counters lock_counters = get_counters(mutex, proc);
  const uint64_t serving = fetch_and_add(lock_counters.now_serving, 0);
  const uint64_t incremented = serving + 1;
  uint64_t observed_ticket = 0;
  check_result(
      dart_compare_and_swap(lock_counters.next_ticket, &incremented, &serving, &observed_ticket, DART_TYPE_ULONGLONG));
  check_result(dart_flush(lock_counters.next_ticket));
  if (observed_ticket != serving) {
    // Callers retry at once, and the holder may need this core.
    std::this_thread::yield();
    return false;
  }
  record_holder(mutex, proc);
  return true;
}

void MutexSet::unlock(int mutex, int proc) {
  const Counters lock_counters = get_counters(mutex, proc);
  {
    const std::lock_guard guard(holders_mutex_);
    if (holders_.erase({mutex, proc}) == 0) fail("the caller does not hold mutex={} of proc={}", mutex, proc);
  }
  pending_transfers_.fence(PendingTransfers::kAllProcs);
  fetch_and_add(lock_counters.now_serving, 1);
}

MutexSetTable::~MutexSetTable() {
  // In the order of creation, which is the same for all members.
  while (!sets_.empty()) sets_.pop_front();
}

MutexSet* MutexSetTable::create(const std::shared_ptr<const Team>& team, int count) {
  std::list<MutexSet> created;
  MutexSet* set = &created.emplace_back(team, count, pending_transfers_);
  const std::lock_guard guard(mutex_);
  sets_.splice(sets_.end(), created);
  return set;
}

void MutexSetTable::destroy(const void* handle) {
  std::list<MutexSet> removed;
  const std::lock_guard guard(mutex_);
  removed.splice(removed.end(), sets_, find(handle));
}

MutexSet& MutexSetTable::at(const void* handle) {
  const std::lock_guard guard(mutex_);
  return *find(handle);
}

std::list<MutexSet>::iterator MutexSetTable::find(const void* handle) {
  if (handle == nullptr) fail("the mutexes have not been created");
  const auto found = std::ranges::find_if(sets_, [handle](const MutexSet& set) { return &set == handle; });
  if (found == sets_.end()) fail("set={} is not a valid mutex set handle", handle);
  return found;
}

}  // namespace fletch::armci
