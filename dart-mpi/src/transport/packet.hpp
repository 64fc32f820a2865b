#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "dart-base/src/util/assert.hpp"

// The wire format of active messages. A ring record or a network message is a sequence of packets. A packet goes from
// one member to another and is a sequence of runs. A run holds consecutive items of one stream. Nothing is aligned.
namespace fletch {

using ByteView = std::span<const std::byte>;
using ByteBuffer = std::vector<std::byte>;

struct PacketHeader {
  // Values of `target` in packets without runs.
  static constexpr std::int32_t kBundle = -1;  // The rest of the message is for the receiver to forward.
  // The gateway has forwarded the bundle, except for packets whose rings were full. The rest of the message lists their
  // offsets in the bundle, each as a std::uint32_t.
  static constexpr std::int32_t kAnswer = -2;

  std::uint32_t size = sizeof(PacketHeader);  // Includes this header.
  std::int32_t source = 0;
  std::int32_t target = 0;
  std::uint32_t sequence_number = 0;  // Counts the packets from `source` to `target`, modulo 2^32.
};

struct RunHeader {
  // An item that exceeds a packet is split into runs with one fragment each.
  static constexpr std::uint32_t kContinues = 1;  // Another fragment follows this one.
  static constexpr std::uint32_t kResumes = 2;    // Another fragment precedes this one.

  std::uint32_t stream;
  std::uint32_t size : 30;  // Excludes this header.
  std::uint32_t flags : 2;
};

template <typename Header>
Header load_header(ByteView bytes) {
  FLETCH_ASSERT(bytes.size() >= sizeof(Header));
  Header header;
  std::memcpy(&header, bytes.data(), sizeof(header));
  return header;
}

template <typename Header>
ByteView view_header(const Header& header) {
  return std::as_bytes(std::span(&header, 1));
}

inline void append_bytes(ByteBuffer& buffer, ByteView bytes) {
  buffer.insert(buffer.end(), bytes.begin(), bytes.end());
}

/// Calls `visit(header, packet)` for each packet; `packet` includes the header.
template <typename Visit>
void for_each_packet(ByteView packets, Visit visit) {
  while (!packets.empty()) {
    const auto header = load_header<PacketHeader>(packets);
    FLETCH_ASSERT(header.size >= sizeof(header) && header.size <= packets.size());
    visit(header, packets.first(header.size));
    packets = packets.subspan(header.size);
  }
}

}  // namespace fletch
