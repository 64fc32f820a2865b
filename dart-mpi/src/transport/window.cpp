#include "dart-mpi/src/transport/window.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <utility>

#include "dart-base/src/datatype/datatype.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

namespace fletch {
namespace {

/// An MPI that copies a transfer gets fresh pages for each large one. In these chunks, 1 MiB over TCP is 4 times
/// faster.
constexpr std::size_t kChunkBytes = 128 * kKiB;

/// Smaller strided transfers are batched, and get no MPI vector type.
constexpr std::size_t kMinVectorBytes = 4 * kKiB;
/// A cached MPI type is faster than a batch above Batch::kMaxOperationBytes, or from this many blocks on.
constexpr std::size_t kMinBlockCount = 32;
constexpr std::size_t kPatternChunkBytes = 256 * kKiB;
/// MPI may copy a whole pattern at once, so those above this go piece by piece.
constexpr std::size_t kMaxPatternBytes = 16 * kMiB;

/// A target, or a process, that holds more than this completes its operations before it starts another.
constexpr std::size_t kMaxTargetBytes = 2 * kMiB;
constexpr std::size_t kMaxProcessBytes = 32 * kMiB;

}  // namespace

Window::Window(Job& job, const RegionRegistry& region_registry)
    : context_{job, region_registry}, dynamic_window_(job.mpi_resources().window.get()), targets_(context_) {
  if (dynamic_window_ != MPI_WIN_NULL) {
    check_mpi(MPI_Win_lock_all(MPI_MODE_NOCHECK, dynamic_window_), "MPI_Win_lock_all");
  }
}

Window::~Window() {
  if (dynamic_window_ != MPI_WIN_NULL) MPI_Win_unlock_all(dynamic_window_);
}

void Window::reserve_buffer_bytes(Target& target, std::size_t bytes) {
  target.buffered_bytes += bytes;
  target.reserved_bytes = std::max(target.reserved_bytes, kInitialReservation);
  if (target.buffered_bytes <= target.reserved_bytes) return;
  const std::size_t grown = target.buffered_bytes + target.buffered_bytes / 2;
  reserved_bytes_ += grown - std::exchange(target.reserved_bytes, grown);
}

template <typename Operation>
void Window::start(int unit, std::size_t buffered_bytes, Operation operation) {
  if (reserved_bytes_.load(std::memory_order_relaxed) + targets_.get_open_count() * kInitialReservation >
      kMaxProcessBytes) {
    complete_targets(Completion::kRemote, true);
  }
  Slot& slot = targets_.get_slot(unit);
  std::unique_lock guard(slot.lock);
  if (const Target* open = slot.target.load(std::memory_order_relaxed);
      open != nullptr && open->buffered_bytes > kMaxTargetBytes) {
    guard.unlock();
    wait_for_slot(slot, kAllOperations, Completion::kRemote);
    guard.lock();
  }
  Target& target = targets_.open_target(slot);
  target.locally_pending = true;
  reserve_buffer_bytes(target, buffered_bytes);
  operation(target.queue);
  if (!target.queue.has_buffered() || slot.has_buffered.load(std::memory_order_relaxed)) return;
  slot.has_buffered.store(true, std::memory_order_relaxed);
  targets_.enqueue_slot(slot);
}

void Window::transfer_in_chunks(Batch::Key key, RemoteAddress remote, std::byte* local, std::size_t bytes) {
  while (bytes != 0) {
    const std::size_t chunk_bytes =
        std::min({bytes, round_up(remote.get_remaining_bytes(), kBasicSizes[key.type]), kChunkBytes});
    key.region = remote.region();
    start(remote.unit, estimate_buffered_bytes(chunk_bytes),
          [&](AggregationQueue& queue) { queue.add(key, remote, local, chunk_bytes); });
    remote = remote + chunk_bytes;
    local += chunk_bytes;
    bytes -= chunk_bytes;
  }
}

void Window::transfer_blocks(const Batch::Key& key, RemoteAddress remote, const void* local,
                             const UniformBlocks& blocks) {
  std::atomic_thread_fence(std::memory_order_release);
  const bool reads = key.kind == Batch::Kind::kGet;
  const std::size_t remote_step = reads ? blocks.source_stride : blocks.target_stride;
  const std::size_t local_step = reads ? blocks.target_stride : blocks.source_stride;
  const bool can_use_vector_type =
      !get_mpi_workarounds().has_broken_derived_types && blocks.source_stride >= blocks.size;
  UniformBlocks chunk = blocks;
  for (std::size_t first = 0; first < blocks.count; first += chunk.count) {
    chunk.count = std::clamp<std::size_t>(kChunkBytes / blocks.size, 1, blocks.count - first);
    const RemoteAddress target_side = remote + first * remote_step;
    std::byte* origin =
        static_cast<std::byte*>(const_cast<void*>(local)) + first * local_step;  // Written only by a get.
    if (can_use_vector_type && chunk.count > 1 && chunk.count * chunk.size >= kMinVectorBytes &&
        (chunk.count - 1) * remote_step + chunk.size <= target_side.get_remaining_bytes()) {
      transfer_typed(key, origin, TypedCount::make_strided(chunk.count, chunk.size, local_step, key.type), target_side,
                     TypedCount::make_strided(chunk.count, chunk.size, remote_step, key.type));
      continue;
    }
    for (std::size_t block = 0; block < chunk.count; ++block) {
      transfer(key.kind, key.type, key.op, target_side + block * remote_step, origin + block * local_step, chunk.size);
    }
  }
}

bool Window::transfer_patterns(Batch::Kind kind, RemoteAddress remote, std::byte* local, const Layout& layout) {
  const bool reads = kind == Batch::Kind::kGet;
  const auto& origin_type = reads ? layout.target() : layout.source();
  const auto& target_type = reads ? layout.source() : layout.target();
  const std::size_t blocks =
      std::max(origin_type->count_blocks(layout.bytes()), target_type->count_blocks(layout.bytes()));
  if (blocks < (layout.bytes() > Batch::kMaxOperationBytes ? 2 : kMinBlockCount)) return false;
  if (get_mpi_workarounds().has_broken_derived_types || origin_type->overlaps || target_type->overlaps) return false;
  if (target_type->get_extent(layout.bytes()) > remote.get_remaining_bytes()) return false;
  // The transfer is a multiple of both patterns, so this does not overflow.
  const std::size_t granularity_bytes = std::lcm(std::max<std::size_t>(origin_type->pattern_bytes, 1),
                                                 std::max<std::size_t>(target_type->pattern_bytes, 1));
  if (granularity_bytes > kMaxPatternBytes) return false;

  std::atomic_thread_fence(std::memory_order_release);
  const std::size_t chunk = std::max<std::size_t>(kPatternChunkBytes / granularity_bytes, 1) * granularity_bytes;
  for (std::size_t done = 0; done < layout.bytes(); done += chunk) {
    const std::size_t bytes = std::min(chunk, layout.bytes() - done);
    transfer_typed({kind}, local + origin_type->get_offset_after(done),
                   derived_types_.get_typed_count(origin_type, bytes), remote + target_type->get_offset_after(done),
                   derived_types_.get_typed_count(target_type, bytes));
  }
  return true;
}

void Window::transfer_typed(const Batch::Key& key, void* local, const TypedCount& origin, RemoteAddress remote,
                            const TypedCount& target_side) {
  start(remote.unit, kBytesInsideMpi, [&](AggregationQueue& queue) {
    queue.get_ordered_endpoint(key.kind, remote.get_window())
        .transfer(key, local, origin, remote.address(), target_side);
  });
}

void Window::fetch(RemoteAddress target, const void* value, void* result, dart_datatype_t type, dart_operation_t op) {
  start(target.unit, kBytesInsideMpi, [&](AggregationQueue& queue) {
    queue.get_ordered_endpoint(Batch::Kind::kAccumulate, target.get_window())
        .fetch(target.address(), value, result, type, op);
  });
}

void Window::compare_and_swap(RemoteAddress target, const void* value, const void* compare, void* result,
                              dart_datatype_t type) {
  start(target.unit, kBytesInsideMpi, [&](AggregationQueue& queue) {
    queue.get_ordered_endpoint(Batch::Kind::kAccumulate, target.get_window())
        .compare_and_swap(target.address(), value, compare, result, type);
  });
}

}  // namespace fletch
