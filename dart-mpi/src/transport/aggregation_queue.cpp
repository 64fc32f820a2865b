#include "dart-mpi/src/transport/aggregation_queue.hpp"

#include <algorithm>

namespace fletch {
namespace {

constexpr std::size_t kMaxOpenBatches = 16;

}  // namespace

void AggregationQueue::add(const Batch::Key& key, const RemoteAddress& remote, void* local, std::size_t bytes) {
  if (bytes > Batch::kMaxOperationBytes) {
    return get_ordered_endpoint(key.kind, remote.get_window()).transfer(key, local, bytes, remote.address());
  }
  auto batch = std::find_if(open_.begin(), open_.end(), [&](const Batch& other) { return other.key() == key; });
  if (batch == open_.end()) {
    send_atomics_before(key.kind);
    if (open_.size() == kMaxOpenBatches) send(open_.begin());
    if (spare_.empty()) spare_.emplace_back(key);
    batch = spare_.begin();
    batch->reset(key);
    batch->window = remote.get_window();
    open_.splice(open_.end(), spare_, batch);
  }
  batch->add(remote.address(), local, bytes);
  if (batch->is_full()) send(batch);
}

/// Atomics keep their order, so at most one batch of them is open and it goes before any later one.
void AggregationQueue::send_atomics_before(Batch::Kind kind) {
  if (kind != Batch::Kind::kAccumulate) return;
  const auto batch =
      std::find_if(open_.begin(), open_.end(), [&](const Batch& other) { return other.key().kind == kind; });
  if (batch != open_.end()) send(batch);
}

Endpoint& AggregationQueue::get_ordered_endpoint(Batch::Kind kind, const StaticWindow* window) {
  send_atomics_before(kind);
  endpoint_.select_window(window);
  return endpoint_;
}

void AggregationQueue::send_buffered() {
  send_batches();
  endpoint_.send_deferred_operations();
}

void AggregationQueue::send_batches() {
  while (!open_.empty()) send(open_.begin());
}

void AggregationQueue::send(Batches::iterator batch) {
  endpoint_.select_window(batch->window);
  sent_.splice(sent_.end(), open_, batch);
  for (Batch::Message& message : batch->coalesce_operations()) endpoint_.transfer(batch->key(), message);
}

bool AggregationQueue::test_remote_completion() {
  if (open_.size() == 1 && open_.front().key().kind == Batch::Kind::kGet) {
    endpoint_.select_window(open_.front().window);
    sent_.splice(sent_.end(), open_);
    endpoint_.get_as_probe(sent_.back().coalesce_operations().front());  // Gets make a single message.
  }
  send_batches();
  return endpoint_.test_remote_completion();
}

void AggregationQueue::complete(Completion completion) {
  send_batches();
  endpoint_.flush(completion);
  for (const Batch& batch : sent_) batch.unpack_results();
  if (spare_.empty() && !sent_.empty() && sent_.front().is_small()) spare_.splice(spare_.end(), sent_, sent_.begin());
  sent_.clear();
}

}  // namespace fletch
