#include <format>
#include <string_view>

#include "test/integration/runtime/argument_generator.hpp"

namespace fletch::test {
namespace {

bool last_error_contains(const std::string& call) { return std::string_view(dartx_last_error()).contains(call); }

bool may_run_ahead(std::string_view call) {
  constexpr auto kRootedCalls = std::to_array<std::string_view>(
      {"dart_bcast", "dart_scatter", "dart_gather", "dart_reduce", "dartx_scan", "dartx_exscan"});
  return std::ranges::contains(kRootedCalls, call);
}

/// Calls `call` once with each invalid value, and finally with only valid arguments.
void expect_faults_rejected(const Call& call, int faulty_unit) {
  ArgumentGenerator arguments(faulty_unit);
  for (size_t fault = 0;; ++fault) {
    SCOPED_TRACE(std::format("{}, fault {}, faulty unit {}", call.name, fault, faulty_unit));
    arguments.select_fault(fault);
    const dart_ret_t code = call.invoke(arguments);
    if (arguments.fault_kind() == nullptr) {
      EXPECT_OK(code);
      return;
    }
    SCOPED_TRACE(arguments.fault_kind());
    if (may_run_ahead(call.name)) {
      // Where the call succeeds, because only others are at fault, the next barrier reports the error.
      const dart_ret_t barrier_code = dart_barrier(arguments.own_team);
      EXPECT_INVAL(code != DART_OK ? code : barrier_code);
      EXPECT_TRUE(last_error_contains(call.name)) << dartx_last_error();
      if (code == DART_OK) std::ranges::fill(arguments.received, 2);
      EXPECT_TRUE(arguments.are_buffers_unchanged());
      expect_usable(arguments.own_team);
      continue;
    }
    EXPECT_INVAL(code);
    EXPECT_TRUE(last_error_contains(call.name) || last_error_contains("dart_wait")) << dartx_last_error();
    const bool intact =
        EXPECT_OK(dart_flush_all(arguments.cells)) && code != DART_OK && arguments.are_buffers_unchanged();
    EXPECT_TRUE(intact);
    if (allreduce_sum(DART_TEAM_ALL, intact ? 0 : 1) != 0) {
      return;
    }
    run_barrier();
  }
}

TEST(InvalidArguments, AreRejectedByLocalCalls) {
  for (const Call& call : get_local_calls()) {
    expect_faults_rejected(call, ArgumentGenerator::kAllUnits);
  }
}

TEST(InvalidArguments, AreRejectedByCollectives) {
  for (const Call& call : get_collective_calls()) {
    expect_faults_rejected(call, ArgumentGenerator::kAllUnits);
  }
}

TEST(InvalidArguments, OnOneMemberFailOnAllMembersWithoutDeadlock) {
  REQUIRE(world_size() > 1);
  for (const Call& call : get_collective_calls()) {
    expect_faults_rejected(call, 0);
    expect_faults_rejected(call, get_last_rank());
  }
}

TEST(InvalidArguments, CallsAfterExitFail) {
  ArgumentGenerator arguments(ArgumentGenerator::kAllUnits);
  arguments.select_fault(1000);
  EXPECT_OK(dart_exit());
  for (const std::vector<Call>* calls : {&get_local_calls(), &get_collective_calls()}) {
    for (const Call& call : *calls) {
      const std::string name = call.name;
      const bool is_identity_query = name == "dart_myid" || name == "dart_size";
      SCOPED_TRACE(name);
      EXPECT_CODE(is_identity_query ? DART_ERR_OTHER : DART_ERR_NOTINIT, call.invoke(arguments));
    }
  }
  start_runtime();
  arguments.own_team = DART_TEAM_NULL;
}

TEST(InvalidArguments, DestructorsRejectInvalidHandles) {
  dart_operation_t predefined = DART_OP_SUM;
  dart_operation_t destroyed = AffineComposition();
  dart_team_t unknown = kUnknownTeam;
  const Array<uint64_t> allocated(1);
  const Array<uint64_t> registered(1, DART_TEAM_ALL, Memory::kRegistered);
  EXPECT_INVAL(dart_op_destroy(&predefined));
  EXPECT_INVAL(dart_op_destroy(&destroyed));
  EXPECT_INVAL(dart_op_destroy(nullptr));
  EXPECT_INVAL(dart_type_destroy(nullptr));
  EXPECT_INVAL(dart_team_destroy(nullptr));
  EXPECT_INVAL(dart_team_destroy(&unknown));
  EXPECT_INVAL(dart_allocator_free(nullptr, nullptr));
  EXPECT_INVAL(dart_lock_release(DART_LOCK_NULL));
  EXPECT_INVAL(dart_team_memfree(registered.at(0)));
  EXPECT_INVAL(dart_team_memderegister(allocated.at(0)));
}

TEST(InvalidArguments, MessagesNeedAUnitATagAndABuffer) {
  int value = 0;
  const auto expect_rejected = [](int* buffer, size_t count, dart_datatype_t type, int tag, int unit) {
    EXPECT_INVAL(dart_send(buffer, count, type, tag, unit));
    EXPECT_INVAL(dart_recv(buffer, count, type, tag, unit));
  };
  expect_rejected(nullptr, 1, kInt, 0, get_next_rank());
  expect_rejected(&value, SIZE_MAX, kInt, 0, get_next_rank());
  expect_rejected(&value, 1, DART_TYPE_LAST, 0, get_next_rank());
  expect_rejected(&value, 1, kInt, -1, get_next_rank());
  expect_rejected(&value, 1, kInt, 0, -1);
  expect_rejected(&value, 1, kInt, 0, world_size());
}

}  // namespace
}  // namespace fletch::test
