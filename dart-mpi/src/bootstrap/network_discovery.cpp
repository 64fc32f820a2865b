#include "dart-mpi/src/bootstrap/network_discovery.hpp"

#include <cstdlib>
#include <format>

#include "dart-base/src/os/host_name.hpp"
#include "dart-base/src/topology/job_network.hpp"
#include "dart-base/src/topology/slurm_text.hpp"
#include "dart-mpi/src/bootstrap/gather.hpp"

namespace fletch {
namespace {

constexpr int kFabricReader = 0;

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fabric::NodeIdentity get_node_identity() {
  return {get_host_name(), get_environment_variable("SLURMD_NODENAME"), get_environment_variable("SLURM_TOPOLOGY_ADDR"),
          get_environment_variable("SLURM_TOPOLOGY_ADDR_PATTERN")};
}

/// A sequence of NUL-terminated fields.
class FieldPacket {
 public:
  void add(std::string_view field) { bytes_.append(field).push_back('\0'); }
  void add(int field) { add(std::to_string(field)); }
  std::string& bytes() { return bytes_; }

  [[nodiscard]] bool is_exhausted() const { return read_offset_ == bytes_.size(); }
  std::string read_field() {
    std::string field(&bytes_[read_offset_]);
    read_offset_ += field.size() + 1;
    return field;
  }
  int read_int() { return std::stoi(read_field()); }

 private:
  std::string bytes_;
  std::size_t read_offset_ = 0;
};

/// Gathers each node leader's identity on kFabricReader.
std::vector<fabric::NodeIdentity> gather_identities(Job& job, const fabric::NodeIdentity& own) {
  FieldPacket own_value;
  if (job.node_map().local_rank(job.me()) == 0) {
    for (const std::string& field : {own.host_name, own.slurm_name, own.slurm_address, own.slurm_pattern})
      own_value.add(field);
  }
  FieldPacket all;
  all.bytes() = gatherv_to_root(job, own_value.bytes());
  std::vector<fabric::NodeIdentity> nodes;
  while (!all.is_exhausted()) nodes.push_back({all.read_field(), all.read_field(), all.read_field(), all.read_field()});
  return nodes;
}

NetworkMap load_network_map(const Settings& settings, std::span<const fabric::NodeIdentity> nodes) {
  const std::string& fabric_file = settings.fabric;
  const auto warn = [&](const std::string& cause) {
    settings.log(LogLevel::kWarn, "DART_FABRIC='{}': {}", fabric_file, cause);
  };
  if (fabric_file.empty()) return fabric::make_map_from_slurm_addresses(nodes);
  try {
    const fabric::Fabric described = fabric::read_slurm_text(fabric::read_regular_source(fabric_file));
    NetworkMap map = fabric::locate_nodes(described, nodes);
    if (!described.warnings.empty()) warn(described.warnings.front());
    return map;
  } catch (const std::exception& error) {
    warn(std::format("{}; running without the network level", error.what()));
    return {};
  }
}

void broadcast_from_reader(Job& job, void* data, int bytes) {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibcast(data, bytes, MPI_BYTE, kFabricReader, job.comm(), &request), "MPI_Ibcast");
  job.progress_engine().await(request);
}

NetworkMap broadcast_network_map(Job& job, const NetworkMap& root_map) {
  FieldPacket packet;
  packet.add(static_cast<int>(root_map.switches.size()));
  for (const NetworkMap::Switch& each : root_map.switches) {
    packet.add(each.name);
    packet.add(each.parent);
  }
  for (const int leaf : root_map.leaf_of_node) packet.add(leaf);
  int size = static_cast<int>(packet.bytes().size());
  broadcast_from_reader(job, &size, sizeof size);
  packet.bytes().resize(size);
  broadcast_from_reader(job, packet.bytes().data(), size);

  NetworkMap map;
  map.switches.resize(packet.read_int());
  for (NetworkMap::Switch& each : map.switches) each = {packet.read_field(), packet.read_int()};
  while (!packet.is_exhausted()) map.leaf_of_node.push_back(packet.read_int());
  return map;
}

}  // namespace

NetworkMap discover_network(Job& job) {
  const std::string& fabric_file = job.settings().fabric;
  const fabric::NodeIdentity own = get_node_identity();
  bool has_network_level = !fabric_file.empty() || own.slurm_pattern.find('.') != std::string::npos;
  broadcast_from_reader(job, &has_network_level, sizeof has_network_level);
  if (!has_network_level) return {};
  const std::vector<fabric::NodeIdentity> nodes = gather_identities(job, own);
  NetworkMap map =
      broadcast_network_map(job, job.me() == kFabricReader ? load_network_map(job.settings(), nodes) : NetworkMap{});
  job.node_map().set_switches(map.leaf_of_node);
  return map;
}

}  // namespace fletch
