// Global memory that one unit allocates alone: dart_memalloc with types.
#pragma once

#include <dash/dart/if/dartx/pointer.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace dartx {

/// A plain type that needs no more alignment than dart_memalloc gives.
template <typename T>
concept LocallyAllocatable = Plain<T> && alignof(T) <= alignof(std::max_align_t);

/// Uninitialized elements on the caller, which every unit can access. The pointer's rank is the caller's global id.
template <LocallyAllocatable T>
[[nodiscard]] GlobalPtr<T> allocate(std::size_t count = 1) {
  dart_gptr_t gptr = DART_GPTR_NULL;
  check(dart_memalloc(detail::compute_saturated_bytes<T>(count), DART_TYPE_BYTE, &gptr));
  return GlobalPtr<T>(gptr);
}

/// Frees a result of allocate(), on the unit that allocated it.
template <typename T>
void deallocate(GlobalPtr<T> first) {
  check(dart_memfree(first.handle()));
}

/// Owns a result of allocate(). Other units must have stopped using it when it is destroyed.
template <LocallyAllocatable T>
class LocalAllocation {
 public:
  LocalAllocation() = default;
  explicit LocalAllocation(std::size_t count)
      : elements_(allocate<T>(count), count), runtime_serial_(dartx_team_serial(DART_TEAM_ALL)) {}
  LocalAllocation(LocalAllocation&& other) noexcept
      : elements_(std::exchange(other.elements_, {})), runtime_serial_(other.runtime_serial_) {}
  LocalAllocation& operator=(LocalAllocation&& other) noexcept {
    LocalAllocation temporary(std::move(other));
    std::swap(elements_, temporary.elements_);
    std::swap(runtime_serial_, temporary.runtime_serial_);
    return *this;
  }
  ~LocalAllocation() {
    if (elements_.data() && dartx_team_serial(DART_TEAM_ALL) == runtime_serial_) {
      dart_memfree(elements_.data().handle());
    }
  }

  [[nodiscard]] std::span<T> local() const { return elements_.size() == 0 ? std::span<T>() : elements_.direct(); }
  /// What to send to other units.
  [[nodiscard]] GlobalSpan<T> global() const noexcept { return elements_; }

 private:
  GlobalSpan<T> elements_;
  std::uint64_t runtime_serial_ = 0;  // dart_exit frees the memory too.
};

}  // namespace dartx
