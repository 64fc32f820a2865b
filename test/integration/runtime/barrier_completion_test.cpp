#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

SUITE_FOR_EVERY_MEMORY(BarrierCompletion);

TEST_P(BarrierCompletion, GetsReadTheValuesFromBeforeTheBarrier) {
  for (const size_t count : {1, 5000}) {
    const Array<uint64_t> array(count, DART_TEAM_ALL, GetParam());
    std::ranges::fill(array.local(), 100 + my_rank());
    run_barrier();
    Words result(count);
    EXPECT_OK(dart_get(result.data(), array.at(get_next_rank()), count, kWord, kWord));
    run_barrier();
    std::ranges::fill(array.local(), 0);
    EXPECT_EQ(result, Words(count, 100 + get_next_rank()));
  }
}

TEST_P(BarrierCompletion, HandlesAndFetchingAtomicsDeliverTheirResults) {
  const Array<uint64_t> array(1, DART_TEAM_ALL, GetParam());
  array[0] = 42;
  run_barrier();
  const dart_gptr_t source = array.at(get_next_rank());
  const uint64_t zero = 0;
  Words results(4);
  dart_handle_t handle = DART_HANDLE_NULL;
  EXPECT_OK(dart_get_handle(results.data(), source, 1, kWord, kWord, &handle));
  run_barrier();
  EXPECT_EQ(results[0], 42U);
  EXPECT_OK(dart_wait(&handle));
  EXPECT_OK(dart_fetch_and_op(source, &zero, &results[1], kWord, DART_OP_SUM));
  run_barrier();
  EXPECT_EQ(results[1], 42U);
  EXPECT_OK(dart_compare_and_swap(source, &zero, &zero, &results[2], kWord));
  run_barrier();
  EXPECT_EQ(results[2], 42U);
  EXPECT_OK(dartx_fetch_and_op_handle(source, &zero, &results[3], kWord, DART_OP_SUM, &handle));
  run_barrier();
  EXPECT_EQ(results[3], 42U);
  EXPECT_OK(dart_wait(&handle));
  EXPECT_OK(dart_flush(source));
}

}  // namespace
}  // namespace fletch::test
