#include "dart-mpi/src/memory/heap_windows.hpp"

#include <algorithm>
#include <format>

#include "dart-base/src/os/pinned_memory.hpp"
#include "dart-base/src/os/system_limits.hpp"
#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/mpi/open_mpi.hpp"

namespace fletch {
namespace {

using Obstacle = HeapWindows::Obstacle;

/// What `ulimit -l` must leave to MPI, which pins further buffers as it connects to units.
constexpr std::size_t kMpiPinnedBytes = 16 * kMiB;
/// The last quarter of the start-up arena is reserved for blocks up to this size.
constexpr std::size_t kMaxSmallBlockBytes = 68 * kKiB;
/// Where a progress thread serves them, larger batches are cheaper as one message than as an RDMA operation each.
constexpr std::size_t kMaxSplitBlocksWithProgressThread = 64;

std::string describe_obstacle(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kWindowCount:
      return std::format("a unit already has {} windows of teams", HeapWindows::kMaxTeamWindows);
    case Obstacle::kLockedMemoryLimit:
      return std::format("`ulimit -l` is too low on some unit ({} KiB on this one); raise it to unlimited",
                         get_locked_memory_limit() / kKiB);
    case Obstacle::kNodeMemory:
      return "a node has too little memory to pin the start of each heap; lower DART_RDMA_MIB";
    default:
      return "MPI_Win_create failed";
  }
}

bool is_rdma_requested(const Settings& settings) {
  return settings.rdma == RdmaMode::kAuto ? has_rdma_device() : settings.rdma == RdmaMode::kOn;
}

bool will_have_progress_thread(const Settings& settings) {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  return settings.progress != ProgressMode::kOff && level == MPI_THREAD_MULTIPLE;
}

}  // namespace

HeapWindows::RouteEntry::RouteEntry(HeapWindows& owner, const HeapRoute& route) : owner_(owner) {
  const std::scoped_lock guard(owner_.mutex_);
  position_ = owner_.team_routes_.insert(owner_.team_routes_.end(), &route);
}

HeapWindows::RouteEntry::~RouteEntry() {
  const std::scoped_lock guard(owner_.mutex_);
  const StaticWindow& window = *(*position_)->window;
  owner_.max_released_bytes_ =
      std::max(owner_.max_released_bytes_, window.get_extent(window.get_rank(owner_.job_.me())).size);
  owner_.team_routes_.erase(position_);
}

HeapWindows::HeapWindows(Job& job, const NodeMemory& memory, RegionRegistry& region_registry, Window& window,
                         Heap& local_heap, Heap& team_heap)
    : job_(job),
      local_heap_(local_heap),
      team_heap_(team_heap),
      description_("shared memory (single node)"),
      local_attachment_(local_heap, local_route_, region_registry),
      team_attachment_(team_heap, team_route_, region_registry) {
  if (job.is_single_node()) return;
  const Settings& settings = job.settings();
  const bool is_requested = is_rdma_requested(settings);
  local_route_.has_small_regions = team_route_.has_small_regions =
      job.allreduce_max(is_requested || memory.can_pin_pages() ? 1 : 0) != 0;
  description_ = settings.rdma == RdmaMode::kOff ? "the dynamic window (DART_RDMA=off)"
                                                 : "the dynamic window (a node has no RDMA device)";
  if (local_route_.has_small_regions) {
    if (const std::int64_t mib = -job.allreduce_max(is_requested ? -settings.rdma_mib : 0); mib != 0) {
      open_static_windows(memory, window, local_route_.get_region_end(mib * kMiB - 1));
    }
  }
  local_heap.set_allocation_callback(
      [this](std::size_t offset, std::size_t size) { local_attachment_.expose_block({offset, offset + size}); });
}

void HeapWindows::open_static_windows(const NodeMemory& memory, Window& window, std::size_t local_bytes) {
  Obstacle obstacle = reserve_memory(memory, local_bytes);
  if (obstacle == Obstacle::kNone) {
    // An unaligned element that starts in the window's last bytes ends in the extra page.
    obstacle = open_window(local_window_, local_heap_, NodeMemory::local_heap_start(), local_bytes + get_page_size());
  }
  if (obstacle == Obstacle::kNone) {
    obstacle = open_window(team_window_, team_heap_, memory.team_heap_start(), arena_->size());
  }
  if (obstacle != Obstacle::kNone) {
    local_window_.reset();
    marker_.reset();
    arena_.reset();
    description_ = std::format("the dynamic window ({})", describe_obstacle(obstacle));
    if (job_.me() == 0) report_obstacle(obstacle, "global memory");
    return;
  }
  local_route_ = {&*local_window_, local_bytes, true};
  team_route_ = {&*team_window_, arena_->size(), true};
  const bool all_have_thread = job_.allreduce_max(will_have_progress_thread(job_.settings()) ? 0 : 1) == 0;
  const std::size_t max_split_block_count = all_have_thread ? kMaxSplitBlocksWithProgressThread : SIZE_MAX;
  const std::string component = get_osc_component(team_window_->get_handle());
  window.enable_rdma({component == "ucx" ? &*team_window_ : nullptr,
                      has_rdma_device() && component != "pt2pt" ? max_split_block_count : 0});
  description_ = std::format("static windows, which start with {} bytes for dart_memalloc and {} for teams",
                             local_bytes, arena_->size());
}

