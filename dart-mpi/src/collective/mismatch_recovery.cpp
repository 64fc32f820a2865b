// The error paths of CollectiveContext.
//
// Members can learn of a mismatch in different calls, since senders run ahead. One that learns of it outside a step
// fails its calls at once, up to its next step. That step fails on all members. They then find the first call that
// differs, and those that have made fewer calls fail as many more, so that all resume with the same call.

#include <array>
#include <cstdint>
#include <memory>
#include <utility>

#include "dart-mpi/src/collective/checked_allreduce.hpp"
#include "dart-mpi/src/collective/collective_context.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {

void CollectiveContext::propagate_error(Collective call) noexcept {
  try {
    run_allreduce({CollectiveDescriptor::make_error_descriptor(call, get_current_error_code())});
  } catch (...) {
    return;  // The caller rethrows its own error, which is more specific.
  }
}

void CollectiveContext::invalidate(const ArgumentCheckResult& mismatch) noexcept {
  failure_ = mismatch;
  failing_call_count_ = kAllCallsFail;
  history_.record_failure(mismatch, true);
}

void CollectiveContext::throw_known_failure() const {
  if (is_invalid()) failure_.raise(creation_.team);
  history_.get_failure().raise(id_);
}

void CollectiveContext::fail_pending_call() {
  if (is_invalid()) throw_known_failure();
  --failing_call_count_;
  failure_.raise(id_);
}

void CollectiveContext::fail_flat_step(const CollectiveDescriptor& descriptor, bool has_stalled) {
  CheckedAllreduce allreduce(CheckedAllreduce::Start::kAlreadyPublished, *this, *topology_, {descriptor});
  if (has_stalled) abandon_step(allreduce);
  allreduce.advance();
  recover_and_throw(allreduce.node_.check_result());
}

// Peers may already have used this member's line or message, so its next call continues the same step.
void CollectiveContext::abandon_step(CheckedAllreduce& allreduce) {
  allreduce.node_.abandon(history_.get_failure());
  abandoned_step_ = run_or_abort([&] { return std::make_unique<CheckedAllreduce>(std::move(allreduce)); });
  history_.record_call(history_.get_call(history_.call_count()));
  throw_known_failure();
}

std::unique_ptr<CheckedAllreduce> CollectiveContext::take_abandoned_step() noexcept {
  return std::move(abandoned_step_);
}

ArgumentCheckResult CollectiveContext::run_recovery_step(const AllreduceArgs& args) {
  CheckedAllreduce allreduce(CheckedAllreduce::Start::kNewStep, *this, topology(), args);
  if (!try_wait(allreduce, StallDetector::Wait::kRecovery)) throw_known_failure();
  return allreduce.node_.check_result();
}

void CollectiveContext::recover_and_throw(const ArgumentCheckResult& check_result) {
  if (!history_.is_enabled()) check_result.raise(team_id());
  std::array<std::uint64_t, 2> maxima = {history_.call_count(), collective_count_};
  run_recovery_step(
      {{}, maxima.data(), maxima.data(), sizeof(maxima), find_reduction(DART_OP_MAX, DART_TYPE_ULONG, 1)});

  // The descriptors in `check_result` contain digests, so compare the original ones.
  ArgumentCheckResult mismatch = run_recovery_step({creation_.descriptor});
  if (!mismatch.is_consistent()) {
    invalidate(mismatch);
    throw_known_failure();
  }
  for (std::uint64_t index = 0; index <= maxima[0] && mismatch.is_consistent(); ++index)
    mismatch = run_recovery_step({history_.get_call(index)});

  // If no call differs, a member has failed within this step.
  failure_ = mismatch.is_consistent() ? check_result : mismatch;
  failing_call_count_ = maxima[0] - history_.call_count();
  collective_count_ = maxima[1];
  job().status_publisher().set_team_sequence_number(id_, collective_count_);
  start_epoch();
  failure_.raise(id_);
}

}  // namespace fletch
