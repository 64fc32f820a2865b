#include "dart-base/src/datatype/operation.hpp"

#include "dart-base/src/allocator/handle_table.hpp"

namespace fletch {
namespace {

/// Never destroyed: static destructors may still remove operations.
HandleTable<const ReductionOp>& get_operation_table() {
  static auto* const table = new HandleTable<const ReductionOp>(std::uint64_t{1} << 32);
  return *table;
}

}  // namespace

void fail_on_invalid_operation(dart_operation_t op, dart_datatype_t type, const char* context) {
  find_type(type);
  if (op == DART_OP_UNDEFINED || (op >= DART_OP_LAST && !get_operation_table().find(op))) {
    fail(DART_ERR_INVAL, "unknown operation: op={}", op);
  }
  fail(DART_ERR_INVAL, "{} on {} cannot be used in {}", get_operation_name(op), get_type_name(type), context);
}

const char* get_operation_name(dart_operation_t op) {
  static constexpr std::array<const char*, DART_OP_LAST> kNames = {
      "a custom operation", "DART_OP_MIN",  "DART_OP_MAX",     "DART_OP_MINMAX", "DART_OP_SUM",
      "DART_OP_PROD",       "DART_OP_BAND", "DART_OP_LAND",    "DART_OP_BOR",    "DART_OP_LOR",
      "DART_OP_BXOR",       "DART_OP_LXOR", "DART_OP_REPLACE", "DART_OP_NO_OP"};
  return kNames[op < DART_OP_LAST ? op : 0];
}

ReductionOp find_minmax_or_custom_reduction(dart_operation_t op, dart_datatype_t type, std::size_t count) {
  const std::size_t size = get_element_size(type);
  if (op == DART_OP_MINMAX && is_basic(type)) {
    if (count % 2 != 0) {
      fail(DART_ERR_INVAL, "DART_OP_MINMAX operates on pairs, but the element count {} is odd", count);
    }
    return {kKernels[type][op].combine, nullptr, size, 2 * size};
  }
  const auto custom = get_operation_table().find(op);
  if (!custom) fail_on_invalid_operation(op, type, "a reduction");
  if (custom->element_size != size) {
    fail(DART_ERR_INVAL, "element size mismatch: op={} was created for {} bytes, but the data type has {}", op,
         custom->element_size, size);
  }
  return *custom;
}

dart_operation_t add_operation(const ReductionOp& custom) {
  return get_operation_table().add(std::make_shared<ReductionOp>(custom));
}

void remove_operation(dart_operation_t handle) {
  if (!get_operation_table().remove(handle)) {
    fail(DART_ERR_INVAL, "op={} is not a custom operation, or is already destroyed", handle);
  }
}

}  // namespace fletch
