#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "dart-base/src/datatype/batch.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/transport/region_registry.hpp"
#include "dart-mpi/src/transport/static_window.hpp"
#include "dart-mpi/src/transport/typed_count.hpp"

namespace fletch {

enum class Completion { kLocal, kRemote };

/// MPI's one-sided calls on one target, with the work-arounds that this MPI needs. Atomics keep their order.
class Endpoint {
 public:
  struct RdmaOptions {
    /// Set on Open MPI's `osc ucx`, whose MPI_Rget adds an atomic that may need the target's processor (version 4), or
    /// waits for all targets (version 5). A probe then polls a plain get of this window's first byte, which is not
    /// zero.
    const StaticWindow* marker_window = nullptr;
    /// A batch of puts or gets on a static window with at most this many blocks is sent block by block: MPI needs the
    /// target's processor for an indexed type.
    std::size_t max_split_block_count = 0;
  };

  /// What all endpoints share.
  struct Context {
    Job& job;
    const RegionRegistry& region_registry;
    RdmaOptions rdma{};
  };

  explicit Endpoint(const Context& context) : context_(context), job_(context.job) {}

  /// Only after a remote flush.
  void set_target(int unit) { unit_ = unit; }
  /// Sets the window of the following operations; null for the dynamic one. Addresses are the target's on any window.
  void select_window(const StaticWindow* window);

  // These use `local` until the next flush. It is read, or written for a get.

  void transfer(const Batch::Key& key, void* local, std::size_t bytes, std::uint64_t address);
  void transfer(const Batch::Key& key, Batch::Message& message);
  /// Not with has_broken_derived_types.
  void transfer(const Batch::Key& key, void* local, const TypedCount& origin, std::uint64_t address,
                const TypedCount& target_side);

  // These copy their operands.

  void fetch(std::uint64_t address, const void* value, void* result, dart_datatype_t type, dart_operation_t op);
  void compare_and_swap(std::uint64_t address, const void* value, const void* compare, void* result,
                        dart_datatype_t type);

  [[nodiscard]] bool has_deferred_operations() const { return has_deferred_operations_; }
  void send_deferred_operations();

  /// Returns whether the target has answered a probe, a get issued after all other operations, so that `flush` is
  /// unlikely to block.
  bool test_remote_completion();
  /// Starts a get that doubles as the probe where possible, which saves a message.
  void get_as_probe(Batch::Message& message);
  /// Starts the round trip that `flush` would otherwise start, so that it overlaps with those of other targets.
  void prepare_remote_flush();
  void flush(Completion completion);

 private:
  using Operand = std::array<std::byte, sizeof(long double)>;

  /// The target in one window that has been used since the last remote flush.
  struct Channel {
    const StaticWindow* window;
    MPI_Win handle;
    int rank;
    std::uint64_t base;  // The address of displacement 0.
    bool is_locally_pending = false;
    bool needs_remote_flush = false;                  // Also for local completion.
    bool ends_in_put = false;                         // No reply to a later operation shows that the put has arrived.
    std::optional<std::uint64_t> deferred_address{};  // Of an operation that MPI may not have sent.
  };

  template <typename Call>
  void start(const char* name, std::uint64_t address, Call call);
  template <typename Change>
  void read_modify_write(dart_datatype_t type, std::size_t bytes, std::uint64_t address, const TypedCount& target_side,
                         Change change);

  void transfer_packed(const Batch::Key& key, void* local, std::size_t bytes, std::uint64_t address,
                       const TypedCount& target_side);
  void accumulate_without_vectorization(const Batch::Key& key, std::byte* local, std::size_t bytes,
                                        std::uint64_t address);
  void call_mpi(const Batch::Key& key, void* local, const TypedCount& origin, std::uint64_t address,
                const TypedCount& target_side);
  void order_atomics(Batch::Kind next = Batch::Kind::kAccumulate);
  void flush_target();
  void require_target_progress();
  bool test_probe();
  void start_probe();
  void get_byte(std::uint64_t address, std::byte* into);
  MPI_Request read(std::uint64_t address, std::span<std::byte> into);
  MPI_Request read_byte(std::uint64_t address) { return read(address, {operands_.emplace_back().data(), 1}); }
  const void* copy_operand(const void* operand, dart_datatype_t type);
  std::optional<StatusPublisher::Wait> publish_wait();

  const Context& context_;
  Job& job_;
  int unit_ = -1;
  std::vector<Channel> channels_;
  Channel* channel_ = nullptr;  // The selected one.
  std::deque<Operand> operands_;
  MPI_Request probe_ = MPI_REQUEST_NULL;
  bool probe_is_last_ = false;  // Whether nothing was started after it.
  int stale_probe_count_ = 0;
  std::byte* marker_probe_ = nullptr;   // Where a probe without a request stores its result.
  bool needs_target_progress_ = false;  // Whether MPI may have sent an operation as a message.
  bool has_deferred_operations_ = false;
  std::vector<MPI_Request> flush_requests_;
  bool atomics_in_flight_ = false;  // Kept only where MPI reorders them.
};

}  // namespace fletch
