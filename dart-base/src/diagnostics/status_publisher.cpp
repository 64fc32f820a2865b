#include "dart-base/src/diagnostics/status_publisher.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <limits>
#include <memory>
#include <utility>

#include "dart-base/src/diagnostics/watchdog.hpp"
#include "dart-base/src/group/unit_set.hpp"
#include "dart-base/src/os/memfd.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {
namespace {

// Writing the member bitmap is O(team size), so short waits skip it.
constexpr uint64_t kPublishMembersAfterNs = 10'000'000;

/// Write target if the memfd cannot be created or mapped. It has no member bitmaps.
StatusRecord fallback_record;

thread_local int wait_nesting_depth = 0;

/// Lags `get_monotonic_ns` by up to one timer tick, and is several times faster.
uint64_t get_coarse_monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

WaitSlot* claim_wait_slot(StatusRecord& record) {
  for (WaitSlot& slot : record.waits) {
    const std::atomic_ref state(slot.state);
    uint32_t expected = WaitSlot::kFree;
    if (state.load(std::memory_order_relaxed) == expected &&
        state.compare_exchange_strong(expected, WaitSlot::kClaimed, std::memory_order_acq_rel)) {
      return &slot;
    }
  }
  return nullptr;
}

}  // namespace

StatusPublisher::StatusPublisher(int unit, int size, uint64_t job_id, const Settings& settings)
    : unit_(unit),
      size_(size),
      warn_after_ns_(settings.hang_warn_seconds > 0 ? settings.hang_warn_seconds * 1e9
                                                    : std::numeric_limits<double>::infinity()),
      waited_ns_(settings.profile ? static_cast<size_t>(size) + 1 : 0) {
  descriptor_ =
      create_memfd(kStatusRecordName, StatusRecord::get_total_bytes(size), S_IRUSR).value_or(FileDescriptor());
  void* memory =
      mmap(nullptr, StatusRecord::get_total_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_.get(), 0);
  if (memory == MAP_FAILED) {
    // The unit is then invisible to `fletch why`. Failing here instead would leave the other units waiting.
    descriptor_ = {};
    record_ = &fallback_record;
    return;
  }
  record_ = std::start_lifetime_as<StatusRecord>(memory);
  record_->header = {.magic = 0, .job_id = job_id, .unit = unit, .size = size, .pid = getpid()};
  std::atomic_ref(record_->header.magic).store(kStatusRecordMagic, std::memory_order_release);
}

StatusPublisher::~StatusPublisher() {
  watchdog_.reset();
  if (descriptor_) munmap(record_, StatusRecord::get_total_bytes(size_));
}

void StatusPublisher::start_watchdog() noexcept {
  if (watchdog_start_attempted_.exchange(true) || !descriptor_ || std::isinf(warn_after_ns_)) return;
  try {
    watchdog_ = std::make_unique<Watchdog>(descriptor_.get(), unit_, warn_after_ns_);
  } catch (const std::exception&) {
    return;  // The hang warning is optional.
  }
}

std::vector<uint64_t> StatusPublisher::get_wait_ns_by_peer() const {
  std::vector<uint64_t> waited(static_cast<size_t>(size_) + 1);
  std::ranges::copy(waited_ns_, waited.begin());
  return waited;
}

StatusPublisher::Wait::Wait(StatusPublisher& publisher, const char* call, const WaitReason& reason) noexcept
    : publisher_(publisher),
      call_(call),
      reason_(reason),
      slot_(claim_wait_slot(*publisher.record_)),
      since_ns_(publisher.waited_ns_.empty() ? get_coarse_monotonic_ns() : get_monotonic_ns()),
      accumulated_until_ns_(since_ns_),
      is_outermost_(wait_nesting_depth++ == 0) {
  if (reason.kind == WaitKind::kRemote && !publisher.watchdog_start_attempted_.load(std::memory_order_relaxed))
    publisher.start_watchdog();
  if (slot_ == nullptr) return;
  slot_->has_members = 0;
  ++slot_->serial;
  if (is_outermost_) ++slot_->transition_count;
  slot_->since_ns = since_ns_;
  slot_->sequence_number = reason.sequence_number;
  slot_->tag = reason.tag;
  slot_->kind = std::to_underlying(reason.kind);
  slot_->team = reason.team;
  slot_->peer = reason.peer;
  std::strncpy(slot_->call.data(), call, slot_->call.size() - 1);
  if (reason.kind == WaitKind::kMpi) publish_members();  // A blocking MPI call cannot call `tick`.
  std::atomic_ref(slot_->state).store(WaitSlot::kPublished, std::memory_order_release);
}

StatusPublisher::Wait::~Wait() {
  accumulate_wait_time();
  FLETCH_ASSERT(wait_nesting_depth > 0);
  --wait_nesting_depth;
  if (slot_ == nullptr) return;
  if (is_outermost_) ++slot_->transition_count;
  FLETCH_ASSERT(std::atomic_ref(slot_->state).load(std::memory_order_relaxed) == WaitSlot::kPublished);
  std::atomic_ref(slot_->state).store(WaitSlot::kFree, std::memory_order_release);
}

void StatusPublisher::Wait::tick() noexcept {
  const uint64_t waited_ns = get_monotonic_ns() - since_ns_;
  if (waited_ns >= kPublishMembersAfterNs) publish_members();
  if (!warned_ && reason_.kind != WaitKind::kRemote && static_cast<double>(waited_ns) >= publisher_.warn_after_ns_) {
    warned_ = true;
    print_hang_warning(publisher_.unit_, call_, reason_, waited_ns);
  }
}

void StatusPublisher::Wait::change_peer(int peer) noexcept {
  accumulate_wait_time();
  reason_.peer = peer;
  if (slot_ != nullptr) slot_->peer = peer;
}

void StatusPublisher::Wait::accumulate_wait_time() noexcept {
  if (publisher_.waited_ns_.empty() || !is_outermost_) return;
  const uint64_t now = get_monotonic_ns();
  const int peer_index = reason_.peer >= 0 && reason_.peer < publisher_.size_ ? reason_.peer : publisher_.size_;
  publisher_.waited_ns_[static_cast<size_t>(peer_index)].fetch_add(now - accumulated_until_ns_,
                                                                   std::memory_order_relaxed);
  accumulated_until_ns_ = now;
}

void StatusPublisher::Wait::publish_members() noexcept {
  if (slot_ == nullptr || slot_->has_members != 0 || reason_.members == nullptr || !publisher_.descriptor_) return;
  const auto index = static_cast<size_t>(slot_ - publisher_.record_->waits.data());
  FLETCH_ASSERT(index < StatusRecord::kWaitSlots);
  auto* bitmap =
      reinterpret_cast<unsigned char*>(publisher_.record_) + StatusRecord::get_bitmap_offset(index, publisher_.size_);
  std::memset(bitmap, 0, StatusRecord::get_bitmap_bytes(publisher_.size_));
  reason_.members->for_each([&](int member) {
    if (member < publisher_.size_) bitmap[member / 8] |= 1U << (member % 8);
  });
  std::atomic_ref(slot_->has_members).store(1, std::memory_order_release);
}

}  // namespace fletch
