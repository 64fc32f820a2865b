#include "dart-base/src/topology/slurm_topology.hpp"

#include <algorithm>
#include <bit>
#include <format>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "dart-base/src/topology/host_list.hpp"
#include "dart-base/src/util/text.hpp"

namespace fletch::fabric {
namespace {

/// Sums the sizes of host lists, to reject a total above kMaxListedNames before any list is expanded.
class NameCounter {
 public:
  std::size_t add_list(std::string_view list, SourceLocation location) {
    std::size_t names = 0;
    try {
      names = count_host_list(list);
    } catch (const Error& error) {
      location.reject("{}", error.what());
    }
    name_count_ += names;
    if (name_count_ > kMaxListedNames)
      location.reject("the host lists up to this line expand to more than {} names", kMaxListedNames);
    return names;
  }

 private:
  std::size_t name_count_ = 0;
};

/// The number of blocks that each level above the blocks joins.
std::vector<std::size_t> compute_block_spans(const SlurmTopology& topology) {
  std::vector<std::size_t> sizes = topology.block_sizes;
  std::ranges::sort(sizes);
  std::vector<std::size_t> spans;
  for (const std::size_t size : sizes) {
    if (size % sizes.front() != 0 || !std::has_single_bit(size / sizes.front())) {
      topology.block_sizes_location.reject("block size {} is not {} times a power of two", size, sizes.front());
    }
    if (size > sizes.front()) spans.push_back(size / sizes.front());
  }
  const std::size_t blocks = topology.records.size();
  for (std::size_t span = 2; sizes.empty() && span < blocks; span *= 2) spans.push_back(span);
  spans.push_back(blocks);  // Slurm lets a job that outgrows the largest size use all blocks.
  return spans;
}

class SlurmFabricBuilder {
 public:
  SlurmFabricBuilder(const SlurmTopology& topology, const std::string& source_name)
      : topology_(topology), records_(topology.records), builder_(source_name) {}

  Fabric build() && {
    define_switches();
    const std::vector<int> inner_switches = link_children();
    attach_hosts(inner_switches);
    if (!records_.empty() && records_.front().is_block) join_blocks();
    Fabric fabric = std::move(builder_).finish();
    if (!missing_child_warning_.empty()) fabric.warnings.insert(fabric.warnings.begin(), missing_child_warning_);
    return fabric;
  }

 private:
  void define_switches() {
    NameCounter hosts;
    NameCounter children;
    for (const SlurmRecord& record : records_) {
      const auto [earlier, is_new] = index_by_name_.emplace(record.name, builder_.add_switch(record.name));
      if (!is_new) {
        record.location.reject("{} is already defined at {}", text::quote(record.name),
                               records_[earlier->second].location.to_string());
      }
      children.add_list(record.children, record.location);
      NameCounter single_list;
      node_counts_.push_back((record.children.empty() ? hosts : single_list).add_list(record.nodes, record.location));
    }
  }

  /// Returns the inner switches whose Nodes= may name hosts that no other switch does.
  std::vector<int> link_children() {
    std::vector<int> inner_switches;
    for (int parent = 0; parent < std::ssize(records_); ++parent) {
      const SlurmRecord& record = records_[parent];
      bool complete = true;
      for (const std::string& child : expand_host_list(record.children)) {
        if (const auto found = index_by_name_.find(child); found != index_by_name_.end()) {
          builder_.add_child(parent, found->second);
          continue;
        }
        const std::string cause =
            std::format("{} has the undefined child {}", text::quote(record.name), text::quote(child));
        if (!record.from_scontrol) record.location.reject("{}", cause);
        if (missing_child_warning_.empty())
          missing_child_warning_ =
              std::format("{}: {}; the topology is incomplete", record.location.to_string(), cause);
        complete = false;
      }
      if (!record.children.empty() && !record.nodes.empty() && !(record.from_scontrol && complete)) {
        inner_switches.push_back(parent);
      }
    }
    return inner_switches;
  }

  /// A host that only inner switches list is attached to the one with the fewest nodes.
  void attach_hosts(std::vector<int> inner_switches) {
    NameCounter inner_hosts;
    for (const int inner_switch : inner_switches)
      inner_hosts.add_list(records_[inner_switch].nodes, records_[inner_switch].location);
    std::unordered_set<std::string> attached;
    for (int leaf = 0; leaf < std::ssize(records_); ++leaf) {
      if (!records_[leaf].children.empty()) continue;
      for (std::string& host : expand_host_list(records_[leaf].nodes)) {
        if (!inner_switches.empty()) attached.insert(host);
        attach_host(std::move(host), leaf);
      }
    }
    std::ranges::stable_sort(inner_switches, [&](int a, int b) { return node_counts_[a] < node_counts_[b]; });
    for (const int inner_switch : inner_switches) {
      for (std::string& host : expand_host_list(records_[inner_switch].nodes)) {
        if (attached.insert(host).second) attach_host(std::move(host), inner_switch);
      }
    }
  }

  void attach_host(std::string host, int leaf) {
    if (!is_host_name(host)) records_[leaf].location.reject("{} is not a valid host name", text::quote(host));
    builder_.attach_host(std::move(host), leaf, 1);
  }

  void join_blocks() {
    const std::size_t blocks = records_.size();
    std::vector<int> root_by_block(blocks);
    std::ranges::iota(root_by_block, 0);
    std::size_t lower_span = 1;
    for (const std::size_t span : compute_block_spans(topology_)) {
      if (lower_span >= blocks || span <= lower_span) continue;
      for (std::size_t first = 0; first < blocks; first += span) {
        const std::size_t end = std::min(blocks, first + span);
        const int parent = builder_.add_switch(std::format("blocks{}-{}of{}", first, end - 1, span), true);
        for (std::size_t block = first; block < end; block += lower_span)
          builder_.add_child(parent, root_by_block[block]);
        root_by_block[first] = parent;
      }
      lower_span = span;
    }
  }

  const SlurmTopology& topology_;
  const std::vector<SlurmRecord>& records_;
  FabricBuilder builder_;
  std::unordered_map<std::string_view, int> index_by_name_;
  std::vector<std::size_t> node_counts_;
  std::string missing_child_warning_;
};

}  // namespace

void SlurmTopology::add(SlurmRecord record) {
  const SourceLocation location = record.location;
  if (!is_listable_name(record.name))
    location.reject("{} is not a valid switch or block name", text::quote(record.name));
  if (records.size() == kMaxSwitches) location.reject("more than {} switches", kMaxSwitches);
  if (!records.empty() && records.front().is_block != record.is_block) location.reject("switches and blocks are mixed");
  records.push_back(std::move(record));
}

void SlurmTopology::add_block_size(std::string_view size, SourceLocation location) {
  const auto number = text::to_number<unsigned>(text::trim(size));
  if (!number || *number == 0) location.reject("block size {} is not a positive number", text::quote(size));
  block_sizes.push_back(*number);
  block_sizes_location = location;
}

Fabric build_slurm_fabric(const SlurmTopology& topology, const std::string& source_name) {
  return SlurmFabricBuilder(topology, source_name).build();
}

}  // namespace fletch::fabric
