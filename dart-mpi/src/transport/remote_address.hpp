#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "dart-base/src/util/arithmetic.hpp"

namespace fletch {

class StaticWindow;

/// How other units reach a heap: the first `window_size` offsets through a static window, and the rest through the
/// dynamic window, in regions whose boundaries are equal on all units.
struct HeapRoute {
  const StaticWindow* window = nullptr;
  std::uint64_t window_size = 0;
  /// Regions grow by at most a quarter, because attaching one may pin it. Otherwise they double.
  bool has_small_regions = false;

  [[nodiscard]] bool is_in_window(std::uint64_t offset) const { return offset < window_size; }

  // The bounds of the dynamic window's region that contains `offset`.

  [[nodiscard]] std::uint64_t get_region_start(std::uint64_t offset) const {
    return offset & ~(get_region_size(offset) - 1);
  }
  [[nodiscard]] std::uint64_t get_region_end(std::uint64_t offset) const {
    return (offset | (get_region_size(offset) - 1)) + 1;
  }
  [[nodiscard]] std::uint64_t get_region_size(std::uint64_t offset) const {
    return has_small_regions ? std::max<std::uint64_t>(std::bit_floor(offset) / 4, kMiB)
                             : std::max<std::uint64_t>(std::bit_floor(offset), 16 * kMiB);
  }
};

/// The target of an MPI one-sided operation.
struct RemoteAddress {
  int unit = 0;
  const HeapRoute* route = nullptr;  // Null for registered private memory.
  std::uint64_t origin = 0;          // The address, in that unit, of the heap or registration.
  std::uint64_t offset = 0;

  [[nodiscard]] std::uint64_t address() const { return origin + offset; }
  [[nodiscard]] RemoteAddress operator+(std::size_t bytes) const { return {unit, route, origin, offset + bytes}; }

  /// Null for the dynamic window.
  [[nodiscard]] const StaticWindow* get_window() const {
    return route != nullptr && route->is_in_window(offset) ? route->window : nullptr;
  }

  /// One MPI operation must stay within one static window or attached region. This is the distance to its end.
  [[nodiscard]] std::uint64_t get_remaining_bytes() const {
    if (route == nullptr) return UINT64_MAX / 2;
    return (route->is_in_window(offset) ? route->window_size : route->get_region_end(offset)) - offset;
  }

  /// Equal for locations of one static window or attached region.
  [[nodiscard]] std::uint64_t region() const {
    constexpr std::uint64_t kWindowFlag = std::uint64_t{1} << 63;  // No user-space address has this bit.
    if (route == nullptr) return origin;
    return route->is_in_window(offset) ? reinterpret_cast<std::uintptr_t>(route->window) | kWindowFlag
                                       : origin + route->get_region_end(offset) - 1;
  }
};

}  // namespace fletch
