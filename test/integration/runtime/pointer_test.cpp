#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

SUITE_FOR_EVERY_MEMORY(Pointers);

TEST_P(Pointers, OnlyLocalMemoryHasAnAddress) {
  const Array<int> array(10, DART_TEAM_ALL, GetParam());
  for (const int unit : get_all_ranks()) {
    EXPECT_EQ(get_local_address(array.at(unit, 3)), unit == my_rank() ? &array[3] : nullptr);
  }
  EXPECT_EQ(get_local_address(array.at(my_rank(), 10)), &array[9] + 1) << "the end of a range";
  EXPECT_EQ(get_local_address(DART_GPTR_NULL), nullptr);
}

TEST_P(Pointers, AnAddressBecomesAnOffset) {
  const Array<int> array(10, DART_TEAM_ALL, GetParam());
  dart_gptr_t gptr = array.at(my_rank(), 1);
  EXPECT_OK(dart_gptr_setaddr(&gptr, &array[7]));
  EXPECT_TRUE(DART_GPTR_EQUAL(gptr, array.at(my_rank(), 7)));
}

TEST_P(Pointers, FlagsAreLocalToAUnitAndASegment) {
  const Array<uint64_t> other(1);
  const Array<uint64_t> array(1, DART_TEAM_ALL, GetParam());
  const auto get_flags = [](dart_gptr_t gptr) {
    std::uint16_t flags = 1;
    EXPECT_OK(dart_gptr_getflags(gptr, &flags));
    return int{flags};
  };
  dart_gptr_t gptr = array.at(get_next_rank());
  EXPECT_EQ(get_flags(gptr), 0);
  EXPECT_OK(dart_gptr_setflags(&gptr, 0xAB80 + my_rank()));
  run_barrier();
  EXPECT_EQ(+gptr.flags, 0x80 + my_rank());
  EXPECT_EQ(get_flags(array.at(0)), 0xAB80 + my_rank());
  EXPECT_EQ(get_flags(other.at(0)), 0);
  EXPECT_EQ(get_word(gptr), 0U);
  if (GetParam() == Memory::kLocal) {  // This segment outlives the test.
    EXPECT_OK(dart_gptr_setflags(&gptr, 0));
  }
}

TEST_P(Pointers, MemoryOfLocalPeersIsDirectlyAddressable) {
  const Array<int> array(100, DART_TEAM_ALL, GetParam());
  const auto is_addressable = [&](int unit) {
    return GetParam() == Memory::kRegistered ? unit == my_rank() : get_node_leader(unit) == get_node_leader(my_rank());
  };
  for (const int unit : get_all_ranks()) {
    void* address = &address;
    size_t remaining_bytes = 0;
    EXPECT_OK(dartx_gptr_direct(array.at(unit, my_rank()), &address, &remaining_bytes));
    EXPECT_EQ(address != nullptr, is_addressable(unit));
    if (address != nullptr) {
      const bool exact = GetParam() == Memory::kCollective || GetParam() == Memory::kRegistered;
      const size_t min_bytes = (100 - my_rank()) * sizeof(int);
      EXPECT_TRUE(exact ? remaining_bytes == min_bytes : remaining_bytes >= min_bytes) << remaining_bytes;
      *static_cast<int*>(address) = 1;
    }
    EXPECT_OK(dartx_gptr_direct(array.at(unit), &address, nullptr));
  }
  run_barrier();
  EXPECT_EQ(select_ranks([&](int unit) { return array[unit] == 1; }), select_ranks(is_addressable));
}

TEST(ZeroedPointer, IsRefusedOnEveryUnitAndAtAnyIndex) {
  restart_runtime();
  const Array<uint64_t> first_block(4, DART_TEAM_ALL, Memory::kLocal);
  uint64_t word = 1;
  for (const dart_gptr_t zeroed : {dart_gptr_t{}, make_gptr_at({}, my_rank(), 8)}) {
    EXPECT_INVAL(dart_put_blocking(zeroed, &word, 1, kWord, kWord));
    EXPECT_NE(std::string(dartx_last_error()).find("zeroed"), std::string::npos);
    EXPECT_INVAL(dart_get_blocking(&word, zeroed, 1, kWord, kWord));
    EXPECT_INVAL(dart_accumulate(zeroed, &word, 1, kWord, DART_OP_SUM));
    EXPECT_INVAL(dart_memfree(zeroed));
    void* address = nullptr;
    EXPECT_INVAL(dartx_gptr_direct(zeroed, &address, nullptr));
    EXPECT_EQ(get_local_address(zeroed), nullptr);
  }
  run_barrier();
  EXPECT_EQ(first_block.copy(), Words(4));
}

}  // namespace
}  // namespace fletch::test
