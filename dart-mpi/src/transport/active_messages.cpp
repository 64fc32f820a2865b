#include "dart-mpi/src/transport/active_messages.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

ActiveMessages::ActiveMessages(const MessagePlan& plan, const PacketRouter::Links& links,
                               std::span<dartx_rpc_cursor_t> cursors, std::uintptr_t base_key, Dispatch dispatch)
    : plan_(plan),
      cursors_(cursors),
      base_key_(base_key),
      dispatch_(std::move(dispatch)),
      send_buffers_(plan.size()),
      router_(plan, links, [this](int source, ByteView runs) { dispatch_runs(source, runs); }) {
  open_targets_.reserve(plan.size());
}

ActiveMessages::~ActiveMessages() { std::ranges::fill(cursors_, dartx_rpc_cursor_t{}); }

bool ActiveMessages::append(int target, std::uint32_t stream, ByteView item) {
  FLETCH_ASSERT(!item.empty());
  dartx_rpc_cursor_t& entry = cursors_[target];
  const std::uintptr_t key = base_key_ + stream;
  const std::size_t required_bytes = item.size() + (entry.key == key ? 0 : sizeof(RunHeader));
  const bool is_full = entry.cursor != nullptr && std::cmp_greater(required_bytes, entry.limit - entry.cursor);
  if (is_full) submit_packet(target);
  if (entry.cursor == nullptr) {
    if (sizeof(PacketHeader) + sizeof(RunHeader) + item.size() > plan_.get_send_buffer_bytes(target)) {
      submit_fragments(target, stream, item);
      return true;
    }
    open_packet(target);
  } else if (entry.key != key) {
    close_run(target);
  }
  if (entry.key != key) {
    SendBuffer& buffer = send_buffers_[target];
    buffer.run_offset = reinterpret_cast<std::byte*>(entry.cursor) - buffer.data.get();
    entry.cursor += sizeof(RunHeader);
    entry.key = key;
  }
  std::memcpy(entry.cursor, item.data(), item.size());
  entry.cursor += item.size();
  // A flush can congest the route too. It closes the packet, so the next item always comes through here.
  return (is_full && is_poll_due(target)) || router_.is_congested(target);
}

/// Call for each filled packet. A poll visits each ring and each pending send, which a routed packet is too small for.
bool ActiveMessages::is_poll_due(int target) {
  constexpr std::size_t kRoutedBytesPerPoll = 8 * kKiB;
  bytes_since_poll_ += plan_.get_send_buffer_bytes(target);
  if (plan_.is_routed && bytes_since_poll_ < kRoutedBytesPerPoll) return false;
  bytes_since_poll_ = 0;
  return true;
}

void ActiveMessages::open_packet(int target) {
  SendBuffer& buffer = send_buffers_[target];
  const std::size_t capacity = plan_.get_send_buffer_bytes(target);
  if (!buffer.data) buffer.data = std::make_unique_for_overwrite<std::byte[]>(capacity);
  if (!std::exchange(buffer.is_listed, true)) open_targets_.push_back(target);
  char* start = reinterpret_cast<char*>(buffer.data.get());
  cursors_[target] = {.cursor = start + sizeof(PacketHeader), .limit = start + capacity, .key = 0};
}

void ActiveMessages::close_run(int target) {
  const dartx_rpc_cursor_t& entry = cursors_[target];
  std::byte* start = send_buffers_[target].data.get() + send_buffers_[target].run_offset;
  const auto size = static_cast<std::uint32_t>(reinterpret_cast<std::byte*>(entry.cursor) - start - sizeof(RunHeader));
  const RunHeader header{static_cast<std::uint32_t>(entry.key - base_key_), size, 0};
  std::memcpy(start, &header, sizeof(header));
}

void ActiveMessages::submit_packet(int target) {
  close_run(target);
  router_.submit(target, {send_buffers_[target].data.get(), reinterpret_cast<std::byte*>(cursors_[target].cursor)});
  cursors_[target] = {};
}

void ActiveMessages::submit_fragments(int target, std::uint32_t stream, ByteView item) {
  const std::size_t max_bytes = plan_.get_max_packet_bytes(target) - sizeof(PacketHeader) - sizeof(RunHeader);
  ByteBuffer packet;
  for (std::size_t offset = 0; offset < item.size(); offset += max_bytes) {
    const ByteView fragment = item.subspan(offset, std::min(max_bytes, item.size() - offset));
    const std::uint32_t flags =
        (offset != 0 ? RunHeader::kResumes : 0) | (offset + max_bytes < item.size() ? RunHeader::kContinues : 0);
    packet.resize(sizeof(PacketHeader));
    append_bytes(packet, view_header(RunHeader{stream, static_cast<std::uint32_t>(fragment.size()), flags}));
    append_bytes(packet, fragment);
    router_.submit(target, packet);
  }
}

void ActiveMessages::flush() {
  for (; !open_targets_.empty(); open_targets_.pop_back()) {
    const int target = open_targets_.back();
    if (cursors_[target].cursor != nullptr) submit_packet(target);
    send_buffers_[target].is_listed = false;
  }
  router_.flush();
  if (router_.has_unsent_packets()) router_.advance_sends();
}

void ActiveMessages::dispatch_runs(int source, ByteView runs) {
  while (!runs.empty()) {
    const auto header = load_header<RunHeader>(runs);
    const ByteView items = runs.subspan(sizeof(header), header.size);
    runs = runs.subspan(sizeof(header) + header.size);
    if (header.flags == 0) {
      dispatch_(header.stream, source, items);
      continue;
    }
    // The entry is out of the table while it grows, so that an item is dropped whole if either side ran out of memory.
    auto entry = partial_items_.extract(source);
    const bool is_first = (header.flags & RunHeader::kResumes) == 0;
    if (!is_first && !entry) continue;
    ByteBuffer item = is_first ? ByteBuffer() : std::move(entry.mapped());
    append_bytes(item, items);
    if ((header.flags & RunHeader::kContinues) != 0) {
      partial_items_.emplace(source, std::move(item));
    } else {
      dispatch_(header.stream, source, item);
    }
  }
}

}  // namespace fletch
