#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dart-base/src/topology/fabric.hpp"
#include "dart-base/src/topology/source_file.hpp"

namespace fletch::fabric {

/// A switch or a block as Slurm describes it, in any of its formats.
struct SlurmRecord {
  SourceLocation location;
  std::string name;
  std::string nodes;
  std::string children;
  bool is_block = false;

  /// From scontrol, which may show only some switches, and lists every node below an inner one.
  bool from_scontrol = false;
};

struct SlurmTopology {
  std::vector<SlurmRecord> records;
  std::vector<std::size_t> block_sizes;
  SourceLocation block_sizes_location;

  void add(SlurmRecord record);
  void add_block_size(std::string_view size, SourceLocation location);
};

Fabric build_slurm_fabric(const SlurmTopology& topology, const std::string& source_name);

}  // namespace fletch::fabric
