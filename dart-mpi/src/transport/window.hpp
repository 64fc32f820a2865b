#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "dart-base/src/datatype/layout.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/transport/aggregation_queue.hpp"
#include "dart-mpi/src/transport/region_registry.hpp"
#include "dart-mpi/src/transport/remote_address.hpp"
#include "dart-mpi/src/transport/target_table.hpp"

namespace fletch {

/// The origin's side of all windows: one-sided operations through MPI, from any thread, in bounded memory.
/// Small operands are copied; the buffers of large operations are in use until local completion.
class Window {
 public:
  /// Identifies all operations on `unit` that started before its creation.
  struct CompletionToken {
    int unit;
    std::uint64_t serial;
  };

  Window(Job& job, const RegionRegistry& region_registry);
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  /// Call before the first operation.
  void enable_rdma(const Endpoint::RdmaOptions& options) { context_.rdma = options; }

  [[gnu::always_inline]] void put(const RemoteAddress& target, const void* source, std::size_t bytes) {
    std::atomic_thread_fence(std::memory_order_release);  // Whoever sees this put must also see earlier stores.
    transfer(Batch::Kind::kPut, DART_TYPE_BYTE, DART_OP_REPLACE, target, source, bytes);
  }
  [[gnu::always_inline]] void get(const RemoteAddress& source, void* target, std::size_t bytes) {
    transfer(Batch::Kind::kGet, DART_TYPE_BYTE, DART_OP_REPLACE, source, target, bytes);
  }
  [[gnu::always_inline]] void accumulate(const RemoteAddress& target, const void* values, std::size_t bytes,
                                         dart_datatype_t type, dart_operation_t op) {
    transfer(Batch::Kind::kAccumulate, type, op, target, values, bytes);
  }
  /// Many blocks travel as MPI vectors, from and to the caller's own buffer. Those written do not overlap.
  void transfer_blocks(const Batch::Key& key, RemoteAddress remote, const void* local, const UniformBlocks& blocks);
  /// Starts a put or get with MPI derived types. Returns false, and starts nothing, if the layout is unsuitable.
  bool transfer_patterns(Batch::Kind kind, RemoteAddress remote, std::byte* local, const Layout& layout);
  void fetch(RemoteAddress target, const void* value, void* result, dart_datatype_t type, dart_operation_t op);
  void compare_and_swap(RemoteAddress target, const void* value, const void* compare, void* result,
                        dart_datatype_t type);

  [[nodiscard]] bool is_idle() const { return targets_.get_open_count() == 0; }
  /// Hands buffered operations to MPI without waiting for anything.
  void send_buffered();
  void flush(int unit, Completion completion) { wait({unit, kAllOperations}, completion); }
  void flush_all(Completion completion);

  CompletionToken make_completion_token(int unit);
  void wait(CompletionToken token, Completion completion);
  bool test(CompletionToken token, Completion completion);

 private:
  using Slot = TargetTable::Slot;
  using Target = TargetTable::Target;

  static constexpr std::uint64_t kAllOperations = UINT64_MAX;
  static constexpr std::size_t kBytesInsideMpi = 2 * kKiB;
  static constexpr std::size_t kInitialReservation = kBytesInsideMpi;

  /// About how much memory an operation takes until it is complete.
  static std::size_t estimate_buffered_bytes(std::size_t bytes) {
    return bytes <= Batch::kMaxOperationBytes ? 2 * bytes + 48 : kBytesInsideMpi;
  }
  static bool is_complete(const Slot& slot, std::uint64_t serial, Completion completion);

  void reserve_buffer_bytes(Target& target, std::size_t bytes);
  template <typename Operation>
  void start(int unit, std::size_t buffered_bytes, Operation operation);
  void transfer_in_chunks(Batch::Key key, RemoteAddress remote, std::byte* local, std::size_t bytes);
  void transfer_typed(const Batch::Key& key, void* local, const TypedCount& origin, RemoteAddress remote,
                      const TypedCount& target_side);

  /// Fast path: a small operation with the same key as the previous one is only appended to its batch.
  [[gnu::always_inline]] void transfer(Batch::Kind kind, dart_datatype_t type, dart_operation_t op,
                                       const RemoteAddress& remote, const void* local, std::size_t bytes) {
    auto* data = static_cast<std::byte*>(const_cast<void*>(local));  // Written only by a get.
    if (bytes - 1 < remote.get_remaining_bytes()) {
      Slot& slot = targets_.get_slot(remote.unit);
      const std::scoped_lock guard(slot.lock);
      Target* target = slot.target.load(std::memory_order_relaxed);
      if (target != nullptr && target->buffered_bytes < target->reserved_bytes &&
          target->queue.try_append_to_batch({kind, type, op, remote.region()}, remote.address(), data, bytes)) {
        target->buffered_bytes += estimate_buffered_bytes(bytes);
        return;
      }
    }
    transfer_in_chunks({kind, type, op}, remote, data, bytes);
  }

  void complete_targets(Completion completion, bool skips_locked);
  void wait_for_slot(Slot& slot, std::uint64_t serial, Completion completion, bool is_polling = false);

  // The caller of these holds `slot.lock`.

  static void send_slot(Slot& slot);
  bool try_complete(Slot& slot, std::uint64_t serial, Completion completion);
  void complete(Slot& slot, Completion completion);

  Endpoint::Context context_;
  MPI_Win dynamic_window_;
  DerivedTypeCache derived_types_;
  TargetTable targets_;
  std::atomic<std::size_t> reserved_bytes_{0};  // By all targets, beyond kInitialReservation each.
  std::atomic<int> polling_flush_count_{0};
};

}  // namespace fletch
