#include <algorithm>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

constexpr double kMpiParityRatio = 1.1;

Variant make_dart_barrier() {
  return {.run = repeat([](std::size_t) { check_status(dart_barrier(DART_TEAM_ALL)); })};
}

Variant make_mpi_barrier(double target) {
  return {.name = "MPI_Barrier", .run = repeat([](std::size_t) { MPI_Barrier(MPI_COMM_WORLD); }), .target = target};
}

void compare_barrier(Trial& trial) {
  if (is_single_node()) {
    trial.compare(make_dart_barrier(),
                  {make_exchange_variant(1.3), make_exchange_variant(0, SlotLayout::kPacked), make_mpi_barrier(0)});
  } else {
    trial.compare(make_dart_barrier(), {make_mpi_barrier(kMpiParityRatio)});
  }
}

/// `sum(in, out)` adds up `size` doubles over all units.
template <typename Sum>
Variant make_allreduce_variant(const std::string& name, double target, const Buffer& in, const Buffer& out,
                               std::size_t size, Sum sum) {
  auto* input = in.data<double>();
  auto* total = out.data<double>();
  const double units = get_unit_count();
  auto sum_once = [=](std::size_t) {
    ++input[0];
    sum(input, total);
    require(total[0] == input[0] * units, "allreduce: the sum differs from input * unit count");
  };
  return {.name = name,
          .run = repeat(sum_once),
          .target = target,
          .prepare = [=](std::size_t) { std::fill_n(input, size, static_cast<double>(next_stamp())); },
          .check =
              [=](std::size_t) {
                require(std::equal(input, input + size, total,
                                   [=](double part, double all) { return part * units == all; }),
                        "allreduce: the sum differs from input * unit count");
              }};
}

void compare_allreduce(Trial& trial, std::size_t size, double target_against_mpi, double target_in_exchanges) {
  const Buffer in(size * sizeof(double));
  const Buffer out(size * sizeof(double));
  auto with_dart = [size](const double* input, double* total) {
    check_status(dart_allreduce(input, total, size, DART_TYPE_DOUBLE, DART_OP_SUM, DART_TEAM_ALL));
  };
  auto with_mpi = [size](const double* input, double* total) {
    MPI_Allreduce(input, total, static_cast<int>(size), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  };
  std::vector<Variant> references{make_allreduce_variant("MPI_Allreduce", target_against_mpi, in, out, size, with_mpi)};
  if (target_in_exchanges > 0) {
    references.push_back(make_exchange_variant(target_in_exchanges));
    references.push_back(make_exchange_variant(0, SlotLayout::kPacked));
  }
  trial.compare(make_allreduce_variant("", 0, in, out, size, with_dart), references);
}

/// Every unit acquires and releases the lock in a loop. The time per operation includes waiting for the other units.
void compare_contended_lock(Trial& trial) {
  const TeamLock lock;
  const Allocation counter(sizeof(std::uint64_t));
  auto acquire_and_release = [&](std::size_t) {
    check_status(dart_lock_acquire(lock));
    check_status(dart_lock_release(lock));
  };
  std::uint64_t expected = 0;
  auto check_exclusion = [&](std::size_t) {
    constexpr std::uint64_t kIncrements = 50;
    std::uint64_t value = 0;
    for (std::uint64_t i = 0; i < kIncrements; ++i) {
      check_status(dart_lock_acquire(lock));
      check_status(dart_get_blocking(&value, counter.at(0), 1, kWordType, kWordType));
      ++value;
      check_status(dart_put_blocking(counter.at(0), &value, 1, kWordType, kWordType));
      check_status(dart_lock_release(lock));
    }
    expected += kIncrements * get_unit_count();
    require(allreduce_max(static_cast<double>(value)) == static_cast<double>(expected),
            "mutual exclusion violated: an increment under the lock was lost");
  };
  trial.compare({.run = repeat(acquire_and_release), .check = check_exclusion}, make_exchange_variants(3));
}

}  // namespace

void add_collective_cases() {
  register_case("collective/barrier", compare_barrier);
  if (is_single_node()) {
    register_case("collective/allreduce_8B", [](Trial& trial) { compare_allreduce(trial, 1, 0, 1.5); });
    register_case("collective/allreduce_1MiB",
                  [](Trial& trial) { compare_allreduce(trial, kMiB / sizeof(double), 0.4, 0); });
    register_case("lock/contended", compare_contended_lock);
  } else {
    register_case("collective/allreduce_8B", [](Trial& trial) { compare_allreduce(trial, 1, kMpiParityRatio, 0); });
    register_case("collective/allreduce_1MiB",
                  [](Trial& trial) { compare_allreduce(trial, kMiB / sizeof(double), kMpiParityRatio, 0); });
  }
}

void add_oversubscribed_cases() {
  // Fixed counts, since the first barrier of a batch mostly waits for the others to be scheduled.
  register_case("collective/barrier_crowded", [](Trial& trial) {
    Variant subject = make_dart_barrier();
    Variant reference = make_mpi_barrier(0.01);
    subject.count = 500;
    reference.count = 5;
    trial.compare(subject, {reference});
  });
}

}  // namespace fletch::bench
