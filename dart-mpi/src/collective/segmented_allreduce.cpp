#include "dart-mpi/src/collective/segmented_allreduce.hpp"

#include <algorithm>
#include <span>

#include "dart-base/src/util/assert.hpp"

namespace fletch {

bool SegmentedAllreduce::needs_flat_topology() const {
  return !args_.combine.commutes && !context_.topology().preserves_rank_order;
}

std::size_t SegmentedAllreduce::get_segment_bytes() const {
  const std::size_t max_bytes = context_.topology().is_single_node ? StagingBufferPool::kFragmentBytes
                                : args_.bytes <= 4 * kEagerBytes   ? kEagerBytes
                                                                   : StagingBufferPool::kMinHalfBytes;
  const std::size_t granularity_bytes = args_.combine.granularity_bytes;
  return std::min(args_.bytes - started_bytes_,
                  std::max<std::size_t>(max_bytes / granularity_bytes, 1) * granularity_bytes);
}

// Allocates what later segments need, since only the first can still report a failure to all members.
AllreduceArgs SegmentedAllreduce::prepare_first_segment(AllreduceArgs args) noexcept {
  const TeamTopology& topology = context_.topology();
  const bool is_large = args.bytes > AllreduceArgs::kMaxFirstRoundBytes;
  if (topology.is_single_node || !(is_large || needs_flat_topology())) return args;
  try {
    if (needs_flat_topology()) context_.get_flat_topology();
    if (is_large && (topology.my_index == 0 || needs_flat_topology())) {
      message_memory_bytes_ = CheckedAllreduce::get_message_memory_bytes(args.bytes);
      message_memory_ = allocate_message_memory(message_memory_bytes_);
    }
  } catch (...) {
    return {CollectiveDescriptor::make_error_descriptor(args.descriptor.call, get_current_error_code())};
  }
  // Until the descriptors have been compared, all members must use the same topology and a bounded message size.
  args.bytes = 0;
  return args;
}

void SegmentedAllreduce::start_next_segment() {
  AllreduceArgs args = args_;
  args.bytes = get_segment_bytes();
  if (args.in != nullptr) args.in = static_cast<const std::byte*>(args.in) + started_bytes_;
  if (args.out != nullptr) args.out = static_cast<std::byte*>(args.out) + started_bytes_;
  if (current_) {
    const bool is_flat = needs_flat_topology();
    context_.log_algorithm(is_flat ? CollectiveAlgorithm::kFlatAllreduce : CollectiveAlgorithm::kSegmentedAllreduce);
    current_.emplace(context_, is_flat ? context_.get_flat_topology() : context_.topology(), args,
                     std::span(message_memory_.get(), message_memory_bytes_));
  } else {
    args = prepare_first_segment(args);
    current_.emplace(context_, context_.topology(), args);
  }
  started_bytes_ += args.bytes;
  FLETCH_ASSERT(started_bytes_ <= args_.bytes);
}

bool SegmentedAllreduce::advance() {
  if (!current_) start_next_segment();
  while (current_->advance()) {
    current_->throw_if_failed();
    if (started_bytes_ == args_.bytes) return true;
    start_next_segment();
  }
  return false;
}

void SegmentedAllreduce::run() {
  do {
    start_next_segment();
    context_.wait_for_allreduce(*current_);
  } while (started_bytes_ != args_.bytes);
}

}  // namespace fletch
