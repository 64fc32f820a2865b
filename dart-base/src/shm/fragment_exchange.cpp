#include "dart-base/src/shm/fragment_exchange.hpp"

#include <algorithm>

#include "dart-base/src/util/assert.hpp"
#include "dart-base/src/util/copy.hpp"

namespace fletch {

// A workspace's data is: | ring | one eager slot for each receiver | one PairEntry for each partner |

std::size_t FragmentExchange::get_workspace_bytes(int member_count) {
  return Workspace::kRingBytes + kEagerAreaBytes + member_count * sizeof(PairEntry);
}

FragmentExchange::PairEntry& FragmentExchange::get_entry(WorkspaceHeader& header, int partner) {
  return reinterpret_cast<PairEntry*>(header.data() + Workspace::kRingBytes + kEagerAreaBytes)[partner];
}

std::byte* FragmentExchange::get_eager_slot(WorkspaceHeader& header, int receiver) const {
  const std::size_t stride = options_.uniform_bytes != 0 ? options_.uniform_bytes : eager_bytes_;
  return header.data() + Workspace::kRingBytes + receiver * stride;
}

FragmentExchange::FragmentExchange(Workspace& workspace, const BlockMap& blocks, Options options)
    : workspace_(workspace),
      blocks_(blocks),
      options_(options),
      me_(workspace.my_index()),
      size_(workspace.size()),
      eager_bytes_(std::min(kMaxEagerBytes, round_down(kEagerAreaBytes / size_, kCacheLine))) {
  WorkspaceHeader& own = workspace.own();
  const auto find_offset = [&](std::span<const std::byte> block) {
    return options.is_in_place ? WorkspaceHeader::kNoOffset : workspace.find_offset(block);
  };
  std::size_t position = 0;
  for (int step = 0; step < size_; ++step) {
    const int partner = get_partner(step);
    if (partner == me_) continue;
    const std::span<const std::byte> source = blocks.get_send_block(partner);
    const std::span<std::byte> destination = blocks.get_receive_block(partner);
    if (is_large(partner, std::max(source.size(), destination.size()))) {
      get_entry(own, partner) = {position, find_offset(source), find_offset(destination)};
    }
    if (is_large(partner, source.size())) {
      position += round_up(source.size(), kCacheLine);
    } else if (!source.empty()) {
      copy_bytes(get_eager_slot(own, partner), source.data(), source.size());
    }
  }
  send_step_ = release_step_ = pull_step_ = position == 0 ? size_ : find_send_step(0);
}

FragmentExchange::Mode FragmentExchange::select_mode(const PairEntry& sender, const PairEntry& receiver) const {
  const bool can_pull = sender.source_offset != WorkspaceHeader::kNoOffset;
  const bool can_push = receiver.destination_offset != WorkspaceHeader::kNoOffset;
  if (can_push && (options_.prefers_push || !can_pull)) return Mode::kPush;
  return can_pull ? Mode::kPull : Mode::kStream;
}

int FragmentExchange::find_send_step(int step) const {
  while (step < size_ && !is_large(get_partner(step), blocks_.get_send_block(get_partner(step)).size())) ++step;
  return step;
}

int FragmentExchange::find_receive_step(int step) const {
  while (step < size_ && !is_large(get_partner(step), blocks_.get_receive_block(get_partner(step)).size())) ++step;
  return step;
}

bool FragmentExchange::advance() {
  if (receive_step_ < 0) {
    receive_eager_blocks();
    return true;
  }
  const bool has_sent = send_step_ < size_ ? send_fragment() : test_pulls();
  return (receive_step_ < size_ && receive_fragment()) || has_sent;
}

void FragmentExchange::receive_eager_blocks() {
  receive_step_ = size_;
  for (int step = 0; step < size_; ++step) {
    const int sender = get_partner(step);
    const std::span<std::byte> block = blocks_.get_receive_block(sender);
    if (is_large(sender, block.size())) {
      receive_step_ = std::min(receive_step_, step);
    } else if (sender != me_ && !block.empty()) {
      // In place, the block for `sender` has the same size, so it is already staged.
      copy_bytes(block.data(), get_eager_slot(workspace_.get_peer(sender), me_), block.size());
    }
  }
}

std::size_t FragmentExchange::get_unread_bytes(int step, Mode mode) {
  const int receiver = get_partner(step);
  WorkspaceHeader& peer = workspace_.get_peer(receiver);
  if (select_mode(get_entry(workspace_.own(), receiver), get_entry(peer, me_)) != mode) return 0;
  const std::size_t bytes = blocks_.get_send_block(receiver).size();
  const std::uint64_t step_start = static_cast<std::uint64_t>(step) << kStepShift;
  return step_start + bytes - std::clamp(peer.consumed.load(std::memory_order_acquire), step_start, step_start + bytes);
}

bool FragmentExchange::has_ring_capacity(std::size_t end) {
  while (released_position_ + Workspace::kRingBytes < end) {
    FLETCH_ASSERT(release_step_ <= send_step_);
    const int receiver = get_partner(release_step_);
    const std::size_t unread_bytes = get_unread_bytes(release_step_, Mode::kStream);
    released_position_ =
        get_entry(workspace_.own(), receiver).position + blocks_.get_send_block(receiver).size() - unread_bytes;
    if (unread_bytes != 0) return released_position_ + Workspace::kRingBytes >= end;
    release_step_ = find_send_step(release_step_ + 1);
  }
  return true;
}

bool FragmentExchange::send_fragment() {
  const int receiver = get_partner(send_step_);
  const std::span<const std::byte> block = blocks_.get_send_block(receiver);
  const PairEntry& source = get_entry(workspace_.own(), receiver);
  const PairEntry& destination = get_entry(workspace_.get_peer(receiver), me_);
  const Mode mode = select_mode(source, destination);
  std::span<const std::byte> fragment = block.subspan(send_offset_);
  if (mode != Mode::kPull)
    fragment = fragment.first(std::min(fragment.size(), get_stream_fragment_bytes(block.size())));
  if (mode == Mode::kStream) {
    if (!has_ring_capacity(source.position + send_offset_ + fragment.size())) return false;
    ring_.write(workspace_, source.position + send_offset_, fragment, block.size());
  } else if (mode == Mode::kPush) {
    copy_bytes(workspace_.to_address(destination.destination_offset) + send_offset_, fragment.data(), fragment.size());
  }
  send_offset_ += fragment.size();
  if (mode == Mode::kStream || (mode == Mode::kPush && send_offset_ == block.size())) {
    workspace_.own().produced.store(source.position + send_offset_, std::memory_order_release);
  }
  if (send_offset_ == block.size()) {
    send_step_ = find_send_step(send_step_ + 1);
    send_offset_ = 0;
  }
  return true;
}

bool FragmentExchange::receive_fragment() {
  const int sender = get_partner(receive_step_);
  const std::span<std::byte> block = blocks_.get_receive_block(sender);
  WorkspaceHeader& peer = workspace_.get_peer(sender);
  const PairEntry& source = get_entry(peer, me_);
  const Mode mode = select_mode(source, get_entry(workspace_.own(), sender));
  std::size_t end = block.size();
  if (mode != Mode::kPush) end = std::min(end, receive_offset_ + Workspace::kMaxFragmentBytes);
  if (mode != Mode::kPull) {
    const std::size_t produced = peer.produced.load(std::memory_order_acquire);
    end = std::min(end, produced - std::min(produced, source.position));
  }
  if (options_.is_in_place && send_step_ <= receive_step_) {
    end = send_step_ < receive_step_ ? 0 : std::min(end, send_offset_);
  }
  if (end <= receive_offset_) return false;

  const std::span<std::byte> fragment = block.subspan(receive_offset_, end - receive_offset_);
  if (mode == Mode::kStream) {
    copy_from_ring(peer, source.position + receive_offset_, fragment);
  } else if (mode == Mode::kPull) {
    copy_bytes(fragment.data(), workspace_.to_address(source.source_offset) + receive_offset_, fragment.size());
  }
  receive_offset_ = end;
  if (mode == Mode::kStream || end == block.size()) {
    workspace_.own().consumed.store((static_cast<std::uint64_t>(receive_step_) << kStepShift) + end,
                                    std::memory_order_release);
  }
  if (end == block.size()) {
    receive_step_ = find_receive_step(receive_step_ + 1);
    receive_offset_ = 0;
  }
  return true;
}

bool FragmentExchange::test_pulls() {
  const int first_step = pull_step_;
  while (pull_step_ < size_ && get_unread_bytes(pull_step_, Mode::kPull) == 0) {
    pull_step_ = find_send_step(pull_step_ + 1);
  }
  return pull_step_ != first_step;
}

}  // namespace fletch
