#pragma once

#include "test/integration/runtime/common.hpp"

// A reference implementation of the predefined operations on the basic types.
namespace fletch::test {

struct BasicType {
  dart_datatype_t id;
  const char* name;
  size_t size;
  bool is_integer;
  /// Integers cover their whole range. Floating-point values are such that sums and products are exact.
  Bytes (*make_operands)(size_t count, uint64_t seed);
  /// `target[i] = target[i] op operand[i]`
  void (*combine)(dart_operation_t op, Bytes& target, const Bytes& operand);
  /// Zeroes the padding inside each element, so that equal values have equal bytes.
  Bytes (*canonicalize)(Bytes values);

  /// The operations defined on this type in both reductions and atomics.
  [[nodiscard]] std::vector<dart_operation_t> get_operations() const;
};

const std::vector<BasicType>& get_basic_types();

std::string describe_case(const BasicType& type, dart_operation_t op, size_t count);

}  // namespace fletch::test
