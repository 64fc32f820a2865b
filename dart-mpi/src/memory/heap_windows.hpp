#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/memory/heap_attachment.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"
#include "dart-mpi/src/transport/static_window.hpp"
#include "dart-mpi/src/transport/window.hpp"

namespace fletch {

/// Makes a unit's heaps accessible to other nodes. On an RDMA network, the start of each heap is under a static window
/// of the whole job, and teams add WindowArenas. Everything else is attached to the dynamic window.
class HeapWindows {
 public:
  /// Each window takes one of MPICH's 2,048 context ids, which the application shares.
  static constexpr std::size_t kMaxTeamWindows = 256;

  /// Lists a team's route for `find_team_route` during its lifetime.
  class RouteEntry {
   public:
    RouteEntry(HeapWindows& owner, const HeapRoute& route);
    RouteEntry(const RouteEntry&) = delete;
    RouteEntry& operator=(const RouteEntry&) = delete;
    ~RouteEntry();

   private:
    HeapWindows& owner_;
    std::list<const HeapRoute*>::iterator position_;
  };

  /// Collective. Both heaps are empty.
  HeapWindows(Job& job, const NodeMemory& memory, RegionRegistry& region_registry, Window& window, Heap& local_heap,
              Heap& team_heap);

  /// Equal on all units.
  [[nodiscard]] bool has_static_windows() const { return team_route_.window != nullptr; }
  /// For the log and `fletch check`: the windows in use, and why.
  [[nodiscard]] const std::string& get_description() const { return description_; }

  [[nodiscard]] const HeapRoute& get_local_route() const { return local_route_; }
  [[nodiscard]] const HeapRoute& get_team_route() const { return team_route_; }
  /// The route of this unit's team window that covers `offset` in the team heap of `unit`, or null.
  const HeapRoute* find_team_route(int unit, std::uint64_t offset);

  // These return blocks of the team heap that are accessible through `get_team_route()`.

  /// Empty unless there is a start-up window that has room, and `request` is small for it.
  std::optional<Heap::Allocation> try_allocate_in_window(const Heap::Request& request);
  Heap::Allocation allocate_exposed(const Heap::Request& request);
  void expose_team_block(OffsetRange block);

  /// Why this unit cannot create another window. A team takes the maximum over its members.
  enum class Obstacle : std::uint8_t { kNone, kWindowCount, kLockedMemoryLimit, kNodeMemory, kMpiError };
  Obstacle find_obstacle(std::size_t bytes);
  /// Prints a warning, once for each process.
  void report_obstacle(Obstacle obstacle, std::string_view subject);

 private:
  void open_static_windows(const NodeMemory& memory, Window& window, std::size_t local_bytes);
  Obstacle reserve_memory(const NodeMemory& memory, std::size_t local_bytes);
  Obstacle open_window(std::optional<StaticWindow>& window, Heap& heap, std::size_t heap_start, std::size_t bytes);
  Obstacle agree_on_obstacle(Obstacle obstacle);

  Job& job_;
  Heap& local_heap_;
  Heap& team_heap_;
  std::string description_;
  std::optional<Heap::Arena> arena_;
  std::optional<Heap::Allocation> marker_;  // See Endpoint::RdmaOptions.
  std::optional<StaticWindow> local_window_;
  std::optional<StaticWindow> team_window_;
  HeapRoute local_route_;
  HeapRoute team_route_;
  HeapAttachment local_attachment_;
  HeapAttachment team_attachment_;
  std::mutex mutex_;
  std::list<const HeapRoute*> team_routes_;
  std::size_t max_released_bytes_ = 0;  // The largest team window that has been freed.
  std::atomic<bool> has_reported_obstacle_{false};
};

}  // namespace fletch
