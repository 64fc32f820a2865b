#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>

#include "dart-base/src/shm/workspace.hpp"

namespace fletch {

/// The blocks that one member sends to and receives from each member of the node, by index.
class BlockMap {
 public:
  [[nodiscard]] virtual std::span<const std::byte> get_send_block(int receiver) const = 0;
  [[nodiscard]] virtual std::span<std::byte> get_receive_block(int sender) const = 0;

 protected:
  ~BlockMap() = default;
};

/// Up to this size, a block in shared memory is staged anyway, so that its sender need not wait for the readers.
constexpr std::size_t kMaxEagerBytes = 8 * kKiB;

/// Small fragments let the reader start early, and large ones need fewer flag updates.
constexpr std::size_t get_stream_fragment_bytes(std::size_t block_bytes) {
  return std::clamp(round_down(block_bytes / 4, kKiB), Workspace::kMinFragmentBytes, Workspace::kMaxFragmentBytes);
}

/// Copies fragments into a member's own ring, with non-temporal stores where those reach the readers faster.
class FragmentWriter {
 public:
  /// Writes `fragment` of a block of `block_bytes` at byte `position` of the stream. Only a call with `position` 0 may
  /// precede the synchronizing step.
  void write(Workspace& workspace, std::size_t position, std::span<const std::byte> fragment, std::size_t block_bytes);

 private:
  std::optional<bool> is_reader_distant_;
};

/// Copies from byte `position` of the stream in a workspace's ring.
void copy_from_ring(WorkspaceHeader& header, std::size_t position, std::span<std::byte> destination);

/// Sends one block to all other members, fragment by fragment through the ring. If the block is in shared memory, they
/// copy it from there. Readers report their position in `consumed`.
class StreamWriter {
 public:
  StreamWriter(Workspace& workspace, std::span<const std::byte> source);

  /// Limits the writer to the first `bytes` of a source that is still being filled.
  void set_available_bytes(std::size_t bytes) { available_bytes_ = std::min(bytes, source_.size()); }
  /// The first call reads no other workspace, so it may precede the synchronizing step.
  bool advance();
  /// Whether the available bytes are published. After the last one, the source may then be modified.
  [[nodiscard]] bool is_done() const {
    return position_ == available_bytes_ && (!has_direct_readers_ || position_ != source_.size());
  }

 private:
  Workspace& workspace_;
  std::span<const std::byte> source_;
  std::size_t available_bytes_;
  std::size_t position_ = 0;
  bool has_direct_readers_ = false;
  CounterMinimum consumed_;
  FragmentWriter ring_;
};

/// Copies what `sender` has published from `position` on to the start of `destination`. Returns the byte count.
std::size_t read_stream(Workspace& workspace, int sender, std::size_t position, std::span<std::byte> destination);

/// Receives the stream of one sender into consecutive destinations.
class StreamReader {
 public:
  StreamReader(Workspace& workspace, int sender) : workspace_(workspace), sender_(sender) {}

  void set_destination(std::span<std::byte> destination) { remaining_ = destination; }
  bool advance();
  [[nodiscard]] bool is_done() const { return remaining_.empty(); }

 private:
  Workspace& workspace_;
  int sender_;
  std::size_t position_ = 0;
  std::span<std::byte> remaining_;
};

/// Every member writes one stream and reads those of all others, one round of kMaxFragmentBytes after another, so that
/// a single `consumed` counter serves all senders. The caller copies its own block.
class StreamAllgather {
 public:
  /// Publishes the first fragment; construct it before the synchronizing step.
  StreamAllgather(Workspace& workspace, const BlockMap& blocks, std::span<const std::byte> source);

  bool advance();
  [[nodiscard]] bool is_done() const { return has_received_all_ && writer_.is_done(); }

 private:
  bool receive_fragment();

  Workspace& workspace_;
  const BlockMap& blocks_;
  StreamWriter writer_;
  std::size_t round_start_ = 0;
  std::size_t position_ = 0;
  int distance_ = 1;  // To the current sender. Staggered, so that not all members read the same unit at once.
  bool needs_next_round_ = false;
  bool has_received_all_ = false;
};

}  // namespace fletch
