// A Fletch program that runs the wait scenario named by argv[1].
#include <dash/dart/if/dartx.h>

#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "test/integration/inspect/target.hpp"

namespace {

int my_id = 0;
int unit_count = 0;

void check_ok(dart_ret_t code) {
  if (code != DART_OK) dart_abort(EXIT_FAILURE);
}

void run_barrier(dart_team_t team = DART_TEAM_ALL) { check_ok(dart_barrier(team)); }

void receive_from(int unit, int tag) {
  int value = 0;
  check_ok(dart_recv(&value, 1, DART_TYPE_INT, tag, unit));
}

void run_straggler() {
  target::print_ready(my_id);
  if (my_id == unit_count - 1) target::sleep_until_released();
  run_barrier();
}

// The teams of the even and the odd units may share an id. The last unit blocks only the odd team.
void run_sibling_teams() {
  dart_team_t team = DART_TEAM_NULL;
  check_ok(dartx_team_split(DART_TEAM_ALL, my_id % 2, 0, &team));
  target::print_ready(my_id);
  if (my_id == unit_count - 1) {
    while (!target::is_released()) continue;
  }
  run_barrier(team);
  run_barrier();
}

void run_held_lock() {
  dart_lock_t lock = DART_LOCK_NULL;
  check_ok(dart_team_lock_init(DART_TEAM_ALL, &lock));
  if (my_id == 1) check_ok(dart_lock_acquire(lock));
  run_barrier();
  target::print_ready(my_id);
  my_id == 1 ? target::sleep_until_released() : check_ok(dart_lock_acquire(lock));
  check_ok(dart_lock_release(lock));
  check_ok(dart_team_lock_destroy(&lock));
}

void run_crossed_locks() {
  std::array<dart_lock_t, 2> locks{};
  for (dart_lock_t& lock : locks) check_ok(dart_team_lock_init(DART_TEAM_ALL, &lock));
  check_ok(dart_lock_acquire(locks.at(my_id)));
  run_barrier();
  target::print_ready(my_id);
  check_ok(dart_lock_acquire(locks.at(1 - my_id)));
}

void run_unmatched_receive() {
  target::print_ready(my_id);
  if (my_id == 0) receive_from(1, 7);
  run_barrier();
}

// Every algorithm must advance the sequence number equally on all members, or `fletch why` reports the wrong unit.
void run_mixed_collectives() {
  for (const size_t count : {1, 300, 20'000, 300'000}) {
    std::vector<int> in(count * unit_count);
    std::vector<int> out(in.size());
    check_ok(dart_bcast(in.data(), count, DART_TYPE_INT, 1, DART_TEAM_ALL));
    check_ok(dart_allreduce(in.data(), out.data(), count, DART_TYPE_INT, DART_OP_SUM, DART_TEAM_ALL));
    check_ok(dart_reduce(in.data(), out.data(), count, DART_TYPE_INT, DART_OP_SUM, 2, DART_TEAM_ALL));
    check_ok(dartx_scan(in.data(), out.data(), count, DART_TYPE_INT, DART_OP_SUM, DART_TEAM_ALL));
    check_ok(dart_allgather(in.data(), out.data(), count, DART_TYPE_INT, DART_TEAM_ALL));
    check_ok(dart_alltoall(in.data(), out.data(), count, DART_TYPE_INT, DART_TEAM_ALL));
    check_ok(dart_gather(in.data(), out.data(), count, DART_TYPE_INT, 1, DART_TEAM_ALL));
    check_ok(dart_scatter(in.data(), out.data(), count, DART_TYPE_INT, 0, DART_TEAM_ALL));
    dart_gptr_t memory = DART_GPTR_NULL;
    check_ok(dart_team_memalloc_aligned(DART_TEAM_ALL, count * my_id, DART_TYPE_INT, &memory));
    check_ok(dart_team_memfree(memory));
    check_ok(dart_team_memregister(DART_TEAM_ALL, count, DART_TYPE_INT, in.data(), &memory));
    check_ok(dart_team_memderegister(memory));
  }
  dart_team_t team = DART_TEAM_NULL;
  dart_lock_t lock = DART_LOCK_NULL;
  check_ok(dartx_team_split(DART_TEAM_ALL, my_id % 2, 0, &team));
  check_ok(dart_team_lock_init(DART_TEAM_ALL, &lock));
  check_ok(dart_team_lock_destroy(&lock));
  run_barrier();
  target::print_ready(my_id);
  if (my_id == unit_count - 1) target::sleep_until_released();
}

/// Unit 0's atomics need MPI progress on unit 1, which sleeps.
void run_stalled_atomic() {
  dart_gptr_t counter = DART_GPTR_NULL;
  check_ok(dart_team_memalloc_aligned(DART_TEAM_ALL, 1, DART_TYPE_LONG, &counter));
  dart_gptr_setunit(&counter, 1);
  run_barrier();
  target::print_ready(my_id);
  if (my_id == 1) target::sleep_until_released();
  for (long one = 1, old = 0; !target::is_released();) {
    check_ok(dart_fetch_and_op(counter, &one, &old, DART_TYPE_LONG, DART_OP_SUM));
    check_ok(dart_flush(counter));
  }
}

void run_slow_rounds() {
  target::print_ready(my_id);
  for (int released = 0; released == 0;) {
    if (my_id == 0) usleep(30'000);
    released = target::is_released() ? 1 : 0;
    check_ok(dart_bcast(&released, 1, DART_TYPE_INT, 0, DART_TEAM_ALL));
    run_barrier();
  }
}

/// Each unit puts 10 x 800 bytes to the next, and all wait for unit 1 in 3 barriers.
void run_known_workload() {
  dart_gptr_t memory = DART_GPTR_NULL;
  std::array<double, 100> values{};
  check_ok(dart_team_memalloc_aligned(DART_TEAM_ALL, values.size(), DART_TYPE_DOUBLE, &memory));
  dart_gptr_setunit(&memory, (my_id + 1) % unit_count);
  for (int i = 0; i < 10; ++i) {
    check_ok(dart_put_blocking(memory, values.data(), values.size(), DART_TYPE_DOUBLE, DART_TYPE_DOUBLE));
  }
  for (int i = 0; i < 3; ++i) {
    if (my_id == 1) usleep(150'000);
    run_barrier();
  }
  check_ok(dart_team_memfree(memory));
}

/// The last unit passes a different call, root, count, type and operation in turn. Prints each result.
void run_mismatched_collectives() {
  const bool is_last_unit = my_id == unit_count - 1;
  std::array<long, 4> in{};
  std::array<long, 4> out{};
  const auto print_result = [](const char* label, dart_ret_t code) {
    std::printf("%s %d %d %s\n", label, my_id, code, dartx_last_error());
    std::fflush(stdout);
    run_barrier();
  };
  const auto reduce = [&](size_t count, dart_datatype_t type, dart_operation_t op) {
    return dart_allreduce(in.data(), out.data(), count, type, op, DART_TEAM_ALL);
  };
  print_result("call", is_last_unit ? dart_barrier(DART_TEAM_ALL) : reduce(1, DART_TYPE_LONG, DART_OP_SUM));
  print_result("root", dart_bcast(in.data(), 1, DART_TYPE_LONG, is_last_unit ? 1 : 0, DART_TEAM_ALL));
  print_result("count", reduce(is_last_unit ? 3 : 2, DART_TYPE_LONG, DART_OP_SUM));
  print_result("type", reduce(1, is_last_unit ? DART_TYPE_DOUBLE : DART_TYPE_LONG, DART_OP_SUM));
  print_result("operation", reduce(1, DART_TYPE_LONG, is_last_unit ? DART_OP_MAX : DART_OP_SUM));
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> scenarios = {
      {"straggler", run_straggler},       {"mixed-work", run_mixed_collectives},
      {"unanswered", run_stalled_atomic}, {"sibling-teams", run_sibling_teams},
      {"held-lock", run_held_lock},       {"crossed-locks", run_crossed_locks},
      {"receive", run_unmatched_receive}, {"slow-rounds", run_slow_rounds},
      {"known-work", run_known_workload}, {"disagreements", run_mismatched_collectives}};
  check_ok(dart_init(&argc, &argv));
  dart_global_unit_t id;
  size_t size = 0;
  check_ok(dart_myid(&id));
  check_ok(dart_size(&size));
  my_id = id.id;
  unit_count = static_cast<int>(size);
  scenarios.at(argv[1])();
  return dart_exit();
}
