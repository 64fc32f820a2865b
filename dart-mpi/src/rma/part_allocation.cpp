#include "dart-mpi/src/rma/part_allocation.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <memory>
#include <ranges>
#include <utility>
#include <vector>

#include "dart-base/src/allocator/arena_size.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/collective/communicator_cache.hpp"
#include "dart-mpi/src/collective/exchange.hpp"
#include "dart-mpi/src/progress/run_or_abort.hpp"

namespace fletch {
namespace {

/// Attempts to allocate at the same offset on all members, before falling back to a table of offsets.
constexpr int kMaxSymmetricOffsetAttempts = 4;

/// DART_TEAM_ALL keeps empty arenas up to this size in all. Above it, filling an arena costs more than its window.
constexpr std::size_t kMaxRetainedArenaBytes = 34 * kMiB;

// A block's source is the start-up window, 1 + the index of one of the team's arenas, or one of these.
constexpr std::uint64_t kStartupWindow = 0;
constexpr std::uint64_t kNoRoom = 0xFFFE;
constexpr std::uint64_t kExposedHeap = 0xFFFF;
/// A source and an offset share one word, so that the allreduce fits a control line.
constexpr int kOffsetBits = 48;

/// Added to a size by a member whose block would stay charged to its node if it moved to another offset.
constexpr std::uint64_t kImmovableFlag = std::uint64_t{1} << 62;
constexpr std::size_t kMaxMovableBytes = kMiB;

struct Bounds {
  std::uint64_t min;
  std::uint64_t max;

  [[nodiscard]] bool is_uniform() const { return min == max; }
};

/// One collective allocation.
class PartAllocator {
 public:
  PartAllocator(AddressSpace& space, Team& team, Collective call, const Heap::Request& request)
      : space_(space), team_(team), arenas_(team.segments.window_arenas), call_(call), request_(request) {}

  /// Parts of equal size get the same offset if possible, so that the table needs only one entry.
  void allocate(std::size_t part_size, Segment& segment) {
    const bool needs_window = space_.heap_windows.has_static_windows() && !team_.context().topology().is_single_node;
    std::uint64_t min_source = needs_window ? kStartupWindow : kExposedHeap;
    Heap::Allocation& block = segment.allocation;
    std::uint64_t source = kNoRoom;
    for (int attempt = 1;;) {
      if (source != min_source || (request_.min_offset != 0 && block.offset() != request_.min_offset)) {
        source = team_.context().run_or_propagate_error(call_, [&] { return allocate_block(min_source, block); });
      }
      const bool is_immovable = source == kExposedHeap && part_size > kMaxMovableBytes && space_.memory.can_pin_pages();
      const auto [position, size] =
          reduce_bounds(source << kOffsetBits | block.offset(), part_size | (is_immovable ? kImmovableFlag : 0));
      min_source = position.max >> kOffsetBits;
      request_.min_offset = 0;
      if (min_source == kNoRoom) {
        block = {};
        source = kNoRoom;
        min_source = add_arena() ? arenas_.size() : kExposedHeap;
      } else if (position.min >> kOffsetBits == min_source) {
        const bool is_symmetric = position.is_uniform() && size.is_uniform();
        request_.min_offset = position.max - (min_source << kOffsetBits);
        WindowArena* arena = source - 1 < arenas_.size() ? arenas_[source - 1].get() : nullptr;
        if (!is_symmetric && (arena == nullptr || arena->window->is_symmetric()) &&
            should_retry(attempt++, size, request_)) {
          continue;
        }
        segment.parts = gather_extents({block.offset(), part_size}, is_symmetric);
        segment.route = arena != nullptr ? &arena->route : &space_.heap_windows.get_team_route();
        segment.arena = arena;
        return;
      }
    }
  }

 private:
  std::pair<Bounds, Bounds> reduce_bounds(std::uint64_t first, std::uint64_t second) {
    static const ReductionOp max_reduction = find_reduction(DART_OP_MAX, DART_TYPE_ULONG, 1);
    // The maximum of a complement is the complement of the minimum.
    std::array<std::uint64_t, 4> words = {~first, first, ~second, second};
    team_.context().run_allreduce(
        {CollectiveDescriptor(call_), words.data(), words.data(), sizeof(words), max_reduction});
    return {{~words[0], words[1]}, {~words[2], words[3]}};
  }

  /// Whether the members should allocate `request` again, at its `min_offset`. Equal on all members.
  [[nodiscard]] bool should_retry(int attempt, Bounds size, const Heap::Request& request) const {
    return attempt < kMaxSymmetricOffsetAttempts && size.is_uniform() && size.max < kImmovableFlag &&
           request.min_offset + size.max <= space_.memory.heap_capacity() / 2;
  }

  ExtentTable gather_extents(Extent own_extent, bool is_symmetric) {
    if (is_symmetric) return ExtentTable(own_extent);
    CollectiveContext& context = team_.context();
    std::vector<Extent> extents;
    context.run_or_propagate_error(call_, [&] { extents.resize(team_.size()); });
    allgather_records(context, call_, &own_extent, extents.data(), sizeof(Extent));
    return run_or_abort([&] { return ExtentTable(extents); });
  }

  /// Allocates from the first source, starting at `source`, that has room, and returns that source.
  std::uint64_t allocate_block(std::uint64_t source, Heap::Allocation& block) {
    block = {};
    if (source == kExposedHeap) {
      block = space_.heap_windows.allocate_exposed(request_);
      return source;
    }
    for (Heap::Request request = request_; source <= arenas_.size();) {
      std::optional<Heap::Allocation> found;
      if (source == kStartupWindow) {
        found = space_.heap_windows.try_allocate_in_window(request);
      } else if (Heap::Arena& arena = arenas_[source - 1]->memory; arena.placement() == request.placement) {
        found = arena.try_allocate(request);
      }
      if (found) {
        block = std::move(*found);
        return source;
      }
      if (std::exchange(request.min_offset, 0) == 0) ++source;
    }
    return kNoRoom;
  }

