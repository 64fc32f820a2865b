#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What `fletch check` finds. It is complete on unit 0.
namespace fletch::tool {

inline constexpr std::int64_t kUnlimited = INT64_MAX;

/// Limits are the lowest of any unit, in bytes.
struct JobEnvironment {
  std::string mpi_library;
  std::vector<std::string> workarounds;
  std::string windows;
  int unit_count = 0;
  int node_count = 0;
  int max_units_per_node = 0;
  int oversubscribed_unit_count = 0;  ///< Units that share fewer CPUs than there are units on them.
  int unbound_unit_count = 0;         ///< Other units that may run on another unit's CPUs.
  bool has_progress_thread = false;
  bool has_rdma_devices = false;  ///< Every node has an active port.
  std::int64_t node_memory_limit = 0;
  std::int64_t heap_capacity = 0;
  std::int64_t locked_memory_limit = 0;
  std::int64_t address_space_limit = 0;
  std::int64_t file_size_limit = 0;
};

/// What completes on another node while the target is outside MPI.
struct RemoteAccess {
  bool has_asynchronous_transfers = false;
  bool has_asynchronous_atomics = false;
  bool has_rdma_transfers = false;  ///< Without a progress thread too.
};

struct OperationResult {
  std::string name;
  std::string error;  ///< Empty if the operation gave the expected data on every unit.
};

struct Latency {
  std::string name;
  double fletch_seconds = 0;
  std::optional<double> mpi_seconds;  ///< Empty if MPI cannot create a window.
};

struct Problem {
  std::string id;
  std::string description;
  std::string remedy;
};

struct CheckResults {
  std::optional<JobEnvironment> environment;  ///< Empty if the runtime did not start.
  std::optional<RemoteAccess> remote_access;  ///< Empty on one node.
  std::vector<OperationResult> operations;
  std::vector<Latency> latencies;
  std::vector<Problem> problems;
};

}  // namespace fletch::tool
