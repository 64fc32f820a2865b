#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace fletch {

class UnitSet;

enum class WaitKind { kCollective, kLock, kSend, kReceive, kRemote, kSignal, kMpi };

struct WaitReason {
  WaitKind kind = WaitKind::kMpi;
  int team = -1;                     ///< -1 if there is none, or none yet.
  const UnitSet* members = nullptr;  ///< Global ids, for collectives and locks. Must outlive the wait.
  uint64_t sequence_number = 0;      ///< Index of the collective in its team, from 1.
  int peer = -1;                     ///< The global id waited for, if known.
  int64_t tag = 0;                   ///< A message's tag, or a lock's serial within its team.
};

/// A phrase such as "in dart_recv for a message with tag 5 from unit 1".
std::string describe_wait(std::string_view call, const WaitReason& reason);

/// A duration such as "0.3 s" or "42 s".
std::string format_seconds(double seconds);

}  // namespace fletch
