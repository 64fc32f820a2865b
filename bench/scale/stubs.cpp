// Stubs for the parts of the runtime that need a real machine: start-up over MPI, shared mappings, and waiting.
// A node's units share memory as on a real machine, at no cost in simulated time.

#include "bench/scale/stubs.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>

#include <cstring>
#include <numeric>
#include <optional>
#include <simgrid/s4u.hpp>
#include <simgrid/simix.hpp>
#include <string>
#include <vector>

#include "dart-base/src/topology/node_discovery.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/bootstrap/layout_exchange.hpp"
#include "dart-mpi/src/bootstrap/network_discovery.hpp"
#include "dart-mpi/src/mpi/open_mpi.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"
#include "dart-mpi/src/transport/node_mapping.hpp"

namespace fletch::bench {
namespace {

using HostClock = std::chrono::steady_clock;

struct SimulatedNode {
  std::vector<void*> mappings;
  simgrid::s4u::SemaphorePtr wakeup = simgrid::s4u::Semaphore::create(0);
  int sleeper_count = 0;
};

struct SimulatedUnit {
  SimulatedNode* node = nullptr;
  std::size_t mapping_count = 0;
  std::size_t allreduce_count = 0;
  Traffic traffic;
  HostClock::duration computed{};
  HostClock::time_point resumed;
};

struct Simulation {
  std::vector<SimulatedNode> nodes;
  std::vector<SimulatedUnit> units;
  std::vector<int> first_unit_of_node;
  std::size_t locality_bytes = 0;
  std::vector<std::int64_t> maxima;
  simgrid::s4u::BarrierPtr barrier;
} simulation;

SimulatedUnit& get_current_unit() { return simulation.units[simgrid::s4u::this_actor::get_pid() - 1]; }

/// Pauses the unit's compute timer for a scope in which the simulator may run other units.
class SimulatorScope {
 public:
  SimulatorScope() { unit_.computed += HostClock::now() - unit_.resumed; }
  SimulatorScope(const SimulatorScope&) = delete;
  SimulatorScope& operator=(const SimulatorScope&) = delete;
  ~SimulatorScope() { unit_.resumed = HostClock::now(); }

 private:
  SimulatedUnit& unit_ = get_current_unit();
};

/// Called whenever a unit blocks, since its local peers sleep instead of polling its control lines.
void wake_local_peers() {
  SimulatedNode& node = *get_current_unit().node;
  if (const int sleeper_count = std::exchange(node.sleeper_count, 0); sleeper_count > 0) {
    simgrid::kernel::actor::simcall_answered([&] {
      for (int sleeper = 0; sleeper < sleeper_count; ++sleeper) {
        node.wakeup->release();
      }
    });
  }
}

}  // namespace

MpiResources make_simulated_resources(int units_per_node) {
  if (simulation.units.empty()) {
    const int units = get_comm_size(MPI_COMM_WORLD);
    simulation.units.resize(units);
    for (int unit = 0; unit < units; ++unit) {
      simulation.first_unit_of_node.push_back(unit - unit % units_per_node);
    }
    // Creating a semaphore lets other units run.
    simgrid::kernel::actor::simcall_answered([&] {
      simulation.nodes.resize(units / units_per_node);
      simulation.barrier = simgrid::s4u::Barrier::create(units);
    });
  }
  simgrid::s4u::this_actor::sleep_for(1e-6);
  get_current_unit().node = &simulation.nodes[get_comm_rank(MPI_COMM_WORLD) / units_per_node];
  call_state.is_oversubscribed = true;  // No spinning.
  // The window only has to exist: nothing here is one-sided.
  return {.comm = Comm(MPI_COMM_WORLD),
          .node = {},
          .messages = {},
          .window = Win(reinterpret_cast<MPI_Win>(&simulation)),
          .word_locks = {},
          .workarounds = {},
          .extra_tag_comms = {}};
}

void sleep_until(double seconds) {
  const SimulatorScope scope;
  wake_local_peers();
  simgrid::s4u::this_actor::sleep_until(seconds);
}

std::chrono::nanoseconds get_compute_time() {
  return get_current_unit().computed + (HostClock::now() - get_current_unit().resumed);
}

std::size_t get_locality_bytes() { return simulation.locality_bytes; }

Traffic& get_unit_traffic() { return get_current_unit().traffic; }

}  // namespace fletch::bench

