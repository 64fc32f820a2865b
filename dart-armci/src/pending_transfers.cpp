#include "dart-armci/src/pending_transfers.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "dart-armci/src/error.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch::armci {
namespace {

// Limits per target process. They keep the linear searches short in an application that never fences.
constexpr size_t kMaxBatches = 32;
constexpr size_t kMaxRequests = 256;

}  // namespace

void PendingTransfers::BoundingRange::extend(const Region& region) {
  begin = std::min<size_t>(begin, region.start.addr_or_offs.offset);
  end = std::max<size_t>(end, region.start.addr_or_offs.offset + region.bytes);
}

bool PendingTransfers::BoundingRange::overlaps(const Region& region) const {
  const size_t offset = region.start.addr_or_offs.offset;
  return offset < end && offset + region.bytes > begin;
}

PendingTransfers::Batch* PendingTransfers::Target::find(dart_gptr_t segment) {
  const auto found = std::ranges::find_if(batches, [&](const Batch& batch) {
    return batch.segment.teamid == segment.teamid && batch.segment.segid == segment.segid;
  });
  return found == batches.end() ? nullptr : &*found;
}

void PendingTransfers::Target::release_buffers() {
  for (Batch& batch : batches) {
    if (batch.holds_buffers) check_result(dart_flush_local(batch.segment));
    batch.holds_buffers = false;
  }
}

void PendingTransfers::Target::wait_for_requests() {
  check_result(dart_waitall_local(requests.data(), requests.size()));
  requests.clear();
}

void PendingTransfers::Target::clear_read_ranges() {
  for (Batch& batch : batches) batch.read = {};
  std::erase_if(batches, [](const Batch& batch) { return batch.written.end == 0; });
}

void PendingTransfers::Target::complete() {
  wait_for_requests();
  for (const Batch& batch : batches) check_result(dart_flush(batch.segment));
  batches.clear();
}

PendingTransfers::Target& PendingTransfers::get_or_create_target(int proc) {
  idle_.store(false, std::memory_order_relaxed);
  return targets_[proc];
}

template <typename Visit>
void PendingTransfers::for_each_target(int proc, Visit visit) {
  if (is_idle()) return;
  const std::lock_guard lock(mutex_);
  auto [next, end] = proc == kAllProcs ? std::pair(targets_.begin(), targets_.end()) : targets_.equal_range(proc);
  while (next != end) {
    Target& target = next->second;
    visit(target);
    next = target.batches.empty() && target.requests.empty() ? targets_.erase(next) : std::next(next);
  }
  idle_.store(targets_.empty(), std::memory_order_release);
}

void PendingTransfers::complete_conflicts_slow_path(int proc, const Region& region, TransferKind kind) {
  for_each_target(proc, [&](Target& target) {
    const Batch* batch = target.find(region.start);
    if (batch == nullptr) return;
    const bool commutes = kind == TransferKind::kAccumulate && !batch->has_put;
    if ((batch->written.overlaps(region) && !commutes) ||
        (batch->read.overlaps(region) && kind != TransferKind::kGet)) {
      target.complete();
    }
  });
}

void PendingTransfers::add(int proc, const Region& region, TransferKind kind, bool holds_buffer) {
  const std::lock_guard lock(mutex_);
  Target& target = get_or_create_target(proc);
  Batch* batch = target.find(region.start);
  if (batch == nullptr) {
    if (target.batches.size() == kMaxBatches) target.complete();
    batch = &target.batches.emplace_back(Batch{.segment = region.start});
  }
  FLETCH_ASSERT(target.batches.size() <= kMaxBatches);
  batch->holds_buffers |= holds_buffer;
  batch->has_put |= kind == TransferKind::kPut;
  (kind == TransferKind::kGet ? batch->read : batch->written).extend(region);
}

void PendingTransfers::add(int proc, dart_handle_t request) {
  if (request == DART_HANDLE_NULL) return;
  const std::lock_guard lock(mutex_);
  Target& target = get_or_create_target(proc);
  if (target.requests.size() == kMaxRequests) target.wait_for_requests();
  target.requests.push_back(request);
}

void PendingTransfers::wait(int proc) {
  for_each_target(proc, [](Target& target) {
    target.release_buffers();
    target.wait_for_requests();
    target.clear_read_ranges();
  });
}

bool PendingTransfers::test(int proc) {
  bool all_done = true;
  for_each_target(proc, [&](Target& target) {
    target.release_buffers();
    int32_t done = 0;
    check_result(dart_testall_local(target.requests.data(), target.requests.size(), &done));
    all_done &= done != 0;
    if (done == 0) return;
    target.requests.clear();
    target.clear_read_ranges();
  });
  return all_done;
}

void PendingTransfers::fence_slow_path(int proc) {
  for_each_target(proc, [](Target& target) { target.complete(); });
}

}  // namespace fletch::armci
