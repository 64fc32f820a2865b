#pragma once

#include <dash/dart/if/dartx/future.hpp>

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace dartx {
namespace detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_unrelated_pointers(dart_gptr_t a, dart_gptr_t b) {
  const auto describe = [](dart_gptr_t gptr) {
    return "(teamid=" + std::to_string(gptr.teamid) + ", segid=" + std::to_string(gptr.segid) +
           ", unitid=" + std::to_string(gptr.unitid) + ")";
  };
  throw Error(DART_ERR_INVAL,
              "dartx::GlobalPtr: cannot subtract pointers into different parts: " + describe(a) + " - " + describe(b));
}

/// The offset of `field` in a T. In the Itanium C++ ABI, that is the representation of a pointer to a data member.
template <typename T, typename Member, typename Class>
std::uint64_t get_member_offset(Member Class::* field) noexcept {
  return std::bit_cast<std::uint64_t>(static_cast<Member T::*>(field));
}

}  // namespace detail

/// Points to a T on any member of a team. It can be stored in global memory and sent to other members.
template <typename T>
class GlobalPtr {
 public:
  GlobalPtr() = default;
  explicit GlobalPtr(dart_gptr_t gptr) noexcept : gptr_(gptr) {}

  /// False for the default value, and for all zeros, which a new allocation of pointers holds.
  explicit operator bool() const noexcept { return !DART_GPTR_ISNULL(gptr_) && !DART_GPTR_EQUAL(gptr_, dart_gptr_t{}); }
  [[nodiscard]] dart_gptr_t handle() const noexcept { return gptr_; }
  [[nodiscard]] int rank() const noexcept { return gptr_.unitid; }

  /// The same position in another member's part.
  [[nodiscard]] GlobalPtr on(int rank) const noexcept {
    constexpr int kRankLimit = 1 << 23;
    GlobalPtr moved = *this;
    // The field has 24 bits: a rank that does not fit must not wrap around to a valid one.
    moved.gptr_.unitid = rank >= 0 && rank < kRankLimit ? rank : -1;
    return moved;
  }

  GlobalPtr& operator+=(std::ptrdiff_t count) noexcept {
    gptr_.addr_or_offs.offset += static_cast<std::uint64_t>(count) * sizeof(T);
    return *this;
  }
  GlobalPtr& operator-=(std::ptrdiff_t count) noexcept { return *this += -count; }
  GlobalPtr& operator++() noexcept { return *this += 1; }
  GlobalPtr& operator--() noexcept { return *this -= 1; }
  friend GlobalPtr operator+(GlobalPtr pointer, std::ptrdiff_t count) noexcept { return pointer += count; }
  friend GlobalPtr operator-(GlobalPtr pointer, std::ptrdiff_t count) noexcept { return pointer += -count; }
  friend bool operator==(GlobalPtr a, GlobalPtr b) noexcept { return DART_GPTR_EQUAL(a.gptr_, b.gptr_) || (!a && !b); }

  /// The distance in elements. Throws unless both point into one unit's part of one allocation.
  friend std::ptrdiff_t operator-(GlobalPtr a, GlobalPtr b) {
    if (a.gptr_.unitid != b.gptr_.unitid || a.gptr_.segid != b.gptr_.segid || a.gptr_.teamid != b.gptr_.teamid)
        [[unlikely]] {
      detail::throw_unrelated_pointers(a.gptr_, b.gptr_);
    }
    return static_cast<std::ptrdiff_t>(a.gptr_.addr_or_offs.offset - b.gptr_.addr_or_offs.offset) /
           static_cast<std::ptrdiff_t>(sizeof(T));
  }

  /// Points to a data member, as in `node.member(&Node::next)`; for an array, to its first element.
  template <typename Member, typename Class>
    requires std::is_object_v<Member> && (std::same_as<T, Class> || std::derived_from<T, Class>)
  [[nodiscard]] GlobalPtr<std::remove_all_extents_t<Member>> member(Member Class::* field) const noexcept {
    dart_gptr_t moved = gptr_;
    moved.addr_or_offs.offset += detail::get_member_offset<T>(field);
    return GlobalPtr<std::remove_all_extents_t<Member>>(moved);
  }

