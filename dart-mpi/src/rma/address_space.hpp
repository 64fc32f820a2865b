#pragma once

#include "dart-base/src/topology/network_map.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/collective/bulk_workspaces.hpp"
#include "dart-mpi/src/collective/pending_collectives.hpp"
#include "dart-mpi/src/collective/staging_buffer_pool.hpp"
#include "dart-mpi/src/memory/allocation_index.hpp"
#include "dart-mpi/src/memory/heap_windows.hpp"
#include "dart-mpi/src/memory/local_heap.hpp"
#include "dart-mpi/src/memory/node_memory.hpp"
#include "dart-mpi/src/rma/pending_reads.hpp"
#include "dart-mpi/src/team/team_locality.hpp"
#include "dart-mpi/src/team/team_table.hpp"
#include "dart-mpi/src/transport/region_registry.hpp"
#include "dart-mpi/src/transport/window.hpp"

namespace fletch {

/// One unit's view of the global address space: the state of one-sided operations, allocations and locks. Each member
/// may depend on those declared before it. The constructor is collective.
struct AddressSpace {
  AddressSpace(const MpiResources& mpi_resources, Settings settings);

  Job job;
  NetworkMap network;
  JobLocality locality;
  FlagMemory flags;
  NodeMemory memory;
  RegionRegistry region_registry;
  Window window;
  Heap team_heap;
  LocalHeap local_heap;
  HeapWindows heap_windows;
  StagingBufferPool staging_buffers;
  BulkWorkspaces workspaces;
  CollectiveResources collectives;
  PendingCollectives pending;
  PendingReads pending_reads;
  AllocationIndex single_node_allocations;
  TeamTable teams;
};

}  // namespace fletch
