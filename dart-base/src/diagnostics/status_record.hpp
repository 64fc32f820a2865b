#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace fletch {

// Binary layout that a unit writes and the `fletch` command reads from another process. All zeros is the empty state,
// and only touched pages use memory.

inline constexpr const char* kStatusRecordName = "fletch-status";
inline constexpr uint64_t kStatusRecordMagic = 0x01'48'43'54'45'4c'46;  // "FLETCH", then the layout's version

/// The clock of records and traces.
inline uint64_t get_monotonic_ns() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct StatusHeader {
  uint64_t magic;
  uint64_t job_id;
  int32_t unit;
  int32_t size;
  int64_t pid;  ///< Distinguishes the unit from its forked children, which inherit the record.
};

/// One thread's wait. A reader accepts a published slot only if two successive copies of it match.
struct alignas(128) WaitSlot {
  enum State : uint32_t { kFree, kClaimed, kPublished };

  uint32_t state;
  uint32_t has_members;       ///< Whether this slot's bitmap is filled in.
  uint64_t serial;            ///< Counts the waits that have used this slot.
  uint64_t transition_count;  ///< Counts wait starts and ends, except those of nested waits, which are polls.
  uint64_t since_ns;
  uint64_t sequence_number;
  int64_t tag;
  int32_t kind;
  int32_t team;
  int32_t peer;
  std::array<char, 64> call;

  [[nodiscard]] bool is_same_wait(const WaitSlot& later) const {
    return state == kPublished && later.state == kPublished && serial == later.serial && since_ns == later.since_ns &&
           sequence_number == later.sequence_number && tag == later.tag && kind == later.kind && team == later.team &&
           call == later.call;
  }
  [[nodiscard]] std::string_view get_call_name() const { return {call.data(), strnlen(call.data(), call.size())}; }
};

struct StatusRecord {
  static constexpr size_t kWaitSlots = 64;
  static constexpr size_t kLockSlots = 4096;
  static constexpr size_t kMaxTeams = size_t{1} << 15;
  static constexpr int kLockSerialBits = 47;

  StatusHeader header;
  std::array<WaitSlot, kWaitSlots> waits;
  std::array<uint64_t, kMaxTeams> team_sequence_numbers;  ///< Number of collectives started, by team id.
  std::array<uint64_t, kLockSlots> held_locks;            ///< Hash set of `make_lock_key` values.
  // One bitmap of members for each wait slot follows.

  static constexpr size_t get_bitmap_bytes(int unit_count) { return (static_cast<size_t>(unit_count) + 7) / 8; }
  static constexpr size_t get_bitmap_offset(size_t slot, int unit_count) {
    return sizeof(StatusRecord) + slot * get_bitmap_bytes(unit_count);
  }
  static constexpr size_t get_total_bytes(int unit_count) { return get_bitmap_offset(kWaitSlots, unit_count); }

  static constexpr uint64_t make_lock_key(int team, int64_t serial) {
    return (static_cast<uint64_t>(team + 1) << kLockSerialBits) | static_cast<uint64_t>(serial);
  }
  static constexpr int get_lock_team(uint64_t key) { return static_cast<int>(key >> kLockSerialBits) - 1; }
  static constexpr int64_t get_lock_serial(uint64_t key) {
    return static_cast<int64_t>(key & ((uint64_t{1} << kLockSerialBits) - 1));
  }
};

}  // namespace fletch
