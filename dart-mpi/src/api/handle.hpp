#pragma once

#include <dash/dart/if/dart_communication.h>

#include <cstdint>

#include "dart-base/src/util/assert.hpp"
#include "dart-mpi/src/transport/window.hpp"

namespace fletch {

/// A handle is an integer, not a pointer: it needs no allocation, and a stale one refers to a completed operation. It
/// encodes a Window::CompletionToken or the id of a non-blocking collective.
class Handle {
 public:
  explicit Handle(dart_handle_t handle) : bits_(reinterpret_cast<std::uintptr_t>(handle)) {}

  static dart_handle_t from_completion_token(Window::CompletionToken token) {
    FLETCH_ASSERT(token.unit >= 0 && static_cast<std::uint64_t>(token.unit) < kCollectiveMarker);
    return encode(token.serial, token.unit);
  }
  static dart_handle_t from_collective_id(std::uint64_t id) { return encode(id, kCollectiveMarker); }

  [[nodiscard]] bool is_collective() const { return bits_ % kUnitLimit == kCollectiveMarker; }
  [[nodiscard]] std::uint64_t get_serial() const { return bits_ / kUnitLimit; }
  [[nodiscard]] Window::CompletionToken make_completion_token() const {
    return {static_cast<int>(bits_ % kUnitLimit), get_serial()};
  }

 private:
  static constexpr std::uint64_t kUnitLimit = std::uint64_t{1} << 23;  // The range of a global pointer's `unitid`.
  static constexpr std::uint64_t kCollectiveMarker = kUnitLimit - 1;

  static dart_handle_t encode(std::uint64_t serial, std::uint64_t unit) {
    return reinterpret_cast<dart_handle_t>(serial * kUnitLimit + unit);  // NOLINT(performance-no-int-to-ptr)
  }

  std::uint64_t bits_;
};

}  // namespace fletch
