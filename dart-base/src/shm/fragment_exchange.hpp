#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "dart-base/src/shm/fragment_stream.hpp"
#include "dart-base/src/shm/workspace.hpp"

namespace fletch {

/// Moves a different block between each pair of members: scatter, gather and all-to-all. The caller copies its own.
///
/// Small blocks are staged before the synchronizing step, so they never wait behind a large one. The others go in the
/// order of a pairwise exchange, in which members i and j meet in step (i + j) mod size: with one copy if either end is
/// in shared memory, and otherwise through the sender's ring, of which the current block may use all. A member waits
/// only for its partners.
class FragmentExchange {
 public:
  struct Options {
    std::size_t uniform_bytes = 0;  // If not 0, on all members, the size of every block that is not empty.
    bool prefers_push = false;  // On all members. Senders copy if both ends are shared, which parallelizes a gather.
    bool is_in_place = false;   // The block from a member may overwrite the block for it.
  };

  static std::size_t get_workspace_bytes(int member_count);

  /// Construct it before the synchronizing step, which must verify that both ends agree on each block's size.
  FragmentExchange(Workspace& workspace, const BlockMap& blocks, Options options);

  bool advance();
  /// Whether all blocks have arrived and the send buffer may be modified.
  [[nodiscard]] bool is_done() const { return receive_step_ == size_ && pull_step_ == size_; }

 private:
  static constexpr std::size_t kEagerAreaBytes = 128 * kKiB;
  /// A receiver's `consumed` is its step, shifted by this, plus its offset in the step's block.
  static constexpr int kStepShift = 48;

  enum class Mode : std::uint8_t { kStream, kPull, kPush };

  /// What a member publishes about the large blocks that it exchanges with one partner.
  struct PairEntry {
    std::size_t position;  // Of the send block in the member's stream, which `produced` counts.
    std::ptrdiff_t source_offset;
    std::ptrdiff_t destination_offset;
  };

  static PairEntry& get_entry(WorkspaceHeader& header, int partner);
  [[nodiscard]] std::byte* get_eager_slot(WorkspaceHeader& header, int receiver) const;
  [[nodiscard]] Mode select_mode(const PairEntry& sender, const PairEntry& receiver) const;
  [[nodiscard]] int get_partner(int step) const { return step >= me_ ? step - me_ : step - me_ + size_; }
  [[nodiscard]] bool is_large(int partner, std::size_t bytes) const { return partner != me_ && bytes > eager_bytes_; }
  /// The first step from `step` on with a large block.
  [[nodiscard]] int find_send_step(int step) const;
  [[nodiscard]] int find_receive_step(int step) const;
  /// How much of the block of `step` its receiver may still read, if it travels in `mode`.
  std::size_t get_unread_bytes(int step, Mode mode);

  void receive_eager_blocks();
  bool has_ring_capacity(std::size_t end);
  bool send_fragment();
  bool receive_fragment();
  bool test_pulls();

  Workspace& workspace_;
  const BlockMap& blocks_;
  Options options_;
  FragmentWriter ring_;
  int me_;
  int size_;
  std::size_t eager_bytes_;
  int send_step_ = 0;
  std::size_t send_offset_ = 0;
  int receive_step_ = -1;  // -1 until the small blocks are received.
  std::size_t receive_offset_ = 0;
  int release_step_ = 0;               // The ring holds no unread data of earlier steps,
  std::size_t released_position_ = 0;  // nor any below this position.
  int pull_step_ = 0;                  // No receiver of an earlier step still reads the send buffer.
};

}  // namespace fletch
