#include "dart-base/src/datatype/kernels.hpp"

#include <format>

#include "dart-base/src/datatype/operation.hpp"
#include "test/unit/common.hpp"

namespace fletch {
namespace {

// The runtime's tests check the values against a model of their own.
TEST(Kernels, BulkLoopsEqualSingleUpdatesAtAnyAlignment) {
  for_each_seed(1000, [](Random& random) {
    const auto type = static_cast<dart_datatype_t>(random.draw_between(DART_TYPE_BYTE, DART_TYPE_ULONGLONG));
    const Kernel* kernel = find_atomic(random.draw_below(DART_OP_LAST), type);
    if (kernel == nullptr) return;
    const std::size_t size = kBasicSizes[type];
    const std::size_t count = random.draw_below(70);
    const std::size_t misalignment = random.draw_below(8);
    const std::vector<std::byte> operands = make_random_bytes(random, count * size + 8);
    const std::vector<std::byte> before = make_random_bytes(random, operands.size());
    std::vector<std::byte> bulk = before;
    std::vector<std::byte> single = before;
    std::vector<std::byte> fetched = before;
    kernel->combine(&operands[1], &bulk[misalignment], count, nullptr);
    for (std::size_t offset = 0; offset < count * size; offset += size) {
      kernel->fetch(&single[misalignment + offset], &operands[1 + offset], &fetched[misalignment + offset]);
    }
    EXPECT_TRUE(bulk == single);
    EXPECT_TRUE(fetched == before);
  });
}

TEST(Kernels, ExistExactlyWhereAnOperationIsDefined) {
  for (dart_datatype_t type = -1; type <= DART_TYPE_LAST; ++type) {
    for (dart_operation_t op = 0; op <= DART_OP_LAST; ++op) {
      const bool bitwise = op >= DART_OP_BAND && op <= DART_OP_LXOR;
      const bool defined =
          type > 0 && type < DART_TYPE_LAST && op > 0 && op < DART_OP_LAST && !(bitwise && type >= DART_TYPE_FLOAT);
      SCOPED_TRACE(std::format("{} on {}", get_operation_name(op), get_type_name(type)));
      EXPECT_EQ(capture_error([&] { require_atomic(op, type); }).code() == DART_OK, defined && op != DART_OP_MINMAX);
      EXPECT_EQ(capture_error([&] { find_reduction(op, type, 2); }).code() == DART_OK, defined && op < DART_OP_REPLACE);
    }
  }
}

}  // namespace
}  // namespace fletch
