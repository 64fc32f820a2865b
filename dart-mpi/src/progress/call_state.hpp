#pragma once

#include <cstdint>

#include "dart-base/src/util/error.hpp"

namespace fletch {

/// What the runtime keeps for each thread.
struct CallState {
  const char* name = "";              // The public call under way.
  std::uint64_t bytes = 0;            // For the profile.
  bool off_node = false;              // Likewise.
  bool has_unfenced_put = false;      // Whether a put to shared memory may still sit in the store buffer.
  bool is_oversubscribed = false;     // Whether the last yield let another process run.
  bool has_propagated_error = false;  // Whether the other members of a collective know of the current failure.
  bool is_in_handler = false;         // Whether the handler of a remote call is running.
  bool is_serving_calls = false;      // Whether the progress callback may run such handlers.
  std::uint8_t callback_count = 0;
};

inline constinit thread_local CallState call_state;

/// For calls that wait for another unit's program, which may itself be waiting for this unit's handlers.
inline void require_outside_handler() {
  if (call_state.is_in_handler) fail(DART_ERR_INVAL, "a blocking call is not allowed in the handler of a remote call");
}

inline void record_traffic(std::uint64_t bytes, bool off_node) {
  call_state.bytes = bytes;
  call_state.off_node = off_node;
}

}  // namespace fletch
