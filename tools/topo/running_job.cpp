#include "tools/topo/running_job.hpp"

#include <utility>

#include "dart-mpi/src/bootstrap/job.hpp"
#include "dart-mpi/src/bootstrap/layout_exchange.hpp"
#include "dart-mpi/src/bootstrap/network_discovery.hpp"
#include "dart-mpi/src/mpi/session.hpp"
#include "tools/cli/output.hpp"

namespace fletch::tool {
namespace {

std::optional<JobHardware> discover_hardware(const MpiResources& world, const Settings& settings) {
  Job job(world, settings);
  const NetworkMap network = discover_network(job);
  std::vector<std::byte> image = gather_layout_image(job);
  if (job.me() != 0) return std::nullopt;
  for (const std::string& warning : settings.warnings) print_warning(warning);
  return JobHardware::from_image(std::move(image), network);
}

}  // namespace

std::optional<JobHardware> discover_running_job() {
  Settings settings = read_settings();
  settings.progress = ProgressMode::kOff;
  std::optional<JobHardware> hardware =
      discover_hardware(MpiSession::initialize_mpi(nullptr, nullptr, false, settings, [] {}, MPI_COMM_WORLD), settings);
  MpiSession::finalize_mpi();
  return hardware;
}

}  // namespace fletch::tool
