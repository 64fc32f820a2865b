#include "test/integration/runtime/arithmetic.hpp"

#include <format>
#include <limits>
#include <type_traits>

namespace fletch::test {
namespace {

template <typename T>
T* get_elements(Bytes& bytes) {
  return reinterpret_cast<T*>(bytes.data());
}

template <typename T>
Bytes canonicalize_values(Bytes values) {
  constexpr size_t kExtendedBytes = 10;
  if constexpr (std::is_same_v<T, long double> && std::numeric_limits<T>::digits == 64) {
    for (size_t start = 0; start < values.size(); start += sizeof(T)) {
      std::memset(&values[start + kExtendedBytes], 0, sizeof(T) - kExtendedBytes);
    }
  }
  return values;
}

template <typename T>
Bytes make_operands(size_t count, uint64_t seed) {
  Bytes bytes = make_pattern(count * sizeof(T), seed);
  T* values = get_elements<T>(bytes);
  for (size_t i = 0; i < count; ++i) {
    const unsigned random_byte = bytes[i * sizeof(T)];
    if constexpr (std::is_floating_point_v<T>) {
      constexpr T kExact[] = {-4, -2, -1, -0.5, 0.25, 1, 2, 4};
      values[i] = kExact[random_byte % std::size(kExact)];
    } else if (random_byte % 5 == 0) {
      values[i] = 0;  // for the logical operations
    }
  }
  return canonicalize_values<T>(bytes);
}

template <typename T>
T combine_values(dart_operation_t op, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  const Wrapping sum = static_cast<Wrapping>(a) + static_cast<Wrapping>(b);
  const Wrapping product = static_cast<Wrapping>(a) * static_cast<Wrapping>(b);
  switch (op) {
    case DART_OP_MIN:
      return a < b ? a : b;
    case DART_OP_MAX:
      return a < b ? b : a;
    case DART_OP_SUM:
      return static_cast<T>(sum);
    case DART_OP_PROD:
      return static_cast<T>(product);
    case DART_OP_REPLACE:
      return b;
    default:
      break;
  }
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case DART_OP_BAND:
        return a & b;
      case DART_OP_BOR:
        return a | b;
      case DART_OP_BXOR:
        return a ^ b;
      case DART_OP_LAND:
        return a != 0 && b != 0;
      case DART_OP_LOR:
        return a != 0 || b != 0;
      case DART_OP_LXOR:
        return (a != 0) != (b != 0);
      default:
        break;
    }
  }
  return a;
}

template <typename T>
void combine_arrays(dart_operation_t op, Bytes& target, const Bytes& operand) {
  T* values = get_elements<T>(target);
  const auto* others = reinterpret_cast<const T*>(operand.data());
  const std::array<dart_operation_t, 2> pair{DART_OP_MIN, DART_OP_MAX};
  for (size_t i = 0, count = operand.size() / sizeof(T); i < count; ++i) {
    values[i] = combine_values(op == DART_OP_MINMAX ? pair[i % 2] : op, values[i], others[i]);
  }
  target = canonicalize_values<T>(std::move(target));
}

template <typename T>
BasicType make_basic_type(dart_datatype_t id, const char* name) {
  return {id, name, sizeof(T), std::is_integral_v<T>, make_operands<T>, combine_arrays<T>, canonicalize_values<T>};
}

}  // namespace

std::vector<dart_operation_t> BasicType::get_operations() const {
  std::vector<dart_operation_t> ops{DART_OP_MIN, DART_OP_MAX, DART_OP_SUM, DART_OP_PROD};
  if (is_integer) {
    ops.insert(ops.end(), {DART_OP_BAND, DART_OP_LAND, DART_OP_BOR, DART_OP_LOR, DART_OP_BXOR, DART_OP_LXOR});
  }
  return ops;
}

const std::vector<BasicType>& get_basic_types() {
  static const std::vector<BasicType> types{
      make_basic_type<unsigned char>(DART_TYPE_BYTE, "BYTE"),
      make_basic_type<short>(DART_TYPE_SHORT, "SHORT"),
      make_basic_type<int>(DART_TYPE_INT, "INT"),
      make_basic_type<unsigned>(DART_TYPE_UINT, "UINT"),
      make_basic_type<long>(DART_TYPE_LONG, "LONG"),
      make_basic_type<unsigned long>(DART_TYPE_ULONG, "ULONG"),
      make_basic_type<long long>(DART_TYPE_LONGLONG, "LONGLONG"),
      make_basic_type<unsigned long long>(DART_TYPE_ULONGLONG, "ULONGLONG"),
      make_basic_type<float>(DART_TYPE_FLOAT, "FLOAT"),
      make_basic_type<double>(DART_TYPE_DOUBLE, "DOUBLE"),
      make_basic_type<long double>(DART_TYPE_LONG_DOUBLE, "LONG_DOUBLE"),
  };
  return types;
}

std::string describe_case(const BasicType& type, dart_operation_t op, size_t count) {
  return std::format("{} x {}, operation {}", count, type.name, op);
}

}  // namespace fletch::test
