#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// Runs `body(is_faulty)` once with each unit as the faulty one, and checks each time that the team remains usable.
void for_each_faulty_unit(const std::function<void(bool)>& body) {
  for (const int faulty_unit : get_all_ranks()) {
    SCOPED_TRACE("faulty unit " + std::to_string(faulty_unit));
    body(my_rank() == faulty_unit);
    expect_usable(DART_TEAM_ALL);
  }
}

/// A rooted collective may return `code` before all members have called it. The next barrier then reports the mismatch.
void expect_mismatch_by_next_barrier(dart_ret_t code) {
  const dart_ret_t barrier_code = dart_barrier(DART_TEAM_ALL);
  EXPECT_INVAL(code != DART_OK ? code : barrier_code);
}

TEST(InvalidCollectives, CountsThatSelectDifferentAlgorithms) {
  REQUIRE(world_size() > 1);
  Words in(20000 * world_size());
  Words out(in.size());
  for_each_faulty_unit([&](bool is_faulty) {
    for (const auto& [faulty_count, common_count] : {std::pair{1, 20000}, {20000, 1}, {300, 20000}, {19999, 20000}}) {
      const size_t count = is_faulty ? faulty_count : common_count;
      expect_mismatch_by_next_barrier(dart_bcast(out.data(), count, kWord, 0, DART_TEAM_ALL));
      EXPECT_INVAL(dart_allreduce(in.data(), out.data(), count, kWord, DART_OP_SUM, DART_TEAM_ALL));
      EXPECT_INVAL(dart_alltoall(in.data(), out.data(), count, kWord, DART_TEAM_ALL));
      expect_mismatch_by_next_barrier(dart_gather(in.data(), out.data(), count, kWord, 0, DART_TEAM_ALL));
    }
  });
}

TEST(InvalidCollectives, DifferentCalls) {
  REQUIRE(world_size() > 1);
  for_each_faulty_unit([](bool is_faulty) {
    uint64_t word = 0;
    dart_team_t team = DART_TEAM_NULL;
    dart_gptr_t gptr = DART_GPTR_NULL;
    expect_mismatch_by_next_barrier(is_faulty ? dart_barrier(DART_TEAM_ALL)
                                              : dart_bcast(&word, 1, kWord, 0, DART_TEAM_ALL));
    EXPECT_INVAL(is_faulty ? dart_team_clone(DART_TEAM_ALL, &team)
                           : dart_team_memalloc_aligned(DART_TEAM_ALL, 1, kWord, &gptr));
  });
}

TEST(InvalidCollectives, FreeingDifferentSegments) {
  REQUIRE(world_size() > 1);
  const Array<uint64_t> first(1);
  const Array<uint64_t> second(1);
  for_each_faulty_unit([&](bool is_faulty) {
    EXPECT_INVAL(dart_team_memfree((is_faulty ? first : second).at(0)));
    EXPECT_INVAL(dart_team_memfree(is_faulty ? dart_gptr_t{0, 0, 999, DART_TEAM_ALL, {0}} : second.at(0)));
  });
}

TEST(InvalidCollectives, GroupsThatOverlapWithoutBeingEqual) {
  REQUIRE(world_size() > 1);
  for_each_faulty_unit([](bool is_faulty) {
    dart_team_t team = DART_TEAM_NULL;
    EXPECT_INVAL(dart_team_create(DART_TEAM_ALL, Group(is_faulty ? Ranks{my_rank()} : get_all_ranks()), &team));
    EXPECT_INVAL(dart_team_create(DART_TEAM_ALL, Group(is_faulty ? Ranks() : get_all_ranks()), &team));
    EXPECT_EQ(team, DART_TEAM_NULL);
  });
}

TEST(InvalidCollectives, AGroupThatIsNotASubsetOfTheParent) {
  REQUIRE(world_size() > 1);
  const Team half(DART_TEAM_ALL, select_ranks([](int rank) { return rank % 2 == my_rank() % 2; }));
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_INVAL(dart_team_create(half, Group(get_all_ranks()), &team));
  expect_usable(half);
}

TEST(InvalidCollectives, CreationByMembersNeedsAGroupAndATag) {
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_INVAL(dartx_team_create_from_group(Group(get_all_ranks()), -1, &team));
  EXPECT_INVAL(dartx_team_create_from_group(Group(get_all_ranks()), 32768, &team));
  EXPECT_INVAL(dartx_team_from_comm(MPI_COMM_NULL, &team));
  EXPECT_INVAL(dartx_team_split_strided(DART_TEAM_ALL, 0, 0, 2, &team));
  EXPECT_INVAL(dartx_team_split_strided(DART_TEAM_ALL, 0, size_t{1} << 63, 3, &team));
}

TEST(InvalidCollectives, OperationsThatDoNotMatchTheirType) {
  const Words in(4);
  Words out(4);
  const auto reduce = [&](size_t count, dart_datatype_t type, dart_operation_t op) {
    return dart_allreduce(in.data(), out.data(), count, type, op, DART_TEAM_ALL);
  };
  EXPECT_INVAL(reduce(3, kWord, DART_OP_MINMAX));
  EXPECT_INVAL(reduce(1, DART_TYPE_DOUBLE, DART_OP_BXOR));
  EXPECT_INVAL(reduce(1, Type::create_custom(8), DART_OP_SUM));
  EXPECT_INVAL(reduce(1, kByte, AffineComposition()));
}

TEST(InvalidCollectives, OneUnitCannotAllocate) {
  const std::int16_t next_id = Array<int>(1).at(0).segid;
  for_each_faulty_unit([&](bool is_faulty) {
    for (const size_t excessive_size : {get_total_memory_bytes() + 1, size_t{1} << 62}) {
      dart_gptr_t gptr{};
      dart_allocator_t pool = nullptr;
      EXPECT_CODE(DART_ERR_NOMEM,
                  dart_team_memalloc_aligned(DART_TEAM_ALL, is_faulty ? excessive_size : 8, kByte, &gptr));
      EXPECT_TRUE(DART_GPTR_ISNULL(gptr));
      EXPECT_CODE(DART_ERR_NOMEM, dart_allocator_new(is_faulty ? excessive_size : 8, DART_TEAM_ALL, &pool));
    }
    EXPECT_EQ(Array<int>(1).at(0).segid, next_id);
  });
}

TEST(InvalidCollectives, APoolSizeThatCannotBeRoundedUp) {
  for_each_faulty_unit([](bool is_faulty) {
    dart_allocator_t pool = nullptr;
    EXPECT_NE(dart_allocator_new(is_faulty ? SIZE_MAX : 8, DART_TEAM_ALL, &pool), DART_OK);
  });
}

}  // namespace
}  // namespace fletch::test
