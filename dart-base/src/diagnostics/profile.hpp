#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace fletch {

struct CallTotals {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  uint64_t ns = 0;

  CallTotals& operator+=(const CallTotals& other) {
    calls += other.calls;
    bytes += other.bytes;
    ns += other.ns;
    return *this;
  }
};

struct CallKey {
  std::string call;
  bool off_node = false;

  auto operator<=>(const CallKey&) const = default;
};

using CallTable = std::map<CallKey, CallTotals>;

std::string serialize_calls(const CallTable& table);
void merge_serialized_calls(const std::string& serialized, CallTable& table);

/// What DART_PROFILE prints. The vectors have one entry for each unit.
struct Profile {
  CallTable calls;  ///< Summed over the units.
  uint64_t elapsed_ns = 0;
  std::vector<uint64_t> waited_for_ns;  ///< Maximum, over all units, of the total time waited for this unit.
  std::vector<uint64_t> waiting_ns;     ///< Total time that this unit waited.
};

std::string format_profile(const Profile& profile);

}  // namespace fletch
