// Injects a fault into one unit: `fault_injection FAULT UNIT [KILL|STOP]`. The `jobs` script runs it.

#include <sys/mman.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "test/fault_injection/program.hpp"

namespace {

bool is_faulty_unit = false;
int fault_signal = 0;

void inject_fault() {
  if (!std::exchange(is_faulty_unit, false)) return;
  std::printf("injecting the fault into process %d\n", getpid());
  std::fflush(stdout);
  std::raise(fault_signal);
}

void inject_before_barrier() {
  inject_fault();
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK);
}

/// Raises the signal from the reduction operator, in the middle of the collective.
void inject_inside_reduction() {
  const auto add = [](const void* in, void* inout, size_t count, void* /*data*/) {
    inject_fault();
    for (size_t index = 0; index < count; ++index)
      static_cast<int*>(inout)[index] += static_cast<const int*>(in)[index];
  };
  dart_operation_t sum = DART_OP_UNDEFINED;
  CHECK(dart_op_create(add, nullptr, true, DART_TYPE_INT, false, &sum) == DART_OK);
  const std::vector<int> ones(100'000, 1);
  std::vector<int> totals(ones.size());
  CHECK(dart_allreduce(ones.data(), totals.data(), ones.size(), DART_TYPE_INT, sum, DART_TEAM_ALL) == DART_OK);
  CHECK(totals == std::vector(ones.size(), get_unit_count()));
}

void inject_while_holding_lock() {
  dart_lock_t lock = DART_LOCK_NULL;
  const bool acquires_first = is_faulty_unit;
  CHECK(dart_team_lock_init(DART_TEAM_ALL, &lock) == DART_OK);
  if (acquires_first) CHECK(dart_lock_acquire(lock) == DART_OK);
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK);
  inject_fault();
  if (!acquires_first) CHECK(dart_lock_acquire(lock) == DART_OK);
  CHECK(dart_lock_release(lock) == DART_OK);
  CHECK(dart_team_lock_destroy(&lock) == DART_OK);
}

/// Single node only. The faulty unit's operand is PROT_NONE at first, so it gets SIGSEGV while it holds the target's
/// stripe lock.
void inject_inside_accumulate() {
  constexpr size_t kCount = 16;
  static auto* const values = static_cast<long*>(
      mmap(nullptr, kCount * sizeof(long), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  dart_gptr_t target = DART_GPTR_NULL;
  CHECK(dart_team_memalloc_aligned(DART_TEAM_ALL, kCount, DART_TYPE_LONG, &target) == DART_OK);
  if (is_faulty_unit) {
    values[0] = 1;
    mprotect(values, 1, PROT_NONE);
    std::signal(SIGSEGV, [](int /*signal*/) {
      inject_fault();
      mprotect(values, 1, PROT_READ);
    });
    CHECK(dart_accumulate(target, values, kCount, DART_TYPE_LONG, DART_OP_SUM) == DART_OK);
  }
  for (long seen = 0, zero = 0; seen == 0;) {
    CHECK(dart_fetch_and_op(target, &zero, &seen, DART_TYPE_LONG, DART_OP_SUM) == DART_OK);
  }
}

/// Makes malloc fail on the faulty unit. Like DASH, the program aborts at its first error.
void exhaust_heap() {
  CHECK(dart_barrier(DART_TEAM_ALL) == DART_OK);
  if (is_faulty_unit) {
    const rlimit zero_limit{0, RLIM_INFINITY};
    CHECK(setrlimit(RLIMIT_AS, &zero_limit) == 0);
    // Free chunks below 4096 bytes remain, as in a real failure. MPI needs some to abort the job.
    static void* volatile allocation = nullptr;
    do {
      allocation = std::malloc(4096);
    } while (allocation != nullptr);
  }
  dart_team_t team = DART_TEAM_NULL;
  dart_ret_t code = DART_OK;
  while (code == DART_OK) code = dart_team_clone(DART_TEAM_ALL, &team);
  dart_abort(code == DART_ERR_NOMEM ? 7 : 3);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> faults = {{"before-barrier", inject_before_barrier},
                                                         {"inside-reduction", inject_inside_reduction},
                                                         {"inside-accumulate", inject_inside_accumulate},
                                                         {"holding-lock", inject_while_holding_lock},
                                                         {"out-of-memory", exhaust_heap}};
  CHECK(argc >= 3 && faults.contains(argv[1]));
  init_runtime();
  is_faulty_unit = get_unit_id() == std::strtol(argv[2], nullptr, 10);
  fault_signal = argc > 3 && std::string_view(argv[3]) == "STOP" ? SIGSTOP : SIGKILL;
  faults.at(argv[1])();
  exit_runtime();
}
