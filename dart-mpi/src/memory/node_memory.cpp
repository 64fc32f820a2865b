#include "dart-mpi/src/memory/node_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "dart-base/src/os/membarrier.hpp"
#include "dart-base/src/os/memory_checker.hpp"
#include "dart-base/src/os/pages.hpp"
#include "dart-base/src/os/system_limits.hpp"

namespace fletch {
namespace {

constexpr std::size_t kMinHeapBytes = 4 * kMiB;
/// Room for the local heap's RDMA window.
constexpr std::size_t kMinReducedLocalBytes = 40 * kMiB;
/// Valgrind has 128 GiB of addresses on most systems, and keeps a part of them for itself.
constexpr std::size_t kMaxValgrindBytes = 32 * kKiB * kMiB;

/// The size that the node's areas may have together, if `requested` bytes are needed.
MemoryLimit find_address_space_limit(MemoryLimit requested) {
  MemoryLimit mappable = get_mapping_limit();
  mappable.bytes -= mappable.bytes / 64;  // The process may grow before it maps them.
  const MemoryLimit limit =
      std::ranges::min({requested, mappable, {is_running_on_valgrind() ? kMaxValgrindBytes : SIZE_MAX, "Valgrind"}}, {},
                       &MemoryLimit::bytes);
  const std::size_t free_bytes = find_free_address_space(limit.bytes);
  return free_bytes < limit.bytes ? MemoryLimit{free_bytes, "virtual address space"} : limit;
}

}  // namespace

NodeMemory::NodeMemory(Job& job) {
  const std::size_t units = job.node_map().local_peers().size();
  const int local_rank = job.node_map().local_rank(job.me());
  if (job.allreduce_max(static_cast<std::int64_t>(units)) > static_cast<std::int64_t>(kMaxUnitsPerNode)) {
    fail(DART_ERR_OTHER, "a node can have at most {} units", kMaxUnitsPerNode);
  }
  MemoryEnvironment environment;
  bool can_pin = false;
  job.run_collectively_checked([&] {
    environment = read_memory_environment(units);
    can_pin = can_mpi_pin_pages();
  });
  map_areas(job, environment.limit);
  header_ = std::start_lifetime_as<Header>(base());
  own_area_ = get_area(local_rank);
  job.run_collectively_checked([&] { quota_.emplace(header().quota, std::move(environment)); });
  if (can_pin) quota_->record_pinning();
  if (!job.is_single_node()) quota_->record_peer_access();
  const bool all_registered = job.allreduce_max(register_membarrier() ? 0 : 1) == 0;
  atomics_.emplace(header().stripes, std::span(header().epoch_counters).first(units), local_rank, all_registered);

  // Any unit may be the first to touch a page, and its own mapping decides the page's size.
  madvise(get_area(0), units * stride(), MADV_HUGEPAGE);
  // Valgrind's leak scan would commit every accessible page. It cannot know the other units' live blocks.
  for (std::size_t index = 0; is_running_on_valgrind() && index < units; ++index) {
    const std::span heaps(get_area(static_cast<int>(index)) + local_heap_start(), stride() - local_heap_start());
    set_accessible(heaps, false);
    if (std::cmp_not_equal(index, local_rank)) set_access_reporting(heaps, false);
  }
}

NodeMemory::~NodeMemory() { set_access_reporting({base(), mapping_->size()}, true); }

void NodeMemory::map_areas(Job& job, const MemoryLimit& memory_limit) {
  // A heap's address range is twice the node's memory, so that fragmentation rarely fails a request that would fit.
  const std::size_t units = job.node_map().local_peers().size();
  const std::size_t requested_capacity = job.allreduce_max(static_cast<std::int64_t>(2 * memory_limit.bytes));
  const std::size_t overhead = kHeaderBytes;
  const MemoryLimit limit =
      find_address_space_limit({units * (overhead + 2 * requested_capacity), "twice the node's memory"});
  const std::size_t own_capacity = (limit.bytes / units - std::min(limit.bytes / units, overhead)) / 2;
  const std::size_t min_capacity = -job.allreduce_max(-static_cast<std::int64_t>(own_capacity));
  // Units differ slightly in the addresses that they use already.
  capacity_source_ = min_capacity >= own_capacity / 8 * 7 ? limit.source : "another unit's ulimit or address space";
  for (std::size_t capacity = std::max(min_capacity, kMinHeapBytes); !mapping_; capacity /= 2) {
    // Equal halves would refuse requests that the node's memory can hold.
    const bool is_scarce = capacity < requested_capacity / 2;
    capacity = round_down(capacity, NodeMapping::kAlignment);
    const std::size_t reduced = std::max(round_down(capacity / 4, NodeMapping::kAlignment), kMinReducedLocalBytes);
    local_capacity_ = is_scarce ? std::min(capacity, reduced) : capacity;
    heap_capacity_ = 2 * capacity - local_capacity_;
    try {
      mapping_.emplace(
          job, kHeaderBytes + units * stride() + round_up(units * kWorkspaceBytesPerUnit, NodeMapping::kAlignment));
    } catch (const Error& error) {
      if (error.code() != DART_ERR_NOMEM || capacity / 2 < kMinHeapBytes) throw;
      capacity_source_ = "virtual address space";
    }
  }
}

}  // namespace fletch
