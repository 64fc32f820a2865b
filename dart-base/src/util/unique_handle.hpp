#pragma once

#include <utility>

namespace fletch {

/// Owns a handle that is not a pointer. `Traits` gives its `Type`, its `null()` and how to `release` it.
template <typename Traits>
class UniqueHandle {
 public:
  using Type = typename Traits::Type;

  UniqueHandle() = default;
  explicit UniqueHandle(Type handle) : handle_(handle) {}
  UniqueHandle(UniqueHandle&& other) noexcept : handle_(other.disown()) {}
  UniqueHandle& operator=(UniqueHandle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~UniqueHandle() {
    if (*this) Traits::release(handle_);
  }

  explicit operator bool() const { return handle_ != Traits::null(); }
  [[nodiscard]] Type get() const { return handle_; }
  /// Output parameter for the call that creates or completes the handle.
  Type* out() { return &handle_; }
  Type disown() { return std::exchange(handle_, Traits::null()); }

 private:
  Type handle_ = Traits::null();
};

}  // namespace fletch