  [[nodiscard]] std::size_t choose_arena_size() const {
    std::size_t used_bytes = 0;
    std::size_t free_bytes = 0;
    for (const auto& arena : arenas_) {
      used_bytes += arena->used_bytes;
      free_bytes += arena->memory.size() - arena->used_bytes;
    }
    return compute_arena_size(request_.size, request_.alignment, used_bytes, free_bytes);
  }

  /// Adds an arena with room for the request on every member. Returns false if some member cannot create its window.
  bool add_arena() {
    CollectiveContext& context = team_.context();
    std::erase_if(arenas_, [](const auto& arena) { return arena->segment_count == 0; });
    Heap::Request request{choose_arena_size(), request_.alignment, request_.placement};
    const auto own_obstacle = context.run_or_propagate_error(call_, [&] {
      arenas_.reserve(arenas_.size() + 1);
      return space_.heap_windows.find_obstacle(request.size);
    });
    if (!agree_on_no_obstacle(own_obstacle)) return false;

    std::unique_ptr<WindowArena> arena;
    ExtentTable extents;
    for (int attempt = 1;; ++attempt) {
      context.run_or_propagate_error(call_, [&] {
        if (arena && arena->memory.offset() == request.min_offset) return;
        arena.reset();
        arena = std::make_unique<WindowArena>(space_.team_heap, request);
      });
      const auto [offset, size] =
          reduce_bounds(arena->memory.offset(), arena->memory.size() | (request.placement ? kImmovableFlag : 0));
      request.min_offset = offset.max;
      if (!offset.is_uniform() && should_retry(attempt, size, request)) continue;
      arena->max_size = size.max;  // With the flag, it is too large to retain.
      extents =
          gather_extents({arena->memory.offset(), arena->memory.size()}, offset.is_uniform() && size.is_uniform());
      break;
    }
    if (!open_window(*arena, std::move(extents))) return false;
    arenas_.push_back(std::move(arena));
    return true;
  }

  bool open_window(WindowArena& arena, ExtentTable extents) {
    CollectiveContext& context = team_.context();
    const std::shared_ptr<MPI_Comm> comm = get_cached_comm(context, CollectiveDescriptor(call_));
    context.run_or_propagate_error(call_, [&] {
      space_.team_heap.commit_for_pinning(arena.memory.offset(), arena.memory.size());
      arena.window.emplace(StaticWindow::Layout{team_.order(), space_.memory.team_heap_start(), std::move(extents)});
      arena.route = {&*arena.window, UINT64_MAX / 2};
      arena.route_entry.emplace(space_.heap_windows, arena.route);
    });
    context.barrier(CollectiveDescriptor(call_));  // MPI_Win_create would wait forever for a member that has failed.
    const bool is_open = arena.window->open(*comm, {arena.memory.data(), arena.memory.size()}).has_value();
    if (agree_on_no_obstacle(is_open ? HeapWindows::Obstacle::kNone : HeapWindows::Obstacle::kMpiError)) return true;
    arena.window->abandon();
    return false;
  }

  bool agree_on_no_obstacle(HeapWindows::Obstacle own_obstacle) {
    const auto obstacle =
        static_cast<HeapWindows::Obstacle>(reduce_bounds(std::to_underlying(own_obstacle), 0).first.max);
    if (obstacle == HeapWindows::Obstacle::kNone) return true;
    if (team_.my_rank() == 0) {
      space_.heap_windows.report_obstacle(
          obstacle, std::format("an allocation of {} bytes on team {}", request_.size, team_.id()));
    }
    return false;
  }

  AddressSpace& space_;
  Team& team_;
  WindowArenas& arenas_;
  Collective call_;
  Heap::Request request_;
};

/// Only DART_TEAM_ALL keeps empty arenas: destroying another team that has no allocation must not communicate.
void trim_empty_arenas(Team& team) {
  WindowArenas& arenas = team.segments.window_arenas;
  std::size_t budget = team.id() == DART_TEAM_ALL ? kMaxRetainedArenaBytes : 0;
  for (std::unique_ptr<WindowArena>& arena : arenas | std::views::reverse) {
    if (arena->segment_count != 0) continue;
    if (arena->max_size <= budget) {
      budget -= arena->max_size;
    } else {
      arena.reset();
    }
  }
  std::erase(arenas, nullptr);
}

}  // namespace

void allocate_parts(AddressSpace& space, Team& team, Collective call, const Heap::Request& request,
                    std::size_t part_size, Segment& segment) {
  try {
    PartAllocator(space, team, call, request).allocate(part_size, segment);
  } catch (...) {
    segment.allocation = {};
    trim_empty_arenas(team);  // All members have failed, perhaps after they added an arena.
    throw;
  }
  if (segment.arena == nullptr) return;
  ++segment.arena->segment_count;
  segment.arena->used_bytes += segment.allocation.size();
}

void release_parts(Team& team, std::int16_t id) {
  std::unique_ptr<Segment> segment = team.segments.remove(id);
  WindowArena* arena = segment->arena;
  if (arena == nullptr) return;
  arena->used_bytes -= segment->allocation.size();
  segment.reset();
  if (--arena->segment_count == 0) trim_empty_arenas(team);
}

}  // namespace fletch