namespace fletch {

std::string get_osc_component(MPI_Win /*window*/) { return {}; }

const MpiWorkarounds& get_mpi_workarounds() {
  static const MpiWorkarounds none;
  return none;
}

std::string get_mpi_library_name() { return "SMPI"; }
std::string format_mpi_workarounds() { return "none"; }

Job::Job(const MpiResources& resources, Settings settings)
    : mpi_resources_(resources),
      me_(get_comm_rank(comm())),
      size_(get_comm_size(comm())),
      settings_(std::move(settings)),
      status_publisher_(me_, size_, 0, settings_),
      progress_engine_(MPI_REQUEST_NULL, status_publisher_),
      node_map_(bench::simulation.first_unit_of_node, me_) {}

// Start-up's collectives take no simulated time. Its one gather yields addresses that only one-sided operations use.

std::int64_t Job::allreduce_max(std::int64_t value) {
  const bench::SimulatorScope scope;
  std::vector<std::int64_t>& maxima = bench::simulation.maxima;
  const std::size_t index = bench::get_current_unit().allreduce_count++;
  maxima.resize(std::max(maxima.size(), index + 1), value);
  maxima[index] = std::max(maxima[index], value);
  bench::simulation.barrier->wait();
  return maxima[index];
}

void Job::run_collectively_checked(const std::function<void()>& step) {
  step();
  allreduce_max(0);
}

void Job::allgather_bytes(const void* /*local*/, void* /*all*/, int /*bytes*/, MPI_Comm /*comm*/) {}

NetworkMap discover_network(Job& /*job*/) { return {}; }

std::vector<std::byte> gather_layout_image(Job& job) {
  if (job.me() != 0) return {};
  const MachineSource machine{MachineSource::Kind::kSynthetic, "package:2 [numa] l3:1 l2:28 l1d:1 core:1 pu:2"};
  const NodeReport node = make_synthetic_node(job.size() / job.node_map().node_count(), {}, machine).report;
  std::vector<std::byte> image = JobLayout::make_image(replicate_node(node, job.node_map().node_count()));
  bench::simulation.locality_bytes = image.size();
  return image;
}

NodeMapping::NodeMapping(Job& /*job*/, std::size_t bytes, const std::function<void(int, std::byte*)>& /*on_mapped*/)
    : reservation_(nullptr, {0}), size_(bytes) {
  // All nodes share one address space. The runtime retries with a smaller size.
  if (const std::size_t max_bytes = (std::size_t{1} << 46) / bench::simulation.nodes.size(); bytes > max_bytes) {
    fail(DART_ERR_NOMEM, "mapping of {} bytes exceeds a simulated node's limit of {}", bytes, max_bytes);
  }
  std::vector<void*>& mappings = bench::get_current_unit().node->mappings;
  const std::size_t index = bench::get_current_unit().mapping_count++;
  if (index == mappings.size()) {
    mappings.push_back(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    if (mappings.back() == MAP_FAILED) fail_with_errno("cannot map a simulated node's memory");
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  }
  data_ = static_cast<std::byte*>(mappings[index]);
}

void NodeMapping::Unmap::operator()(void* /*address*/) const {}

void ProgressEngine::poll_mpi() const noexcept {}
void ProgressEngine::run_progress_callbacks() noexcept {}

void ProgressEngine::wait_with_backoff(const std::function<bool()>& done, const std::function<WaitReason()>& describe,
                                       bool /*done_polls_mpi*/) {
  bench::SimulatedNode& node = *bench::get_current_unit().node;
  for (std::optional<int> previous_peer; !done();) {
    const bench::SimulatorScope scope;
    // A unit that waits for another peer than before may have published a line meanwhile.
    if (const int peer = describe().peer; std::exchange(previous_peer, peer) != peer) {
      bench::wake_local_peers();
      continue;
    }
    ++node.sleeper_count;
    node.wakeup->acquire();
  }
}

}  // namespace fletch

// SimGrid charges simulated time for each unsuccessful MPI_Test, so this one blocks.
int MPI_Test(MPI_Request* request, int* done, MPI_Status* status) {
  const fletch::bench::SimulatorScope scope;
  fletch::bench::wake_local_peers();
  *done = 1;
  return PMPI_Wait(request, status);
}

// Always reports completion: the runtime then calls MPI_Wait, which blocks.
int MPI_Request_get_status(MPI_Request /*request*/, int* done, MPI_Status* /*status*/) {
  *done = 1;
  return MPI_SUCCESS;
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  int done = 0;
  return MPI_Test(request, &done, status);
}

int MPI_Win_lock_all(int /*assertions*/, MPI_Win /*window*/) { return MPI_SUCCESS; }
int MPI_Win_attach(MPI_Win /*window*/, void* /*base*/, MPI_Aint /*size*/) { return MPI_SUCCESS; }

// One process cannot hold a descriptor for each unit's status record, which then uses private memory.
extern "C" int memfd_create(const char* /*name*/, unsigned /*flags*/) noexcept { return -1; }
