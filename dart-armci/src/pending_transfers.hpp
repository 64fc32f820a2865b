#pragma once

#include <dash/dart/if/dart.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace fletch::armci {

enum class TransferKind { kGet, kPut, kAccumulate };

/// A byte range in one process's block.
struct Region {
  dart_gptr_t start;
  size_t bytes;
};

/// Tracks the caller's incomplete transfers. ARMCI completes by process and orders overlapping accesses;
/// DART completes by segment and guarantees no order.
class PendingTransfers {
 public:
  /// Completes the earlier transfers that conflict with an access of `kind` to `region`.
  void complete_conflicts(int proc, const Region& region, TransferKind kind) {
    if (!is_idle()) complete_conflicts_slow_path(proc, region, kind);
  }

  /// Records a write or an incomplete get. `holds_buffer` is true if the local buffer stays in use until a local
  /// flush.
  void add(int proc, const Region& region, TransferKind kind, bool holds_buffer);
  void add(int proc, dart_handle_t request);

  /// As `proc`, selects every process.
  static constexpr int kAllProcs = -1;

  /// Local completion.
  void wait(int proc);
  bool test(int proc);
  /// Local and remote completion.
  void fence(int proc) {
    if (!is_idle()) fence_slow_path(proc);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

 private:
  /// The smallest offset range [`begin`, `end`) that contains a set of regions.
  struct BoundingRange {
    size_t begin = SIZE_MAX;
    size_t end = 0;

    void extend(const Region& region);
    [[nodiscard]] bool overlaps(const Region& region) const;
  };

  /// The transfers to one segment of one process.
  struct Batch {
    dart_gptr_t segment;
    BoundingRange written = {};
    BoundingRange read = {};
    bool has_put = false;
    bool holds_buffers = false;
  };

  struct Target {
    std::vector<Batch> batches;
    std::vector<dart_handle_t> requests;

    Batch* find(dart_gptr_t segment);
    void release_buffers();
    void wait_for_requests();
    void clear_read_ranges();
    void complete();
  };

  [[nodiscard]] bool is_idle() const { return idle_.load(std::memory_order_acquire); }
  void complete_conflicts_slow_path(int proc, const Region& region, TransferKind kind);
  void fence_slow_path(int proc);
  Target& get_or_create_target(int proc);
  template <typename Visit>
  void for_each_target(int proc, Visit visit);

  std::mutex mutex_;
  std::map<int, Target> targets_;
  std::atomic<bool> idle_ = true;
};

}  // namespace fletch::armci
