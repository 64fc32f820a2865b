#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "dart-base/src/shm/collective_descriptor.hpp"
#include "dart-base/src/topology/team_topology.hpp"
#include "dart-base/src/util/arithmetic.hpp"
#include "dart-base/src/util/assert.hpp"

namespace fletch {

/// What a unit publishes to its local peers in one step: exactly one cache line.
struct alignas(kCacheLine) ControlLine {
  static constexpr std::size_t kDataBytes = 40;

  /// For a line whose data is the offset of a buffer in shared memory.
  void set_offset(std::ptrdiff_t offset) { std::memcpy(data.data(), &offset, sizeof(offset)); }
  [[nodiscard]] std::ptrdiff_t get_offset() const {
    std::ptrdiff_t offset = 0;
    std::memcpy(&offset, data.data(), sizeof(offset));
    return offset;
  }

  std::array<std::byte, kDataBytes> data;
  CollectiveDescriptor descriptor;
  std::atomic<std::uint64_t> sequence_number;
};
static_assert(sizeof(ControlLine) == kCacheLine);

/// One unit's shared memory for one team id. Only that unit writes it, and its sequence numbers never decrease, even
/// when the id is reused. Lines are padded to two cache lines, because processors prefetch those in pairs.
struct Slot {
  struct alignas(2 * kCacheLine) PaddedLine {
    ControlLine line;
  };

  std::array<PaddedLine, 2> lines;
  ControlLine release_line;             // One suffices: a child's next line shows that it has read this one.
  std::atomic<std::uint64_t> finished;  // The last sequence number whose lines this unit has read.
};

/// The slots of a team's members on one node. In each step a member writes one line, which any other may read.
///
/// The lines are double-buffered. A unit can start step n + 2 only after all members have started n + 1, and so after
/// all have read n.
class ShmAllgather {
 public:
  /// Counts steps only.
  explicit ShmAllgather(std::uint64_t last_sequence_number) : sequence_number_(last_sequence_number) {}
  /// `first_slot` is the slot of local rank 0, and `stride` the distance in bytes between the slots of consecutive
  /// local ranks. `last_sequence_number` is equal on all members, and at least as high as any that they have stored in
  /// these slots.
  ShmAllgather(Slot* first_slot, std::size_t stride, const TeamTopology& topology, std::uint64_t last_sequence_number)
      : first_slot_(reinterpret_cast<std::byte*>(first_slot)),
        stride_(stride),
        local_members_(&topology.local_members),
        size_(topology.local_members.size()),
        my_index_(topology.my_index),
        own_slot_(&get_slot(my_index_)),
        sequence_number_(last_sequence_number) {}

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int my_index() const { return my_index_; }
  [[nodiscard]] std::uint64_t sequence_number() const { return sequence_number_; }

  /// The line for the next step, to fill before `start_step`.
  ControlLine& get_send_line() { return own_slot_->lines[(sequence_number_ + 1) % 2].line; }

  void start_step() {
    ++sequence_number_;
    awaited_index_ = 0;
  }

  ControlLine& get_own_line() { return own_slot_->lines[sequence_number_ % 2].line; }
  ControlLine& get_own_release_line() { return own_slot_->release_line; }

  /// `line` is one of this member's own.
  void publish(ControlLine& line, const CollectiveDescriptor& descriptor) const {
    FLETCH_ASSERT(line.sequence_number.load(std::memory_order_relaxed) < sequence_number_);
    line.descriptor = descriptor;
    line.sequence_number.store(sequence_number_, std::memory_order_release);
  }

  /// Valid from when `is_current` holds for them until `finish`.
  [[nodiscard]] const ControlLine& get_line(int index) const {
    return get_slot(index).lines[sequence_number_ % 2].line;
  }
  [[nodiscard]] const ControlLine& get_release_line(int index) const { return get_slot(index).release_line; }

  [[nodiscard]] bool is_current(const ControlLine& line) const {
    return line.sequence_number.load(std::memory_order_acquire) == sequence_number_;
  }

  /// Whether every member has published its line of this step.
  bool have_all_arrived() {
    for (; awaited_index_ < size(); ++awaited_index_) {
      if (awaited_index_ != my_index_ && !is_current(get_line(awaited_index_))) return false;
    }
    return true;
  }

  /// The first member that had not published at the last `have_all_arrived`.
  [[nodiscard]] int awaited_index() const { return awaited_index_; }

  /// Whether the lines of all other members carry `descriptor`.
  [[nodiscard]] bool do_peers_match(const CollectiveDescriptor& descriptor) const {
    for (int index = 0; index < size(); ++index) {
      if (index != my_index_ && !(get_line(index).descriptor == descriptor)) return false;
    }
    return true;
  }

  void finish() {
    if (size_ <= 1) return;
    FLETCH_ASSERT(own_slot_->finished.load(std::memory_order_relaxed) <= sequence_number_);
    own_slot_->finished.store(sequence_number_, std::memory_order_release);
  }

  /// Whether all members have finished `sequence_number`, so that the buffers that it refers to, or the slot itself,
  /// may be reused.
  [[nodiscard]] bool have_all_finished(std::uint64_t sequence_number) const {
    for (int index = 0; size_ > 1 && index < size_; ++index) {
      if (get_slot(index).finished.load(std::memory_order_acquire) < sequence_number) return false;
    }
    return true;
  }

 private:
  [[nodiscard]] Slot& get_slot(int index) const {
    FLETCH_ASSERT(index >= 0 && index < size_);
    return *reinterpret_cast<Slot*>(first_slot_ + (*local_members_)[index].local_rank * stride_);
  }

  std::byte* first_slot_ = nullptr;
  std::size_t stride_ = 0;
  const LocalRankList* local_members_ = nullptr;
  int size_ = 0;
  int my_index_ = 0;
  int awaited_index_ = 0;
  Slot* own_slot_ = nullptr;
  std::uint64_t sequence_number_;
};

}  // namespace fletch
