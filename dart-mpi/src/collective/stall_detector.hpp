#pragma once

#include <chrono>
#include <cstdint>

#include "dart-base/src/shm/collective_descriptor.hpp"
#include "dart-mpi/src/collective/history_service.hpp"

namespace fletch {

class CollectiveContext;

/// Finds out, during one long wait, whether the awaited member has made other calls and so will never arrive.
class StallDetector {
 public:
  enum class Wait : std::uint8_t {
    kData,      // Ends at any mismatch.
    kStep,      // Ends only if the member has skipped the step. One that has yet to reach it will join it.
    kRecovery,  // Ends only if the members disagree about the team itself.
  };

  StallDetector(CollectiveContext& context, Wait wait) : context_(context), wait_(wait) {}

  /// Call after each unsuccessful poll. Returns true if the wait must end; the context then holds the mismatch.
  template <typename GetAwaitedUnit>
  bool has_found_mismatch(GetAwaitedUnit get_awaited_unit) noexcept {
    return ++poll_count_ % kPollsPerClockRead == 0 && check_unit(get_awaited_unit());
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::uint32_t kPollsPerClockRead = 256;

  [[gnu::cold]] bool check_unit(int unit) noexcept;
  bool check_own_team(const CallHistory::Snapshot& snapshot);
  bool check_parent_team(const CallHistory::Snapshot& snapshot);

  CollectiveContext& context_;
  Wait wait_;
  bool is_checking_parent_ = false;
  std::uint32_t poll_count_ = 0;
  int unit_ = -1;
  Clock::duration timeout_{};
  Clock::time_point deadline_;
  HistoryService::Query query_;
};

}  // namespace fletch
