// One-sided operations within a node. Each unit accesses the memory of the next rank.

#include <algorithm>
#include <cstring>

#include "bench/runtime/cases.hpp"

namespace fletch::bench {
namespace {

int get_next_rank() { return (get_rank() + 1) % get_unit_count(); }

template <typename T>
void require_all(const T* values, std::size_t size, T expected, const char* message) {
  require(std::all_of(values, values + size, [=](T value) { return value == expected; }), message);
}

void compare_word_get(Trial& trial) {
  const Allocation memory(kPageBytes);
  const dart_gptr_t source = memory.at(get_next_rank());
  auto get = [&](std::size_t count) {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t value;
      check_status(dart_get_blocking(&value, source, 1, kWordType, kWordType));
      sum += value;
    }
    require(sum == count * *memory.local(), "get: the value read differs from the target's memory");
  };
  trial.compare({.run = get, .prepare = [&](std::size_t) { *memory.local() = next_stamp(); }},
                {make_atomic_add_variant(0.8)});
}

void compare_word_put(Trial& trial) {
  const Allocation memory(kPageBytes);
  const dart_gptr_t target = memory.at(get_next_rank());
  std::uint64_t value = 0;
  auto put = [&value, target](std::size_t) {
    ++value;
    check_status(dart_put(target, &value, 1, kWordType, kWordType));
    check_status(dart_flush(target));
  };
  auto check = [&](std::size_t) {
    require(*memory.local() == value, "put: the target's word differs from the last value written");
  };
  trial.compare({.run = repeat(put), .check = check}, {make_atomic_add_variant(2)});
}

void compare_fetch_and_add(Trial& trial) {
  const Allocation memory(kPageBytes);
  const dart_gptr_t target = memory.at(get_next_rank());
  auto add_one = [target](std::size_t i) { increment_and_check(target, i); };
  trial.compare({.run = repeat(add_one), .prepare = [&](std::size_t) { *memory.local() = 0; }},
                {make_atomic_add_variant(2.5)});
}

void compare_large_put(Trial& trial) {
  constexpr std::size_t kWords = kMiB / sizeof(std::uint64_t);
  const Allocation memory(kMiB);
  const Buffer source(kMiB);
  const Buffer copy(kMiB);
  const dart_gptr_t target = memory.at(get_next_rank());
  auto refill = [&](std::size_t) { std::fill_n(source.data(), kWords, next_stamp()); };
  auto check = [&](const std::uint64_t* written) {
    return [&source, written](std::size_t) {
      require_all(written, kWords, *source.data(), "1 MiB copy: the destination differs from the source");
    };
  };
  auto put = [&](std::size_t) { check_status(dart_put_blocking(target, source.data(), kWords, kWordType, kWordType)); };
  auto plain_copy = [&](std::size_t) { do_not_optimize(std::memcpy(copy.data(), source.data(), kMiB)); };
  trial.compare(
      {.run = repeat(put), .prepare = refill, .check = check(memory.local())},
      {{.name = "memcpy", .run = repeat(plain_copy), .target = 1.1, .prepare = refill, .check = check(copy.data())}});
}

void compare_accumulate(Trial& trial) {
  constexpr int kSize = 1024;
  const Allocation memory(kSize * sizeof(double));
  const Window window(kSize * sizeof(double));
  const Buffer source(kSize * sizeof(double));
  auto* addends = source.data<double>();
  const int next_rank = get_next_rank();
  auto make_variant = [addends](const char* name, Batch run, double target, double* sums) -> Variant {
    auto prepare = [=](std::size_t) {
      std::fill_n(addends, kSize, static_cast<double>(next_stamp()));
      std::fill_n(sums, kSize, 0.0);
    };
    auto check = [=](std::size_t count) {
      require_all(sums, kSize, addends[0] * static_cast<double>(count),
                  "accumulate: the sum differs from addend * count");
    };
    return {.name = name, .run = std::move(run), .target = target, .prepare = prepare, .check = check};
  };
  auto with_dart = [addends, target = memory.at(next_rank)](std::size_t) {
    check_status(dart_accumulate(target, addends, kSize, DART_TYPE_DOUBLE, DART_OP_SUM));
    check_status(dart_flush(target));
  };
  auto with_mpi = [&](std::size_t) {
    MPI_Accumulate(addends, kSize, MPI_DOUBLE, next_rank, 0, kSize, MPI_DOUBLE, MPI_SUM, window);
    MPI_Win_flush(next_rank, window);
  };
  trial.compare(make_variant("", repeat(with_dart), 0, memory.local<double>()),
                {make_variant("MPI_Accumulate + flush", repeat(with_mpi), 0.2, window.local<double>())});
}

}  // namespace

void add_node_memory_cases() {
  register_case("rma/get_8B", compare_word_get);
  register_case("rma/put_8B", compare_word_put);
  register_case("rma/fetch_and_add", compare_fetch_and_add);
  register_case("rma/put_1MiB", compare_large_put);
  register_case("rma/accumulate_1024_doubles", compare_accumulate);
}

}  // namespace fletch::bench
