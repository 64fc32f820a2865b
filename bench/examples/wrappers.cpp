#include <dash/dart/if/dartx.hpp>

#include "bench/examples/cases.hpp"
#include "bench/support/harness.hpp"

namespace fletch::bench {
namespace {

/// A word on the next unit, which only the caller touches.
struct RemoteWord {
  dartx::TeamView team = dartx::all_units();
  dartx::Allocation<long> memory{team, 1};
  dartx::GlobalPtr<long> word = memory.at((team.rank() + 1) % team.size());
};

template <typename Cpp, typename C>
void compare_calls(Trial& trial, Cpp cpp, C c) {
  trial.compare({.run = repeat(cpp)}, {{.name = "C", .run = repeat(c), .target = 1.05}});
}

void compare_transfers(Trial& trial) {
  const RemoteWord remote;
  compare_calls(
      trial,
      [word = remote.word](long i) {
        word.put(i);
        require(word.get() == i, "get: the value read differs from the value written");
      },
      [gptr = remote.word.handle()](long i) {
        long value;
        check_status(dart_put_blocking(gptr, &i, 1, DART_TYPE_LONG, DART_TYPE_LONG));
        check_status(dart_get_blocking(&value, gptr, 1, DART_TYPE_LONG, DART_TYPE_LONG));
        require(value == i, "get: the value read differs from the value written");
      });
}

void compare_futures(Trial& trial) {
  const RemoteWord remote;
  remote.word.put(7);
  compare_calls(
      trial,
      [span = dartx::GlobalSpan(remote.word, 1)](long) {
        long value;
        span.get_async({&value, 1}).get();
        require(value == 7, "get: the value read differs from the value written");
      },
      [gptr = remote.word.handle()](long) {
        long value;
        dart_handle_t handle;
        check_status(dart_get_handle(&value, gptr, 1, DART_TYPE_LONG, DART_TYPE_LONG, &handle));
        check_status(dart_wait(&handle));
        require(value == 7, "get: the value read differs from the value written");
      });
}

void compare_atomics(Trial& trial) {
  const RemoteWord remote;
  long expected = 0;
  compare_calls(
      trial,
      [&, word = dartx::AtomicRef(remote.word)](long) {
        require(word.fetch_add(1) == expected++, "fetch-and-add: the fetched value differs from the expected value");
      },
      [&, gptr = remote.word.handle()](long) {
        const long one = 1;
        long old;
        check_status(dart_fetch_and_op(gptr, &one, &old, DART_TYPE_LONG, DART_OP_SUM));
        check_status(dart_flush(gptr));
        require(old == expected++, "fetch-and-add: the fetched value differs from the expected value");
      });
}

void compare_reductions(Trial& trial) {
  const auto team = dartx::all_units();
  compare_calls(
      trial,
      [=](long i) {
        require(dartx::allreduce(team, i, dartx::Op::kSum) == i * team.size(), "allreduce: sum != i * team size");
      },
      [=](long i) {
        long sum;
        check_status(dart_allreduce(&i, &sum, 1, DART_TYPE_LONG, DART_OP_SUM, DART_TEAM_ALL));
        require(sum == i * team.size(), "allreduce: sum != i * team size");
      });
}

void add_longs(const void* in, void* inout, std::size_t count, void* /*user_data*/) {
  for (std::size_t i = 0; i < count; ++i) {
    static_cast<long*>(inout)[i] += static_cast<const long*>(in)[i];
  }
}

void compare_lambdas(Trial& trial) {
  const auto team = dartx::all_units();
  compare_calls(
      trial,
      [=](long i) {
        require(dartx::allreduce(team, i, [](long a, long b) { return a + b; }) == i * team.size(),
                "allreduce: sum != i * team size");
      },
      [=](long i) {
        long sum;
        dart_operation_t op;
        check_status(dart_op_create(add_longs, nullptr, false, DART_TYPE_LONG, false, &op));
        check_status(dart_allreduce(&i, &sum, 1, DART_TYPE_LONG, op, DART_TEAM_ALL));
        check_status(dart_op_destroy(&op));
        require(sum == i * team.size(), "allreduce: sum != i * team size");
      });
}

void compare_teams(Trial& trial) {
  const auto team = dartx::all_units();
  compare_calls(
      trial, [=](long) { require(team.clone().size() == team.size(), "clone size != parent team size"); },
      [=](long) {
        dart_team_t clone;
        std::size_t size;
        check_status(dart_team_clone(DART_TEAM_ALL, &clone));
        check_status(dart_team_size(clone, &size));
        check_status(dart_team_destroy(&clone));
        require(static_cast<int>(size) == team.size(), "clone size != parent team size");
      });
}

void compare_allocations(Trial& trial) {
  const auto team = dartx::all_units();
  compare_calls(
      trial,
      [=](long) { require(dartx::Allocation<long>(team, 512).local()[0] == 0, "the new allocation is not zeroed"); },
      [=](long) {
        dart_gptr_t gptr;
        void* local;
        check_status(dart_team_memalloc_aligned(DART_TEAM_ALL, 512, DART_TYPE_LONG, &gptr));
        check_status(dart_gptr_setunit(&gptr, team.rank()));
        check_status(dart_gptr_getaddr(gptr, &local));
        require(*static_cast<long*>(local) == 0, "the new allocation is not zeroed");
        check_status(dart_team_memfree(gptr));
      });
}

}  // namespace

void add_wrapper_cases() {
  register_case("cpp/put_get", compare_transfers);
  register_case("cpp/future", compare_futures);
  register_case("cpp/fetch_add", compare_atomics);
  register_case("cpp/allreduce", compare_reductions);
  register_case("cpp/allreduce_lambda", compare_lambdas);
  register_case("cpp/team", compare_teams);
  register_case("cpp/allocation", compare_allocations);
}

}  // namespace fletch::bench
