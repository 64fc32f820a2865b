#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "dart-base/src/config/settings.hpp"
#include "dart-base/src/diagnostics/status_record.hpp"
#include "dart-base/src/diagnostics/wait_reason.hpp"
#include "dart-base/src/os/file_descriptor.hpp"

namespace fletch {

class Watchdog;

/// Owns this unit's status record, which `fletch ps` and `fletch why` read. The record is a memfd, so only the same
/// user can open it and it is freed at process exit. Thread-safe.
class StatusPublisher {
 public:
  class Wait;

  /// `job_id` is a random number that is equal on all units of a job.
  StatusPublisher(int unit, int size, uint64_t job_id, const Settings& settings);
  StatusPublisher(const StatusPublisher&) = delete;
  StatusPublisher& operator=(const StatusPublisher&) = delete;
  ~StatusPublisher();

  [[nodiscard]] uint64_t get_job_id() const { return record_->header.job_id; }

  /// Call on entering every collective, with its `WaitReason::sequence_number`, and with 0 when a team id is allocated
  /// or freed. A member with a lower number than a waiting unit has not arrived. Costs one store.
  void set_team_sequence_number(int team, uint64_t sequence_number) noexcept {
    std::atomic_ref(record_->team_sequence_numbers[static_cast<size_t>(team) % StatusRecord::kMaxTeams])
        .store(sequence_number, std::memory_order_relaxed);
  }

  void record_lock_acquired(int team, int64_t serial) noexcept { update_held_locks(team, serial, true); }
  /// Call before the next owner can acquire the lock, and when a held lock is destroyed.
  void record_lock_released(int team, int64_t serial) noexcept { update_held_locks(team, serial, false); }

  /// Nanoseconds spent waiting for each unit; the extra last entry is for unknown peers. Zeros unless profiling.
  [[nodiscard]] std::vector<uint64_t> get_wait_ns_by_peer() const;

 private:
  // Inserts into or erases from the `held_locks` hash set. It avoids read-modify-write to keep locks fast: a race on
  // one cell can lose an entry, but never creates a false one.
  void update_held_locks(int team, int64_t serial, bool acquired) noexcept {
    constexpr size_t kMaxProbes = 16;
    const uint64_t key = StatusRecord::make_lock_key(team, serial);
    const size_t hash = static_cast<size_t>(team) * 97 + static_cast<size_t>(serial);
    for (size_t probe = 0; probe < kMaxProbes; ++probe) {
      const std::atomic_ref cell(record_->held_locks[(hash + probe * 257) % StatusRecord::kLockSlots]);
      if (cell.load(std::memory_order_relaxed) == (acquired ? 0 : key)) {
        cell.store(acquired ? key : 0, std::memory_order_relaxed);
        return;
      }
    }
  }

  void start_watchdog() noexcept;

  StatusRecord* record_ = nullptr;
  FileDescriptor descriptor_;
  int unit_;
  int size_;
  double warn_after_ns_;
  std::vector<std::atomic<uint64_t>> waited_ns_;
  std::atomic<bool> watchdog_start_attempted_ = false;
  std::unique_ptr<Watchdog> watchdog_;
};

/// Publishes, for its lifetime, that the calling thread is waiting. Slow path only: it reads the clock.
class StatusPublisher::Wait {
 public:
  Wait(StatusPublisher& publisher, const char* call, const WaitReason& reason) noexcept;
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

  /// Call at least every few milliseconds. Publishes the member bitmap of a long wait and prints the hang warning.
  /// Optional for `WaitKind::kRemote`, which the watchdog covers.
  void tick() noexcept;

  /// Changes the awaited unit; a no-op if `peer` is unchanged. The profile attributes the time to each peer in turn.
  void set_peer(int peer) noexcept {
    if (peer != reason_.peer) change_peer(peer);
  }

 private:
  void change_peer(int peer) noexcept;
  void accumulate_wait_time() noexcept;
  void publish_members() noexcept;

  StatusPublisher& publisher_;
  const char* call_;
  WaitReason reason_;
  WaitSlot* slot_ = nullptr;  ///< Null if more threads wait than there are slots.
  uint64_t since_ns_;
  uint64_t accumulated_until_ns_;
  bool is_outermost_;
  bool warned_ = false;
};

}  // namespace fletch