  /// Complete on return.
  [[nodiscard]] T get() const
    requires Plain<T>
  {
    T value;
    check(dart_get_blocking(&value, gptr_, sizeof(T), DART_TYPE_BYTE, DART_TYPE_BYTE));
    return value;
  }
  /// Complete on return.
  void put(const T& value) const
    requires Plain<T>
  {
    check(dart_put_blocking(gptr_, &value, sizeof(T), DART_TYPE_BYTE, DART_TYPE_BYTE));
  }
  Future<T> get_async() const
    requires Plain<T>
  {
    auto value = std::make_shared<T>();
    dart_handle_t request = nullptr;
    check(dart_get_handle(value.get(), gptr_, sizeof(T), DART_TYPE_BYTE, DART_TYPE_BYTE, &request));
    return Future<T>(request, std::move(value));
  }

 private:
  dart_gptr_t gptr_ = DART_GPTR_NULL;
};

/// Consecutive elements on one unit. A transfer moves all of them, so the local range must have the same size.
template <Plain T>
class GlobalSpan {
 public:
  GlobalSpan() = default;
  GlobalSpan(GlobalPtr<T> first, std::size_t count) noexcept : first_(first), size_(count) {}

  [[nodiscard]] GlobalPtr<T> data() const noexcept { return first_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  [[nodiscard]] GlobalSpan subspan(std::size_t offset, std::size_t count) const {
    if (offset > size_ || count > size_ - offset) [[unlikely]] {
      detail::throw_size_error("dartx::GlobalSpan::subspan", offset > size_ ? "offset" : "count",
                               offset > size_ ? offset : count, "exceeds the available element count",
                               offset > size_ ? size_ : size_ - offset);
    }
    return {first_ + static_cast<std::ptrdiff_t>(offset), count};
  }

  /// The elements as plain memory. Empty unless the caller maps them, as it does allocations on its own node.
  [[nodiscard]] std::span<T> direct() const {
    void* address = nullptr;
    std::size_t bytes = 0;
    check(dartx_gptr_direct(first_.handle(), &address, &bytes));
    if (address == nullptr) {
      return {};
    }
    if (size_ > bytes / sizeof(T)) {
      detail::throw_size_error("dartx::GlobalSpan::direct", "size()", size_, "exceeds the available element count",
                               bytes / sizeof(T));
    }
    return {static_cast<T*>(address), size_};
  }

  /// Complete on return.
  void get(std::span<T> into) const {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::get", "into.size()", into);
    check(dart_get_blocking(into.data(), first_.handle(), bytes, DART_TYPE_BYTE, DART_TYPE_BYTE));
  }
  /// Complete on return.
  void put(std::span<const T> from) const {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::put", "from.size()", from);
    check(dart_put_blocking(first_.handle(), from.data(), bytes, DART_TYPE_BYTE, DART_TYPE_BYTE));
  }

  /// `into` must outlive the future.
  Future<> get_async(std::span<T> into) const {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::get_async", "into.size()", into);
    dart_handle_t request = nullptr;
    check(dart_get_handle(into.data(), first_.handle(), bytes, DART_TYPE_BYTE, DART_TYPE_BYTE, &request));
    return Future<>(request);
  }
  /// `from` must outlive the future.
  Future<> put_async(std::span<const T> from) const {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::put_async", "from.size()", from);
    dart_handle_t request = nullptr;
    check(dart_put_handle(first_.handle(), from.data(), bytes, DART_TYPE_BYTE, DART_TYPE_BYTE, &request));
    return Future<>(request);
  }

  /// Puts, then updates `signal` on the same unit. The data is visible before the signal. `from` is reusable on return.
  void put_signal(std::span<const T> from, GlobalPtr<std::uint64_t> signal, std::uint64_t value,
                  Op op = Op::kReplace) const {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::put_signal", "from.size()", from);
    check(dartx_put_signal(first_.handle(), from.data(), bytes, DART_TYPE_BYTE, signal.handle(), value,
                           static_cast<dart_operation_t>(op)));
  }

  /// Updates each element atomically; complete at a flush. `from` is reusable on return.
  void accumulate(std::span<const T> from, Op op) const
    requires Basic<T>
  {
    const std::size_t bytes = get_checked_bytes("dartx::GlobalSpan::accumulate", "from.size()", from);
    check(dart_accumulate_blocking_local(first_.handle(), from.data(), bytes / sizeof(T), kBasicType<T>,
                                         static_cast<dart_operation_t>(op)));
  }

 private:
  [[nodiscard]] std::size_t get_checked_bytes(const char* call, const char* name, std::span<const T> local) const {
    if (local.size() != size_) [[unlikely]] {
      detail::throw_size_error(call, name, local.size(), "differs from the span size", size_);
    }
    return local.size_bytes();
  }

  GlobalPtr<T> first_;
  std::size_t size_ = 0;
};

}  // namespace dartx
