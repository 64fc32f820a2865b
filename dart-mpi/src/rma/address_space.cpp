#include "dart-mpi/src/rma/address_space.hpp"

#include <utility>
#include "dart-mpi/src/bootstrap/network_discovery.hpp"

namespace fletch {

AddressSpace::AddressSpace(const MpiResources& mpi_resources, Settings settings)
    : job(mpi_resources, std::move(settings)),
      network(discover_network(job)),
      locality(job, network),
      flags(job),
      memory(job),
      region_registry(job, memory.own_area()),
      window(job, region_registry),
      team_heap(memory.get_team_heap_range(), memory.capacity_source(), memory.quota()),
      local_heap(memory, team_heap),
      heap_windows(job, memory, region_registry, window, local_heap.heap(), team_heap),
      staging_buffers(team_heap),
      workspaces(job, memory, team_heap),
      collectives{job, flags, memory, staging_buffers, workspaces},
      pending(job.progress_engine()),
      teams(collectives, window, pending) {}

}  // namespace fletch
