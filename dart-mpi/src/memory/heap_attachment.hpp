#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <mutex>

#include "dart-base/src/allocator/range_set.hpp"
#include "dart-mpi/src/memory/heap.hpp"
#include "dart-mpi/src/transport/region_registry.hpp"
#include "dart-mpi/src/transport/remote_address.hpp"

namespace fletch {

/// Attaches the regions of a heap to the dynamic window, for good, when a block first needs them. Thread-safe.
class HeapAttachment {
 public:
  HeapAttachment(Heap& heap, const HeapRoute& route, RegionRegistry& region_registry)
      : heap_(heap), route_(route), region_registry_(region_registry) {}

  /// Makes `block` accessible through the route. Throws DART_ERR_NOMEM if pinning would exceed the node's limit.
  void expose_block(OffsetRange block);

 private:
  [[nodiscard]] OffsetRange round_to_regions(OffsetRange block) const;

  Heap& heap_;
  const HeapRoute& route_;
  RegionRegistry& region_registry_;
  std::mutex mutex_;
  RangeSet attached_;
  std::list<RegionRegistry::Attachment> attachments_;
  std::atomic<std::size_t> exposed_end_{0};  // All lower offsets are accessible.
};

}  // namespace fletch
