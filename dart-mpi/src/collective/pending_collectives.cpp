#include "dart-mpi/src/collective/pending_collectives.hpp"

#include <mutex>
#include <utility>
#include "dart-base/src/util/assert.hpp"

namespace fletch {

std::uint64_t PendingCollectives::start(CollectiveContext& context, const AllreduceArgs& args) {
  auto operation = std::make_shared<Operation>(progress_engine_, context, args);
  const std::scoped_lock guard(lock_);
  // All allocations precede the first step, which other members rely on once it has started.
  auto& queue = queues_[&context];
  try {
    operations_by_id_.emplace(++last_id_, operation);
    queue.push_back(operation);
  } catch (...) {
    operations_by_id_.erase(last_id_);
    if (queue.empty()) queues_.erase(&context);
    throw;
  }
  if (queue.size() == 1 && advance_operation(*operation)) {
    queues_.erase(&context);
  } else {
    ++running_count_;
  }
  return last_id_;
}

bool PendingCollectives::advance_operation(Operation& operation) {
  try {
    if (operation.allreduce && !operation.allreduce->advance()) return false;
  } catch (...) {
    operation.error = std::current_exception();
  }
  operation.allreduce.reset();
  operation.progress_requirement.reset();
  operation.done = true;
  return true;
}

void PendingCollectives::advance() {
  if (running_count_.load(std::memory_order_relaxed) == 0) return;
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard) return;
  for (auto entry = queues_.begin(); entry != queues_.end();) {
    auto& queue = entry->second;
    for (; !queue.empty() && advance_operation(*queue.front()); --running_count_) queue.pop_front();
    FLETCH_ASSERT(running_count_ >= 0);
    entry = queue.empty() ? queues_.erase(entry) : std::next(entry);
  }
}

bool PendingCollectives::test(std::uint64_t id) {
  advance();
  const std::scoped_lock guard(lock_);
  const auto entry = operations_by_id_.find(id);
  return entry == operations_by_id_.end() || entry->second->done;
}

std::shared_ptr<PendingCollectives::Operation> PendingCollectives::extract_operation(std::uint64_t id) {
  const std::scoped_lock guard(lock_);
  const auto entry = operations_by_id_.extract(id);
  return entry ? entry.mapped() : nullptr;
}

void PendingCollectives::wait(std::uint64_t id) {
  const auto operation = extract_operation(id);
  if (!operation) return;
  const auto done = [&] {
    advance();
    return operation->done.load();
  };
  progress_engine_.wait_until(done, [&] { return operation->reason; });
  if (operation->error) std::rethrow_exception(operation->error);
}

void PendingCollectives::abandon(std::uint64_t id) { extract_operation(id); }

void PendingCollectives::drain(const CollectiveContext& context) {
  const auto done = [&] {
    advance();
    const std::scoped_lock guard(lock_);
    return !queues_.contains(&context);
  };
  progress_engine_.wait_until(done, [&] { return context.make_wait_reason(); });
}

void PendingCollectives::drain_all() {
  const auto done = [&] {
    advance();
    return running_count_ == 0;
  };
  progress_engine_.wait_until(done, [] { return WaitReason{WaitKind::kCollective}; });
}

}  // namespace fletch
