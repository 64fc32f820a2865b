#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include "dart-base/src/shm/shm_allgather.hpp"
#include "dart-base/src/sync/biased_spin_lock.hpp"
#include "dart-mpi/src/memory/heap.hpp"

namespace fletch {

/// Shared-memory double buffers for collective data that does not fit a ControlLine. A team holds a buffer for one
/// collective only, so the buffer count grows with the threads and not with the teams.
class StagingBufferPool {
 public:
  /// The bytes per intra-node step, small enough to stay in the caches.
  static constexpr std::size_t kFragmentBytes = 64 * kKiB;
  /// The minimum size of each half of a buffer.
  static constexpr std::size_t kMinHalfBytes = 256 * kKiB;

  struct StagingBuffer {
    Heap::Allocation memory;
    const ShmAllgather* last_user = nullptr;  // Its members may read the buffer until `last_sequence_number`.
    std::uint64_t last_sequence_number = 0;
    bool in_use = false;
    bool is_upper_half = false;

    /// Returns the half to fill for the next sequence number. The halves alternate: a member that has reached that
    /// sequence number has finished reading the other half.
    std::byte* swap_buffers() {
      is_upper_half = !is_upper_half;
      return memory.data() + (is_upper_half ? memory.size() / 2 : 0);
    }
  };

  struct Releaser {
    StagingBufferPool* pool;
    void operator()(StagingBuffer* buffer) const;
  };
  using BufferHandle = std::unique_ptr<StagingBuffer, Releaser>;

  /// Preallocates one buffer, so that collectives still work after the application has exhausted the heap.
  explicit StagingBufferPool(Heap& heap) : heap_(heap) {
    buffers_.emplace_back().memory = heap_.allocate({2 * kMinHalfBytes, 4 * kKiB});
  }

  /// Returns a buffer whose halves hold at least `half_bytes` each.
  BufferHandle acquire_buffer(const ShmAllgather& user, std::size_t half_bytes);
  /// Call after all members of `user` have finished reading.
  void remove_user(const ShmAllgather& user);

 private:
  Heap& heap_;
  BiasedSpinLock lock_;
  std::list<StagingBuffer> buffers_;
};

}  // namespace fletch
