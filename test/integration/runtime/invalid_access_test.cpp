#include <cmath>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// Expects put and get to return DART_ERR_INVAL and to leave the local buffer unchanged.
void expect_transfer_rejected(dart_gptr_t gptr, size_t count, dart_datatype_t remote, dart_datatype_t local) {
  const Bytes original(1000, 9);
  Bytes buffer = original;
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_INVAL(dart_put(gptr, buffer.data(), count, local, remote));
  EXPECT_INVAL(dart_put_handle(gptr, buffer.data(), count, local, remote, &handle));
  EXPECT_INVAL(dart_get_blocking(buffer.data(), gptr, count, remote, local));
  EXPECT_EQ(handle, DART_HANDLE_NULL);
  EXPECT_SAME(buffer, original);
}

void expect_still_zero(const ByteArray& array) {
  EXPECT_OK(dart_flush_all(array.at(0)));
  run_barrier();
  EXPECT_SAME(array.local(), Bytes(array.local().size()));
}

TEST(InvalidAccess, OneBytePastTheEndIsOutOfBounds) {
  for (const Memory memory : {Memory::kCollective, Memory::kRegistered}) {
    const ByteArray array(103, DART_TEAM_ALL, memory);
    for (const int unit : {my_rank(), get_next_rank()}) {
      const Words ones(13, 1);
      uint64_t old = 0;
      expect_transfer_rejected(array.at(unit), 104, kByte, kByte);
      expect_transfer_rejected(array.at(unit, 96), 1, kWord, kWord);
      expect_transfer_rejected(array.at(unit, SIZE_MAX), 2, kByte, kByte);
      expect_transfer_rejected(array.at(unit, 3), 11, Type::create_strided(kByte, 10, 1), kByte);
      expect_transfer_rejected(array.at(unit), 3, Type::create_indexed(kByte, {2, 1}, {102, 0}), kByte);
      expect_transfer_rejected(array.at(unit), 17, Type::create_strided(kByte, size_t{1} << 60, 1), kByte);
      EXPECT_INVAL(dart_accumulate(array.at(unit), ones.data(), 13, kWord, DART_OP_SUM));
      EXPECT_INVAL(dart_fetch_and_op(array.at(unit, 96), ones.data(), &old, kWord, DART_OP_SUM));
      void* address = nullptr;
      EXPECT_INVAL(dartx_gptr_direct(array.at(unit, 104), &address, nullptr));
      EXPECT_OK(dart_get_blocking(nullptr, array.at(unit, 103), 0, kByte, kByte));
    }
    expect_still_zero(array);
  }
}

TEST(InvalidAccess, LocalPointersStayWithinTheHeap) {
  const ByteArray block(8, DART_TEAM_ALL, Memory::kLocal);
  expect_transfer_rejected(block.at(get_next_rank(), size_t{1} << 60), 1, kByte, kByte);
  expect_transfer_rejected(block.at(get_next_rank()), size_t{1} << 60, kByte, kByte);
  expect_transfer_rejected(make_gptr_at(block.at(0), world_size()), 1, kByte, kByte);
}

TEST(InvalidAccess, TypesMustMatchEachOtherAndTheCount) {
  const ByteArray array(400);
  const dart_gptr_t gptr = array.at(get_next_rank());
  expect_transfer_rejected(gptr, 2, kInt, DART_TYPE_FLOAT);
  expect_transfer_rejected(gptr, 2, Type::create_strided(kInt, 3, 2), kByte);
  expect_transfer_rejected(gptr, 2, Type::create_custom(3), Type::create_custom(4));
  expect_transfer_rejected(gptr, 3, Type::create_strided(kInt, 3, 2), kInt);
  expect_transfer_rejected(gptr, 4, Type::create_strided(kInt, 3, 2), Type::create_indexed(kInt, {1, 2}, {0, 5}));
  const dart_datatype_t destroyed = Type::create_custom(4);
  expect_transfer_rejected(gptr, 1, destroyed, destroyed);
  const double value = 1;
  for (const dart_operation_t op : {DART_OP_BAND, DART_OP_BOR, DART_OP_BXOR}) {
    EXPECT_INVAL(dart_accumulate(gptr, &value, 1, DART_TYPE_DOUBLE, op));
  }
  expect_still_zero(array);
}

TEST(InvalidAccess, TypesThatOverflowAreRejected) {
  dart_datatype_t type = DART_TYPE_UNDEFINED;
  const Sizes huge{SIZE_MAX / 2, SIZE_MAX / 2};
  const Sizes small{2, 2};
  EXPECT_INVAL(dart_type_create_indexed(kWord, 2, huge.data(), small.data(), &type));
  EXPECT_INVAL(dart_type_create_indexed(kWord, 2, small.data(), huge.data(), &type));
}

TEST(InvalidAccess, ASignalMustBeAlignedAndOnTheTargetUnit) {
  const ByteArray array(64);
  const dart_gptr_t gptr = array.at(get_next_rank());
  const uint64_t value = 1;
  EXPECT_INVAL(dartx_put_signal(gptr, &value, 1, kWord, array.at(get_next_rank(), 12), 1, DART_OP_SUM));
  EXPECT_INVAL(dartx_wait_until(array.at(my_rank(), 12), DARTX_CMP_EQ, 0, 0, nullptr));
  EXPECT_INVAL(dartx_wait_until(array.at(my_rank()), DARTX_CMP_EQ, 1, std::nan(""), nullptr));
  if (world_size() > 1) {
    EXPECT_INVAL(dartx_put_signal(gptr, &value, 1, kWord, array.at(my_rank(), 8), 1, DART_OP_SUM));
  }
  expect_still_zero(array);
}

TEST(InvalidAccess, AMisalignedAtomicIsRejectedOrCorrect) {
  const ByteArray array(128);
  const uint64_t one = 1;
  const bool accepted = dart_accumulate(array.at(0, 61), &one, 1, kWord, DART_OP_SUM) == DART_OK;
  EXPECT_OK(dart_flush(array.at(0)));
  const uint64_t additions = allreduce_sum(DART_TEAM_ALL, accepted ? 1 : 0);
  run_barrier();
  EXPECT_EQ(get_word(array.at(0, 61)), additions);
}

}  // namespace
}  // namespace fletch::test