/// MPI_Win_create hangs if it fails on only some units, so everything that it needs is checked before.
Obstacle HeapWindows::reserve_memory(const NodeMemory& memory, std::size_t local_bytes) {
  const std::size_t team_bytes = local_bytes / 2;
  const std::size_t node_bytes = (local_bytes + team_bytes) * job_.node_map().local_peers().size();
  const bool fits = node_bytes <= memory.limit() / 4 && local_bytes < local_heap_.capacity() / 2;
  const Obstacle obstacle = agree_on_obstacle(fits ? find_obstacle(local_bytes + team_bytes) : Obstacle::kNodeMemory);
  if (obstacle != Obstacle::kNone) return obstacle;
  job_.run_collectively_checked([&] {
    arena_.emplace(team_heap_, Heap::Request{team_bytes});
    marker_ = arena_->try_allocate({1});
    FLETCH_ASSERT(marker_ && marker_->offset() == 0);
    *marker_->data() = std::byte{1};
    team_heap_.commit_for_pinning(0, team_bytes);
    local_heap_.commit_for_pinning(0, local_bytes + get_page_size());
  });
  return Obstacle::kNone;
}

Obstacle HeapWindows::open_window(std::optional<StaticWindow>& window, Heap& heap, std::size_t heap_start,
                                  std::size_t bytes) {
  window.emplace(
      StaticWindow::Layout{RankMap(UnitSet::strided(0, 1, job_.size())), heap_start, ExtentTable(Extent{0, bytes})});
  const bool is_open = window->open(job_.comm(), {heap.data(), bytes}).has_value();
  const Obstacle obstacle = agree_on_obstacle(is_open ? Obstacle::kNone : Obstacle::kMpiError);
  if (obstacle != Obstacle::kNone) window->abandon();
  return obstacle;
}

Obstacle HeapWindows::agree_on_obstacle(Obstacle obstacle) {
  return static_cast<Obstacle>(job_.allreduce_max(static_cast<std::int64_t>(obstacle)));
}

Obstacle HeapWindows::find_obstacle(std::size_t bytes) {
  const std::scoped_lock guard(mutex_);
  // UCX may still cache a freed window's registration, and then pins its pages again together with an overlapping one.
  if (has_rdma_device() && !can_pin_bytes(bytes + max_released_bytes_ + kMpiPinnedBytes))
    return Obstacle::kLockedMemoryLimit;
  return team_routes_.size() >= kMaxTeamWindows ? Obstacle::kWindowCount : Obstacle::kNone;
}

void HeapWindows::report_obstacle(Obstacle obstacle, std::string_view subject) {
  if (has_reported_obstacle_.exchange(true)) return;
  job_.settings().log(LogLevel::kWarn, "continuing without RDMA for {}: {}", subject, describe_obstacle(obstacle));
}

const HeapRoute* HeapWindows::find_team_route(int unit, std::uint64_t offset) {
  const std::scoped_lock guard(mutex_);
  const auto found = std::ranges::find_if(team_routes_, [&](const HeapRoute* route) {
    const int rank = route->window->get_rank(unit);
    if (rank < 0) return false;
    const Extent extent = route->window->get_extent(rank);
    return offset - extent.start < extent.size;
  });
  return found != team_routes_.end() ? *found : nullptr;
}

std::optional<Heap::Allocation> HeapWindows::try_allocate_in_window(const Heap::Request& request) {
  // Large blocks would leave no room for the small ones, which must not create a window.
  if (!arena_ || request.placement || request.size > arena_->size() / 4 + get_page_size()) return std::nullopt;
  std::optional<Heap::Allocation> block = arena_->try_allocate(request);
  if (block && request.size > kMaxSmallBlockBytes && block->offset() + block->size() > arena_->size() / 4 * 3)
    block.reset();
  return block;
}

Heap::Allocation HeapWindows::allocate_exposed(const Heap::Request& request) {
  if (std::optional<Heap::Allocation> block = try_allocate_in_window(request)) return std::move(*block);
  Heap::Allocation block = team_heap_.allocate(request);
  expose_team_block({block.offset(), block.offset() + block.size()});
  return block;
}

void HeapWindows::expose_team_block(OffsetRange block) {
  if (!job_.is_single_node()) team_attachment_.expose_block(block);
}

}  // namespace fletch
