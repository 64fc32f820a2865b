#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "dart-base/src/config/settings.hpp"
#include "dart-base/src/diagnostics/status_publisher.hpp"
#include "dart-base/src/topology/node_map.hpp"
#include "dart-base/src/util/error.hpp"
#include "dart-mpi/src/mpi/resources.hpp"
#include "dart-mpi/src/progress/progress_engine.hpp"

namespace fletch {

/// The unit's identity, settings, node map and progress engine. The constructor is collective.
class Job {
 public:
  Job(const MpiResources& world, Settings settings);

  [[nodiscard]] const MpiResources& mpi_resources() const { return mpi_resources_; }
  [[nodiscard]] MPI_Comm comm() const { return mpi_resources_.comm.get(); }
  [[nodiscard]] MPI_Comm node_comm() const { return mpi_resources_.node.get(); }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_single_node() const { return node_map_.node_count() == 1; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const NodeMap& node_map() const { return node_map_; }
  NodeMap& node_map() { return node_map_; }
  ProgressEngine& progress_engine() { return progress_engine_; }
  StatusPublisher& status_publisher() { return status_publisher_; }

  void require_unit(int unit) const {
    if (unit < 0 || unit >= size_) fail(DART_ERR_INVAL, "unknown unit {} in a job of {}", unit, size_);
  }

  // Collectives for start-up and shutdown, when there are no teams. They yield where MPI's blocking ones would spin.

  std::int64_t allreduce_max(std::int64_t value);
  /// Runs `step`, and throws on every unit if it threw on any.
  void run_collectively_checked(const std::function<void()>& step);

  template <typename T>
  std::vector<T> allgather(const T& own_value, MPI_Comm over_comm) {
    std::vector<T> all(get_comm_size(over_comm));
    allgather_bytes(&own_value, all.data(), sizeof(T), over_comm);
    return all;
  }

 private:
  void allgather_bytes(const void* own_value, void* all, int bytes, MPI_Comm over_comm);

  const MpiResources& mpi_resources_;
  int me_;
  int size_;
  Settings settings_;
  StatusPublisher status_publisher_;
  ProgressEngine progress_engine_;
  NodeMap node_map_;
  std::optional<ProgressEngine::ProgressRequirement> serves_other_nodes_;
};

}  // namespace fletch
