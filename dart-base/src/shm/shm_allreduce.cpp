#include "dart-base/src/shm/shm_allreduce.hpp"

#include <array>
#include <cstring>
#include <vector>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {
namespace {

/// A descriptor's status in a line whose data is an ArgumentCheckResult.
constexpr std::uint8_t kStatusHasCheckResult = 0xff;
static_assert(sizeof(ArgumentCheckResult) <= ControlLine::kDataBytes);

/// Reducing directly into a line that another core polls would move the line back and forth.
struct alignas(std::max_align_t) LineBuffer {
  std::array<std::byte, ControlLine::kDataBytes> data;
};

}  // namespace

ShmAllreduce::ShmAllreduce(ShmAllgather& lines, const TeamTopology& topology, const AllreduceArgs& args,
                           Staging staging) noexcept
    : lines_(&lines),
      topology_(&topology),
      args_(args),
      staging_(staging),
      check_result_(args.descriptor, topology.me) {
  FLETCH_ASSERT(is_alone() || (staging.buffer != nullptr) == (args.bytes > ControlLine::kDataBytes));
}

bool ShmAllreduce::has_contribution() const {
  return args_.root < 0 || args_.root == topology_->local_members[topology_->my_index].rank;
}

const void* ShmAllreduce::get_data(const ControlLine& line) const {
  return staging_.buffer != nullptr ? staging_.base + line.get_offset() : line.data.data();
}

void ShmAllreduce::write_line(ControlLine& line, const void* data) const {
  CollectiveDescriptor descriptor = args_.descriptor;
  if (!check_result_.is_consistent()) {
    std::memcpy(line.data.data(), &check_result_, sizeof(check_result_));
    descriptor.status = kStatusHasCheckResult;
  } else if (data != nullptr && staging_.buffer != nullptr) {
    if (data != staging_.buffer) copy_bytes(staging_.buffer, data, args_.bytes);
    line.set_offset(staging_.buffer - staging_.base);
  } else if (data != nullptr) {
    copy_bytes(line.data.data(), data, args_.bytes);
  }
  lines_->publish(line, descriptor);
}

void ShmAllreduce::merge_check_result(const ControlLine& line, int index) {
  if (line.descriptor == args_.descriptor) return;
  ArgumentCheckResult other(line.descriptor, topology_->get_unit(index));
  if (line.descriptor.status == kStatusHasCheckResult) std::memcpy(&other, line.data.data(), sizeof(other));
  check_result_ = ArgumentCheckResult::from_pair(check_result_, other);
}

void ShmAllreduce::advance() noexcept {
  if (phase_ == Phase::kStart) {
    if (topology_->is_flat) write_line(lines_->get_own_line(), has_contribution() ? args_.in : nullptr);
    phase_ = Phase::kGather;
  }
  if (phase_ == Phase::kGather && topology_->is_flat) {
    if (lines_->have_all_arrived()) finish_flat();
  } else if (phase_ == Phase::kGather && have_children_arrived()) {
    finish_gather();
  }
  if (phase_ != Phase::kRelease) return;
  const ControlLine& parent_line = lines_->get_release_line(topology_->tree.parent);
  if (lines_->is_current(parent_line)) finish_release(parent_line);
}

void ShmAllreduce::finish_flat() {
  for (int index = 0; index < lines_->size(); ++index) {
    if (index != lines_->my_index()) merge_check_result(lines_->get_line(index), index);
  }
  if (args_.out != nullptr) reduce(args_.out);
  finish(nullptr);
}

bool ShmAllreduce::have_children_arrived() {
  const std::vector<int>& children = topology_->tree.children;
  for (; arrived_child_count_ < children.size(); ++arrived_child_count_) {
    const ControlLine& line = lines_->get_line(children[arrived_child_count_]);
    if (!lines_->is_current(line)) return false;
    merge_check_result(line, children[arrived_child_count_]);
  }
  return true;
}

void ShmAllreduce::finish_gather() {
  LineBuffer line_buffer;
  void* partial_result = staging_.buffer != nullptr ? staging_.buffer : line_buffer.data.data();
  if (topology_->my_index != 0) {
    const bool reduces_subtree = !is_reduced_by_leader() && !topology_->tree.children.empty();
    if (reduces_subtree) reduce(partial_result);
    write_line(lines_->get_own_line(), reduces_subtree ? partial_result : has_contribution() ? args_.in : nullptr);
    phase_ = Phase::kRelease;
  } else if (!topology_->is_single_node) {
    phase_ = Phase::kOtherNodes;
  } else if (is_alone()) {
    finish(args_.in);
  } else {
    reduce(partial_result);
    release(partial_result);
  }
}

bool ShmAllreduce::reduce(void* result) const noexcept {
  if (get_checked_bytes() == 0) return false;
  const int me = topology_->my_index;
  // Prefer `args_.in` to this member's published line, which other cores now hold in their caches.
  const auto get_operand = [&](int index) {
    return index == me && args_.in != result ? args_.in : get_data(lines_->get_line(index));
  };
  if (args_.root >= 0) {
    const int source = topology_->index_of(args_.root);
    if (source >= 0) copy_bytes(result, get_operand(source), args_.bytes);
    return source >= 0;
  }
  const bool reads_all = topology_->is_flat || is_reduced_by_leader();
  const std::vector<int>& children = topology_->tree.children;
  const auto get_index = [&](int position) {
    return reads_all ? position : position == 0 ? me : children[position - 1];
  };
  const int last = reads_all ? topology_->local_member_count() - 1 : static_cast<int>(children.size());
  copy_bytes(result, get_operand(get_index(last)), args_.bytes);
  for (int position = last - 1; position >= 0; --position)
    args_.combine(get_operand(get_index(position)), result, args_.bytes);
  return true;
}

void ShmAllreduce::release(const void* result) noexcept {
  if (!is_alone()) write_line(lines_->get_own_release_line(), result);
  finish(result);
}

void ShmAllreduce::finish_release(const ControlLine& parent_line) {
  if (!topology_->tree.children.empty()) {
    ControlLine& line = lines_->get_own_release_line();
    line.data = parent_line.data;
    lines_->publish(line, parent_line.descriptor);
  }
  if (parent_line.descriptor.status == kStatusHasCheckResult)
    std::memcpy(&check_result_, parent_line.data.data(), sizeof(check_result_));
  finish(check_result_.is_consistent() ? get_data(parent_line) : nullptr);
}

void ShmAllreduce::finish(const void* result) {
  if (result != nullptr && args_.out != nullptr) copy_bytes(args_.out, result, get_checked_bytes());
  lines_->finish();
  phase_ = Phase::kDone;
}

int ShmAllreduce::get_awaited_unit() const {
  if (phase_ == Phase::kRelease) return topology_->get_unit(topology_->tree.parent);
  if (phase_ != Phase::kGather) return -1;
  return topology_->get_unit(topology_->is_flat ? lines_->awaited_index()
                                                : topology_->tree.children[arrived_child_count_]);
}

}  // namespace fletch
