#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dart-base/src/allocator/range_set.hpp"
#include "dart-base/src/os/numa.hpp"
#include "dart-base/src/os/system_limits.hpp"

namespace fletch {

/// What the system allows one unit's heaps.
struct MemoryEnvironment {
  MemoryLimit limit;
  NumaPolicy default_policy = {};
  std::vector<int> confining_numa_nodes = {};  ///< Empty unless cpuset.mems or the default policy excludes some.
  bool is_overcommit_strict = false;
  std::size_t max_page_size = get_page_size();
  std::size_t local_unit_count = 1;
  std::string root = {};  ///< A prefix for the paths in /proc and /sys.
};

MemoryEnvironment read_memory_environment(std::size_t local_unit_count);

/// Counts the pages of all heaps of a node against its limits, and decides whether pages may be decommitted.
class MemoryQuota {
  /// Higher NUMA nodes share the last counters.
  static constexpr std::size_t kCountedNumaNodes = 64;
  template <typename T>
  using ByNumaNode = std::array<T, kCountedNumaNodes>;
  using Counter = std::atomic<std::size_t>;

 public:
  /// Shared by the node's units, and initially all zero.
  struct SharedState {
    std::atomic<bool> can_pin_pages;
    std::atomic<bool> has_peer_access;
    alignas(2 * kCacheLine) Counter charged_bytes;
    Counter committing_bytes;
    ByNumaNode<Counter> committing_bytes_by_node;
    ByNumaNode<ByNumaNode<Counter>> confined_bytes;  // By the first and last confining NUMA node.
  };

  MemoryQuota(SharedState& shared, MemoryEnvironment environment);

  [[nodiscard]] const MemoryEnvironment& environment() const { return environment_; }

  /// Adds `bytes` to the node's total. Returns false if that would exceed a limit.
  [[nodiscard]] bool try_reserve(std::size_t bytes);
  void release(std::size_t bytes);
  [[nodiscard]] std::size_t get_charged_bytes() const { return shared_.charged_bytes; }
  /// Throws DART_ERR_NOMEM, naming the limit that `bytes` more exceed.
  [[noreturn]] void fail_over_limit(std::size_t bytes) const;

  /// Commits the new `pages` at once where a first touch could otherwise end the process: under strict overcommit, and
  /// on a named NUMA node. Throws DART_ERR_NOMEM if they do not fit.
  void commit_if_required(std::byte* base, std::span<const OffsetRange> pages, std::optional<int> placement);

  // An MPI registration cache sees only its own process's madvise. If another process decommits a cached page, the
  // network adapter goes on using the old frame. So nothing is decommitted once both of these have been recorded.

  /// Some process of the node can pin pages.
  void record_pinning() { shared_.can_pin_pages = true; }
  /// Memory may reach an MPI window, or another process's MPI calls.
  void record_peer_access() {
    if (!shared_.has_peer_access) shared_.has_peer_access = true;
  }
  [[nodiscard]] bool can_pin_pages() const { return shared_.can_pin_pages; }
  [[nodiscard]] bool may_decommit() const { return !shared_.can_pin_pages || !shared_.has_peer_access; }

 private:
  static std::size_t get_counter_index(int node);

  SharedState& shared_;
  MemoryEnvironment environment_;
  Counter* confined_bytes_ = nullptr;  // Null unless the unit is confined to some NUMA nodes.
  std::size_t confined_limit_ = 0;
};

}  // namespace fletch
