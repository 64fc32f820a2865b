#pragma once

#include <dash/dart/if/dartx/pointer.hpp>
#include <dash/dart/if/dartx/team.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace dartx {

/// Owns zeroed global memory: `count` elements on each member of a team. Created and destroyed collectively.
/// Destroying the team first also frees the memory.
template <Plain T>
class Allocation {
 public:
  Allocation() = default;

  /// `count` may differ between units. `numa` is a node's number or a DARTX_NUMA_ placement.
  Allocation(TeamView team, std::size_t count, std::size_t alignment = alignof(T), int numa = DARTX_NUMA_LOCAL) {
    const std::size_t bytes = detail::compute_saturated_bytes<T>(count);
    dart_gptr_t gptr = DART_GPTR_NULL;
    check(dartx_team_memalloc(team.id(), bytes, DART_TYPE_BYTE, alignment < alignof(T) ? alignof(T) : alignment, numa,
                              &gptr));
    first_ = GlobalPtr<T>(gptr);
    team_serial_ = dartx_team_serial(team.id());
    local_ = GlobalSpan<T>(at(team.rank()), count).direct();
  }

  Allocation(Allocation&& other) noexcept
      : first_(std::exchange(other.first_, {})),
        local_(std::exchange(other.local_, {})),
        team_serial_(other.team_serial_) {}
  Allocation& operator=(Allocation&& other) noexcept {
    Allocation temporary(std::move(other));
    std::swap(first_, temporary.first_);
    std::swap(local_, temporary.local_);
    std::swap(team_serial_, temporary.team_serial_);
    return *this;
  }
  ~Allocation() {
    if (first_ && dartx_team_serial(first_.handle().teamid) == team_serial_) {
      dart_team_memfree(first_.handle());
    }
  }

  /// The caller's own part.
  [[nodiscard]] std::span<T> local() const noexcept { return local_; }

  [[nodiscard]] GlobalPtr<T> at(int rank, std::size_t index = 0) const noexcept {
    constexpr std::size_t kMaxIndex = PTRDIFF_MAX / sizeof(T);  // Out of bounds, without wrapping around.
    return first_.on(rank) + static_cast<std::ptrdiff_t>(index < kMaxIndex ? index : kMaxIndex);
  }

  /// A member's part, with that member's own element count. Local.
  [[nodiscard]] GlobalSpan<T> part(int rank) const {
    void* address = nullptr;
    std::size_t bytes = 0;
    check(dartx_gptr_direct(at(rank).handle(), &address, &bytes));
    return {at(rank), bytes / sizeof(T)};
  }

  /// Completes the caller's pending updates of this memory, on every unit.
  void flush() const { check(dart_flush_all(first_.handle())); }

 private:
  GlobalPtr<T> first_;
  std::span<T> local_;
  std::uint64_t team_serial_ = 0;
};

}  // namespace dartx
