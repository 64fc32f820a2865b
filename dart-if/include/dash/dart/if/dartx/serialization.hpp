// The encoding of the arguments and results of remote calls. Needs cereal.
#pragma once

#include <cereal/cereal.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/base_class.hpp>
#include <cereal/types/deque.hpp>
#include <cereal/types/forward_list.hpp>
#include <cereal/types/list.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/unordered_map.hpp>
#include <cereal/types/unordered_set.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace dartx {
namespace detail {

template <typename T>
inline constexpr bool kIsCerealWrapper = std::is_base_of_v<cereal::traits::detail::BaseCastBase, T>;
template <typename T>
inline constexpr bool kIsCerealWrapper<cereal::BinaryData<T>> = true;

/// Refers to memory that the target cannot read.
template <typename T>
concept Borrowed = std::is_pointer_v<T> || std::ranges::borrowed_range<T>;

/// Sent as its bytes. The other wrappers of cereal cannot be assigned.
template <typename T>
concept Bitwise = std::is_trivially_copyable_v<T> && !Borrowed<T> && !kIsCerealWrapper<T> &&
                  (std::is_copy_assignable_v<T> || std::is_array_v<T>);

template <typename Base, typename Derived, typename T>
void transfer_value(Derived& archive, T& value) {
  if constexpr (Bitwise<std::remove_cv_t<T>>) {
    archive.transfer_bytes(std::addressof(value), sizeof(value));
  } else {
    static_cast<Base&>(archive)(value);
  }
}

/// A cereal archive that appends to a string. Unlike cereal's own, it needs no stream, and no hook for Bitwise types.
class OutputArchive : public cereal::OutputArchive<OutputArchive, cereal::AllowEmptyClassElision> {
  using Base = cereal::OutputArchive<OutputArchive, cereal::AllowEmptyClassElision>;

 public:
  explicit OutputArchive(std::string& bytes) : Base(this), bytes_(bytes) {}

  void transfer_bytes(const void* data, std::size_t size) { bytes_.append(static_cast<const char*>(data), size); }

  template <typename... Values>
  OutputArchive& operator()(Values&&... values) {
    (transfer_value<Base>(*this, values), ...);
    return *this;
  }

 private:
  std::string& bytes_;
};

class InputArchive : public cereal::InputArchive<InputArchive, cereal::AllowEmptyClassElision> {
  using Base = cereal::InputArchive<InputArchive, cereal::AllowEmptyClassElision>;

 public:
  explicit InputArchive(std::string_view bytes) : Base(this), bytes_(bytes) {}

  void transfer_bytes(void* data, std::size_t size) {
    if (size > bytes_.size()) {
      throw cereal::Exception("dartx: a serialization hook loads more bytes than it saved");
    }
    bytes_.remove_prefix(bytes_.copy(static_cast<char*>(data), size));
  }

  template <typename... Values>
  InputArchive& operator()(Values&&... values) {
    (transfer_value<Base>(*this, values), ...);
    return *this;
  }

 private:
  std::string_view bytes_;
};

// The functions that cereal requires of a binary archive.

template <typename T>
concept Archive = std::same_as<T, OutputArchive> || std::same_as<T, InputArchive>;

template <Archive A, typename T>
  requires std::is_arithmetic_v<T>
void serialize(A& archive, T& value) {
  archive.transfer_bytes(&value, sizeof(value));
}
template <Archive A, typename T>
void serialize(A& archive, cereal::NameValuePair<T>& pair) {
  archive(pair.value);
}
template <Archive A, typename T>
void serialize(A& archive, cereal::SizeTag<T>& tag) {
  archive(tag.size);
}
template <Archive A, typename T>
void serialize(A& archive, cereal::BinaryData<T>& binary) {
  archive.transfer_bytes(binary.data, binary.size);
}

}  // namespace detail
}  // namespace dartx

CEREAL_SETUP_ARCHIVE_TRAITS(dartx::detail::InputArchive, dartx::detail::OutputArchive)

namespace dartx {

/// An argument or result of a remote call: a trivially copyable type other than a pointer or a view, or a
/// default-constructible type that cereal can serialize.
template <typename T>
concept Serializable = detail::Bitwise<T> || (!detail::Borrowed<T> && std::default_initializable<T> &&
                                              cereal::traits::is_output_serializable<T, detail::OutputArchive>::value);

namespace detail {

// A value travels as its wire form: itself if it is Bitwise, and otherwise a string of bytes with a length prefix.

template <typename T>
concept Text = std::same_as<T, std::string> || std::same_as<T, std::string_view>;

template <typename T>
concept BitwiseVector = std::same_as<T, std::vector<typename T::value_type>> && Bitwise<typename T::value_type> &&
                        std::default_initializable<typename T::value_type> && std::ranges::contiguous_range<T>;

template <typename T>
using Wire = std::conditional_t<Bitwise<T>, T, std::string_view>;

/// The result converts to Wire<T>.
template <typename T>
decltype(auto) to_wire(const T& value) {
  if constexpr (Bitwise<T>) {
    return value;
  } else if constexpr (Text<T>) {
    return std::string_view(value);
  } else if constexpr (BitwiseVector<T>) {
    return std::string_view(reinterpret_cast<const char*>(value.data()), value.size() * sizeof(value[0]));
  } else {
    std::string bytes;
    OutputArchive archive(bytes);
    archive(value);
    return bytes;
  }
}

template <typename T>
T from_wire(const Wire<T>& wire) {
  if constexpr (Bitwise<T> || Text<T>) {
    return T(wire);
  } else if constexpr (BitwiseVector<T>) {
    T value(wire.size() / sizeof(typename T::value_type));
    wire.copy(reinterpret_cast<char*>(value.data()), wire.size());
    return value;
  } else {
    T value{};
    InputArchive archive(wire);
    archive(value);
    return value;
  }
}

/// A length takes one byte. From this value on, that byte is followed by the length in 8 bytes.
inline constexpr std::size_t kLongLength = 255;

template <Bitwise T>
constexpr std::size_t get_wire_size(const T& /*value*/) {
  return sizeof(T);
}
inline std::size_t get_wire_size(std::string_view bytes) {
  return bytes.size() + (bytes.size() < kLongLength ? 1 : 1 + sizeof(std::uint64_t));
}

template <Bitwise T>
void write_wire(char*& cursor, const T& value) {
  std::memcpy(cursor, std::addressof(value), sizeof(T));
  cursor += sizeof(T);
}
inline void write_wire(char*& cursor, std::string_view bytes) {
  write_wire(cursor, static_cast<std::uint8_t>(bytes.size() < kLongLength ? bytes.size() : kLongLength));
  if (bytes.size() >= kLongLength) {
    write_wire(cursor, std::uint64_t{bytes.size()});
  }
  cursor += bytes.copy(cursor, bytes.size());
}

template <typename T>
Wire<T> read_wire(const char*& cursor) {
  if constexpr (Bitwise<T>) {
    std::array<char, sizeof(T)> bytes;
    std::memcpy(bytes.data(), cursor, sizeof(T));
    cursor += sizeof(T);
    return std::bit_cast<T>(bytes);
  } else {
    std::size_t size = read_wire<std::uint8_t>(cursor);
    if (size == kLongLength) {
      size = read_wire<std::uint64_t>(cursor);
    }
    cursor += size;
    return {cursor - size, size};
  }
}

}  // namespace detail
}  // namespace dartx
