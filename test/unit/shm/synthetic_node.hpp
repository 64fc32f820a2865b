#pragma once

#include <sys/mman.h>

#include <string>
#include <vector>

#include "dart-base/src/shm/flag_layout.hpp"
#include "dart-base/src/shm/shm_allreduce.hpp"
#include "dart-base/src/topology/node_discovery.hpp"

namespace fletch {

/// The state of DART_TEAM_ALL on the first node of a job, built by the runtime's own code from an hwloc description.
class SyntheticNode {
 public:
  struct Member {
    TeamTopology topology;
    ShmAllgather lines{0};
  };

  SyntheticNode(const std::string& machine, int unit_count, const char* placement, int node_count,
                const CollectiveTuning& tuning = {})
      : layout_(unit_count),
        memory_(static_cast<std::byte*>(
            mmap(nullptr, layout_.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
        node_map_(make_first_units(unit_count, node_count), 0),
        members_(unit_count) {
    const NodeReport report = make_synthetic_node(unit_count, Placement::parse(placement).value_or(Placement()),
                                                  {MachineSource::Kind::kSynthetic, machine})
                                  .report;
    const std::vector<std::byte> image = JobLayout::make_image({&report, 1});
    node_map_.set_hardware_paths(find_hardware_paths(JobLayout(image), node_map_.local_peers()));
    const RankMap order(UnitSet::strided(0, 1, unit_count * node_count));
    const FlagLayout::Records slots = layout_.locate(FlagLayout::Kind::kBlockingSlot, 0);
    for (int unit = 0; unit < unit_count; ++unit) {
      Member& member = members_[unit];
      member.topology = TeamTopology::make_hierarchical(order, node_map_, unit, tuning);
      member.lines = ShmAllgather(reinterpret_cast<Slot*>(memory_ + slots.offset), slots.stride, member.topology, 0);
    }
  }
  SyntheticNode(const SyntheticNode&) = delete;
  SyntheticNode& operator=(const SyntheticNode&) = delete;
  ~SyntheticNode() { munmap(memory_, layout_.size()); }

  [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] std::span<std::byte> memory() const { return {memory_, layout_.size()}; }
  Member& operator[](int unit) { return members_[unit]; }
  [[nodiscard]] int get_numa_domain(int unit) const { return node_map_.get_hardware_path(unit)[1]; }

  template <typename T>
  [[nodiscard]] std::span<T> get_record(FlagLayout::Kind kind, int unit) const {
    const FlagLayout::Records records = layout_.locate(kind, 0);
    return {reinterpret_cast<T*>(memory_ + records.offset + unit * records.stride), records.bytes / sizeof(T)};
  }

 private:
  static std::vector<int> make_first_units(int unit_count, int node_count) {
    std::vector<int> first_units(static_cast<std::size_t>(unit_count) * node_count);
    for (int unit = 0; unit < unit_count * node_count; ++unit) first_units[unit] = unit - unit % unit_count;
    return first_units;
  }

  FlagLayout layout_;
  std::byte* memory_;
  NodeMap node_map_;
  std::vector<Member> members_;
};

/// Advances `step`. A leader of a multi-node team acts as if the other nodes contributed nothing.
inline bool advance_on_node(ShmAllreduce& step) {
  step.advance();
  if (step.is_awaiting_other_nodes()) {
    std::vector<std::max_align_t> result(divide_up(step.args().bytes, sizeof(std::max_align_t)));
    step.reduce(result.data());
    step.release(result.data());
  }
  return step.is_done();
}

}  // namespace fletch
