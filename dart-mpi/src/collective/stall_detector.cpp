#include "dart-mpi/src/collective/stall_detector.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "dart-mpi/src/collective/collective_context.hpp"

namespace fletch {

bool StallDetector::check_unit(int unit) noexcept {
  using namespace std::chrono_literals;
  constexpr Clock::duration kLocalTimeout = 5ms;
  constexpr Clock::duration kRemoteTimeout = 100ms;
  constexpr Clock::duration kMaxTimeout = 1s;
  if (unit < 0 || !context_.history().is_enabled()) return false;
  if (unit != unit_) {
    unit_ = unit;
    query_.reset();
    is_checking_parent_ = false;
    timeout_ = context_.job().node_map().is_local_peer(unit) ? kLocalTimeout : kRemoteTimeout;
    deadline_ = Clock::now() + timeout_;
  }
  if (Clock::now() < deadline_) return false;

  HistoryService& service = context_.resources().history_service;
  CallHistory::Snapshot snapshot;
  if (!is_checking_parent_) {
    if (!service.try_fetch(unit, context_.team_id(), query_, snapshot)) return false;
    if (check_own_team(snapshot)) return true;
    is_checking_parent_ = context_.find_creation_call() != nullptr;
  }
  if (is_checking_parent_) {
    if (!service.try_fetch(unit, context_.find_creation_call()->team, query_, snapshot)) return false;
    if (check_parent_team(snapshot)) return true;
    is_checking_parent_ = false;
  }
  timeout_ = std::min(2 * timeout_, kMaxTimeout);
  deadline_ = Clock::now() + timeout_;
  return false;
}

bool StallDetector::check_own_team(const CallHistory::Snapshot& snapshot) {
  CallHistory& history = context_.history();
  if (const ArgumentCheckResult* failure = snapshot.find_failure(history.epoch());
      failure != nullptr && snapshot.is_failure_permanent()) {
    context_.invalidate(*failure);
    return true;
  }
  const bool is_step = wait_ == Wait::kStep;
  if (wait_ == Wait::kRecovery || (is_step && snapshot.get_call_count(history.epoch()) <= history.call_count()))
    return false;
  const std::optional mismatch =
      history.find_mismatch(history.call_count() + (is_step ? 1 : 0), context_.me(), snapshot, unit_);
  if (mismatch) history.record_failure(*mismatch);
  return mismatch.has_value();
}

bool StallDetector::check_parent_team(const CallHistory::Snapshot& snapshot) {
  const RecordedCall& creation = *context_.find_creation_call();
  const std::span calls = snapshot.get_calls(creation.epoch);
  if (creation.index >= calls.size() || calls[creation.index] == creation.descriptor) return false;
  context_.invalidate(
      ArgumentCheckResult::from_pair({creation.descriptor, context_.me()}, {calls[creation.index], unit_}));
  return true;
}

}  // namespace fletch
