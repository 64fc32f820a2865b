#include "dart-base/src/datatype/datatype.hpp"
#include "dart-base/src/datatype/operation.hpp"
#include "dart-mpi/src/api/boundary.hpp"

using namespace fletch;

namespace {

template <typename Make>
dart_ret_t make_type(const char* name, dart_datatype_t* newtype, Make make) {
  set_if_not_null(newtype, DART_TYPE_UNDEFINED);
  return translate_exceptions(name, [&] {
    get_runtime();
    dart_datatype_t& result = dereference_checked(newtype, "newtype");
    result = add_type(make());
  });
}

}  // namespace

extern "C" {

dart_ret_t dart_type_create_strided(dart_datatype_t basetype, size_t stride, size_t blocklen,
                                    dart_datatype_t* newtype) {
  return make_type(__func__, newtype, [&] { return Datatype::make_strided(*find_type(basetype), stride, blocklen); });
}

dart_ret_t dart_type_create_indexed(dart_datatype_t basetype, size_t count, const size_t blocklen[],
                                    const size_t offset[], dart_datatype_t* newtype) {
  return make_type(__func__, newtype, [&] {
    if (count != 0) require_pointer(blocklen, "blocklen");
    if (count != 0) require_pointer(offset, "offset");
    checked_product(count, sizeof(Block));
    return Datatype::make_indexed(*find_type(basetype), {blocklen, count}, {offset, count});
  });
}

dart_ret_t dart_type_create_custom(size_t num_bytes, dart_datatype_t* newtype) {
  return make_type(__func__, newtype, [&] { return Datatype::make_custom(num_bytes); });
}

dart_ret_t dart_type_destroy(dart_datatype_t* type) {
  return translate_exceptions(__func__, [&] {
    remove_type(dereference_checked(type, "type"));
    *type = DART_TYPE_UNDEFINED;
  });
}

dart_ret_t dart_op_create(dart_operator_t op, void* userdata, bool commute, dart_datatype_t dtype,
                          bool /*dtype_is_tmp*/, dart_operation_t* new_op) {
  set_if_not_null(new_op, DART_OP_UNDEFINED);
  return translate_exceptions(__func__, [&] {
    get_runtime();
    if (op == nullptr) fail(DART_ERR_INVAL, "argument 'op' is NULL");
    dart_operation_t& result = dereference_checked(new_op, "new_op");
    const size_t size = get_element_size(dtype);
    result = add_operation({op, userdata, size, size, commute});
  });
}

dart_ret_t dart_op_destroy(dart_operation_t* op) {
  return translate_exceptions(__func__, [&] {
    remove_operation(dereference_checked(op, "op"));
    *op = DART_OP_UNDEFINED;
  });
}
}
