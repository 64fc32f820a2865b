#pragma once

#include <cstddef>
#include <cstdint>
#include <list>

#include "dart-base/src/datatype/batch.hpp"
#include "dart-mpi/src/transport/endpoint.hpp"
#include "dart-mpi/src/transport/remote_address.hpp"

namespace fletch {

/// Collects the small operations on one target into batches, and keeps those until they are complete.
class AggregationQueue {
 public:
  explicit AggregationQueue(const Endpoint::Context& context) : endpoint_(context) {}

  /// Reuses the queue for another target. Its operations must be remotely complete.
  void set_target(int unit) { endpoint_.set_target(unit); }

  /// Starts or buffers a put, get or accumulate that stays within one region. `local` is read, or written for a get.
  void add(const Batch::Key& key, const RemoteAddress& remote, void* local, std::size_t bytes);
  /// The fast path of `add`. Returns false unless the last open batch matches `key` and is not full.
  [[gnu::always_inline]] bool try_append_to_batch(const Batch::Key& key, std::uint64_t address, void* local,
                                                  std::size_t bytes) {
    if (open_.empty() || bytes > Batch::kMaxOperationBytes) return false;
    Batch& batch = open_.back();
    if (!(batch.key() == key) || batch.is_full()) return false;
    batch.add(address, local, bytes);
    return true;
  }
  /// For an unbuffered operation. First sends the batches that it must not overtake.
  Endpoint& get_ordered_endpoint(Batch::Kind kind, const StaticWindow* window);

  [[nodiscard]] bool has_buffered() const { return !open_.empty() || endpoint_.has_deferred_operations(); }
  void send_buffered();

  /// See Endpoint::test_remote_completion.
  bool test_remote_completion();
  /// See Endpoint::prepare_remote_flush.
  void prepare_remote_flush() { endpoint_.prepare_remote_flush(); }
  void complete(Completion completion);

 private:
  struct WindowBatch : Batch {
    using Batch::Batch;
    const StaticWindow* window = nullptr;
  };
  using Batches = std::list<WindowBatch>;

  void send(Batches::iterator batch);
  void send_batches();
  void send_atomics_before(Batch::Kind kind);

  Endpoint endpoint_;
  Batches open_;
  Batches sent_;
  Batches spare_;  // At most one, so that a lone operation allocates nothing.
};

}  // namespace fletch
