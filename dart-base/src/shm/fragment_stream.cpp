#include "dart-base/src/shm/fragment_stream.hpp"

#include <utility>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"
#include "dart-base/src/util/nontemporal_copy.hpp"

namespace fletch {

void FragmentWriter::write(Workspace& workspace, std::size_t position, std::span<const std::byte> fragment,
                           std::size_t block_bytes) {
  // With more writers, the node's memory bandwidth would become the limit.
  constexpr int kMaxNontemporalMembers = 8;
  constexpr std::size_t kMinNontemporalBytes = 64 * kKiB;
  FLETCH_ASSERT(fragment.size() <= Workspace::kRingBytes);
  const bool may_bypass_cache =
      position != 0 && block_bytes >= kMinNontemporalBytes && workspace.size() <= kMaxNontemporalMembers;
  if (may_bypass_cache && !is_reader_distant_) {
    // The peer has reset this counter for the current collective, and only scans read it.
    const int peer = (workspace.my_index() + workspace.size() / 2) % workspace.size();
    is_reader_distant_ = prefers_nontemporal_stores(workspace.get_peer(peer).consumed_carry);
  }
  const auto copy = [&](std::size_t offset, std::span<const std::byte> part) {
    if (may_bypass_cache && is_reader_distant_ == true) {
      copy_nontemporal(workspace.own().data() + offset, part.data(), part.size());
    } else {
      copy_bytes(workspace.own().data() + offset, part.data(), part.size());
    }
  };
  const std::size_t start = position % Workspace::kRingBytes;
  const std::size_t head_bytes = std::min(fragment.size(), Workspace::kRingBytes - start);
  copy(start, fragment.first(head_bytes));
  copy(0, fragment.subspan(head_bytes));
}

void copy_from_ring(WorkspaceHeader& header, std::size_t position, std::span<std::byte> destination) {
  FLETCH_ASSERT(destination.size() <= Workspace::kRingBytes);
  const std::size_t start = position % Workspace::kRingBytes;
  const std::size_t head_bytes = std::min(destination.size(), Workspace::kRingBytes - start);
  copy_bytes(destination.data(), header.data() + start, head_bytes);
  copy_bytes(destination.data() + head_bytes, header.data(), destination.size() - head_bytes);
}

StreamWriter::StreamWriter(Workspace& workspace, std::span<const std::byte> source)
    : workspace_(workspace),
      source_(workspace.size() > 1 ? source : source.first(0)),
      available_bytes_(source_.size()),
      consumed_(&WorkspaceHeader::consumed, 0, workspace.size()) {
  const std::ptrdiff_t offset =
      source_.size() > kMaxEagerBytes ? workspace.find_offset(source_) : WorkspaceHeader::kNoOffset;
  workspace.own().source_offset = offset;
  has_direct_readers_ = offset != WorkspaceHeader::kNoOffset;
}

bool StreamWriter::advance() {
  if (is_done()) return false;
  if (position_ == source_.size()) {
    has_direct_readers_ = !consumed_.has_reached(workspace_, position_);
    return !has_direct_readers_;
  }
  std::size_t end = available_bytes_;
  if (!has_direct_readers_) {
    end = std::min(end, position_ + get_stream_fragment_bytes(source_.size()));
    if (end > Workspace::kRingBytes && !consumed_.has_reached(workspace_, end - Workspace::kRingBytes)) return false;
    ring_.write(workspace_, position_, source_.subspan(position_, end - position_), source_.size());
  }
  position_ = end;
  workspace_.own().produced.store(end, std::memory_order_release);
  return true;
}

std::size_t read_stream(Workspace& workspace, int sender, std::size_t position, std::span<std::byte> destination) {
  WorkspaceHeader& header = workspace.get_peer(sender);
  const std::size_t produced = header.produced.load(std::memory_order_acquire);
  if (produced <= position) return 0;
  const std::size_t bytes = std::min({destination.size(), produced - position, Workspace::kMaxFragmentBytes});
  if (header.source_offset == WorkspaceHeader::kNoOffset) {
    copy_from_ring(header, position, destination.first(bytes));
  } else {
    copy_bytes(destination.data(), workspace.to_address(header.source_offset) + position, bytes);
  }
  return bytes;
}

bool StreamReader::advance() {
  const std::size_t bytes = read_stream(workspace_, sender_, position_, remaining_);
  if (bytes == 0) return false;
  position_ += bytes;
  remaining_ = remaining_.subspan(bytes);
  workspace_.own().consumed.store(position_, std::memory_order_release);
  return true;
}

StreamAllgather::StreamAllgather(Workspace& workspace, const BlockMap& blocks, std::span<const std::byte> source)
    : workspace_(workspace), blocks_(blocks), writer_(workspace, source) {
  writer_.advance();
}

bool StreamAllgather::advance() {
  const bool has_sent = writer_.advance();
  return (!has_received_all_ && receive_fragment()) || has_sent;
}

bool StreamAllgather::receive_fragment() {
  const std::size_t round_end = round_start_ + Workspace::kMaxFragmentBytes;
  for (; distance_ < workspace_.size(); ++distance_, position_ = round_start_) {
    const int sender = (workspace_.my_index() + distance_) % workspace_.size();
    const std::span<std::byte> block = blocks_.get_receive_block(sender);
    needs_next_round_ |= block.size() > round_end;
    const std::size_t end = std::min(block.size(), round_end);
    if (position_ >= end) continue;
    const std::size_t bytes = read_stream(workspace_, sender, position_, block.subspan(position_, end - position_));
    position_ += bytes;
    if (position_ < end) return bytes != 0;
  }
  workspace_.own().consumed.store(round_end, std::memory_order_release);
  has_received_all_ = !std::exchange(needs_next_round_, false);
  position_ = round_start_ = round_end;
  distance_ = 1;
  return true;
}

}  // namespace fletch
