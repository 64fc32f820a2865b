// Collectives that move data. A member whose call succeeds must have the correct result.

#include <algorithm>
#include <cstddef>
#include <format>
#include <vector>

#include "test/fault_injection/injection_cases.hpp"
#include "test/fault_injection/injector.hpp"
#include "test/fault_injection/program.hpp"

namespace fletch::test {
namespace {

/// Both buffers have a block of `count` elements for each unit. Unit `u` sends the value `base + u`.
struct Buffers {
  Buffers(dart_team_t team_id, std::size_t block_count) : team(team_id), count(block_count) {
    for (int unit = 0; unit < get_unit_count(); ++unit) displacements.push_back(unit * count);
  }

  /// Checks block `index` of the result.
  void check_block(int index, long expected) const {
    CHECK(std::ranges::count(&result[index * count], &result[index * count] + count, expected) ==
          static_cast<long>(count));
  }
  void check_gathered() const {
    for (int unit = 0; unit < get_unit_count(); ++unit) check_block(unit, base + unit);
  }
  void check_sum(long unit_count) const { check_block(0, unit_count * base + unit_count * (unit_count - 1) / 2); }

  static inline long last_base = 0;
  dart_team_t team;
  std::size_t count;
  long base = last_base += 100;
  std::vector<long> input = std::vector<long>(count * get_unit_count(), base + get_unit_id());
  std::vector<long> result = input;
  std::vector<std::size_t> counts = std::vector<std::size_t>(get_unit_count(), count);
  std::vector<std::size_t> displacements;
};

constexpr dart_datatype_t kLong = DART_TYPE_LONG;

void run_bcast(Buffers& b) {
  if (INJECT(dart_bcast(b.result.data(), b.count, kLong, 1, b.team)) == DART_OK) b.check_block(0, b.base + 1);
}

void run_scatter(Buffers& b) {
  if (INJECT(dart_scatter(b.input.data(), b.result.data(), b.count, kLong, 0, b.team)) == DART_OK)
    b.check_block(0, b.base);
}

void run_gather(Buffers& b) {
  if (INJECT(dart_gather(b.input.data(), b.result.data(), b.count, kLong, 0, b.team)) == DART_OK && get_unit_id() == 0)
    b.check_gathered();
}

void run_allgather(Buffers& b) {
  if (INJECT(dart_allgather(b.input.data(), b.result.data(), b.count, kLong, b.team)) == DART_OK) b.check_gathered();
}

void run_alltoall(Buffers& b) {
  if (INJECT(dart_alltoall(b.input.data(), b.result.data(), b.count, kLong, b.team)) == DART_OK) b.check_gathered();
}

void run_alltoallv(Buffers& b) {
  if (INJECT(dartx_alltoallv(b.input.data(), b.counts.data(), b.displacements.data(), kLong, b.result.data(),
                             b.counts.data(), b.displacements.data(), b.team)) == DART_OK) {
    b.check_gathered();
  }
}

void run_allreduce(Buffers& b) {
  if (INJECT(dart_allreduce(b.input.data(), b.result.data(), b.count, kLong, DART_OP_SUM, b.team)) == DART_OK)
    b.check_sum(get_unit_count());
}

void run_reduce(Buffers& b) {
  if (INJECT(dart_reduce(b.input.data(), b.result.data(), b.count, kLong, DART_OP_SUM, 0, b.team)) == DART_OK &&
      get_unit_id() == 0) {
    b.check_sum(get_unit_count());
  }
}

void run_scan(Buffers& b) {
  if (INJECT(dartx_scan(b.input.data(), b.result.data(), b.count, kLong, DART_OP_SUM, b.team)) == DART_OK)
    b.check_sum(get_unit_id() + 1);
}

/// The second one checks that the non-blocking sequence is still in phase.
void run_iallreduce(Buffers& b) {
  const auto reduce = [&] {
    dart_handle_t handle = DART_HANDLE_NULL;
    const dart_ret_t code =
        dartx_iallreduce(b.input.data(), b.result.data(), b.count, kLong, DART_OP_SUM, b.team, &handle);
    return code == DART_OK ? dart_wait(&handle) : code;
  };
  if (INJECT(reduce()) == DART_OK) b.check_sum(get_unit_count());
  CHECK(reduce() == DART_OK);
  b.check_sum(get_unit_count());
}

}  // namespace

std::vector<InjectionCase> make_collective_cases() {
  std::vector<InjectionCase> cases{
      {"barrier", [](dart_team_t team) { check_uniform_result(INJECT(dart_barrier(team))); }}};
  const auto add_cases = [&](const char* name, void (*run)(Buffers&)) {
    for (const std::size_t count : {1, 200, 20'000}) {
      cases.push_back({std::format("{}_{}", name, count), [=](dart_team_t team) {
                         Buffers buffers(team, count);
                         run(buffers);
                       }});
    }
  };
  add_cases("bcast", run_bcast);
  add_cases("scatter", run_scatter);
  add_cases("gather", run_gather);
  add_cases("allgather", run_allgather);
  add_cases("alltoall", run_alltoall);
  add_cases("alltoallv", run_alltoallv);
  add_cases("allreduce", run_allreduce);
  add_cases("reduce", run_reduce);
  add_cases("scan", run_scan);
  add_cases("iallreduce", run_iallreduce);
  return cases;
}

}  // namespace fletch::test
