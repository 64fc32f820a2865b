#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/memory/heap_windows.hpp"
#include "dart-mpi/src/transport/remote_address.hpp"
#include "dart-mpi/src/transport/static_window.hpp"

namespace fletch {

/// A range of each member's team heap under a static window of one team. It holds only that team's segments, and its
/// destruction is collective.
struct WindowArena {
  WindowArena(Heap& heap, const Heap::Request& request) : memory(heap, request) {}

  Heap::Arena memory;
  std::optional<StaticWindow> window;
  HeapRoute route;
  std::optional<HeapWindows::RouteEntry> route_entry;
  std::size_t used_bytes = 0;

  // Equal on all members.
  std::size_t segment_count = 0;
  std::size_t max_size = 0;
};

using WindowArenas = std::vector<std::unique_ptr<WindowArena>>;

}  // namespace fletch
