#pragma once

#include <dash/dart/if/dartx/error.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace dartx {

/// The predefined operations. kReplace is for atomics only.
enum class Op : dart_operation_t {
  kMin = DART_OP_MIN,
  kMax = DART_OP_MAX,
  kSum = DART_OP_SUM,
  kProduct = DART_OP_PROD,
  kBitAnd = DART_OP_BAND,
  kBitOr = DART_OP_BOR,
  kBitXor = DART_OP_BXOR,
  kAnd = DART_OP_LAND,
  kOr = DART_OP_LOR,
  kXor = DART_OP_LXOR,
  kReplace = DART_OP_REPLACE
};

/// The basic type that corresponds to T, or DART_TYPE_UNDEFINED.
template <typename T>
inline constexpr dart_datatype_t kBasicType = std::is_same_v<T, unsigned char>        ? DART_TYPE_BYTE
                                              : std::is_same_v<T, short>              ? DART_TYPE_SHORT
                                              : std::is_same_v<T, int>                ? DART_TYPE_INT
                                              : std::is_same_v<T, unsigned>           ? DART_TYPE_UINT
                                              : std::is_same_v<T, long>               ? DART_TYPE_LONG
                                              : std::is_same_v<T, unsigned long>      ? DART_TYPE_ULONG
                                              : std::is_same_v<T, long long>          ? DART_TYPE_LONGLONG
                                              : std::is_same_v<T, unsigned long long> ? DART_TYPE_ULONGLONG
                                              : std::is_same_v<T, float>              ? DART_TYPE_FLOAT
                                              : std::is_same_v<T, double>             ? DART_TYPE_DOUBLE
                                              : std::is_same_v<T, long double>        ? DART_TYPE_LONG_DOUBLE
                                                                                      : DART_TYPE_UNDEFINED;

/// A type that atomics and predefined operations work on.
template <typename T>
concept Basic = (kBasicType<T> != DART_TYPE_UNDEFINED);

namespace detail {

// These are variables, not concepts, so that a compiler's error does not list their details.

// std::pair and std::tuple are not trivially copyable, only because of their assignment operators.
template <typename T>
inline constexpr bool kIsCopiedBytewise =
    std::is_trivially_copyable_v<T> ||
    (std::is_class_v<T> && std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>);

template <typename R>
inline constexpr bool kIsContiguous = requires(R& range) { std::span(range); };

template <typename R>
inline constexpr bool kHasConstElements =
    std::is_const_v<typename decltype(std::span(std::declval<R&>()))::element_type>;

}  // namespace detail

/// A type that can be transferred bytewise: its copy constructor and its destructor are trivial.
template <typename T>
concept Plain = detail::kIsCopiedBytewise<T>;

template <typename R>
using Element = typename decltype(std::span(std::declval<R&>()))::value_type;

/// Contiguous plain elements: a vector, an array, a span or a string.
template <typename R>
concept Range = detail::kIsContiguous<R> && Plain<Element<R>>;

/// A range whose elements are not const.
template <typename R>
concept WritableRange = Range<R> && !detail::kHasConstElements<R>;

/// One plain value that is neither a range nor const.
template <typename T>
concept WritableValue = Plain<T> && !detail::kIsContiguous<T> && !std::is_const_v<T>;

namespace detail {

/// Saturates on overflow, so that the runtime rejects the size.
template <typename T>
constexpr std::size_t compute_saturated_bytes(std::size_t count) noexcept {
  return count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T);
}

/// Owns a C handle. A failure of `Destroy` stays in dartx_last_error(), since a destructor cannot throw.
template <typename Handle, Handle kNull, dart_ret_t (*Destroy)(Handle*)>
class UniqueHandle {
 public:
  explicit UniqueHandle(Handle handle = kNull) noexcept : handle_(handle) {}
  UniqueHandle(UniqueHandle&& other) noexcept : handle_(other.release()) {}
  UniqueHandle& operator=(UniqueHandle&& other) noexcept {
    const UniqueHandle previous(std::exchange(handle_, other.release()));
    return *this;
  }
  ~UniqueHandle() {
    if (handle_ != kNull) {
      Destroy(&handle_);
    }
  }

  [[nodiscard]] Handle get() const noexcept { return handle_; }
  [[nodiscard]] Handle* address() noexcept { return &handle_; }
  Handle release() noexcept { return std::exchange(handle_, kNull); }

 private:
  Handle handle_;
};

/// Describes one T to the runtime.
template <Plain T>
class Datatype {
 public:
  Datatype() { check(dart_type_create_custom(sizeof(T), type_.address())); }
  [[nodiscard]] dart_datatype_t get() const noexcept { return type_.get(); }

 private:
  UniqueHandle<dart_datatype_t, DART_TYPE_UNDEFINED, dart_type_destroy> type_;
};

template <Plain T>
  requires Basic<T>
class Datatype<T> {
 public:
  [[nodiscard]] dart_datatype_t get() const noexcept { return kBasicType<T>; }
};

}  // namespace detail
}  // namespace dartx
