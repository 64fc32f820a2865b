#include <algorithm>

#include "test/integration/runtime/arithmetic.hpp"

namespace fletch::test {
namespace {

std::vector<dart_operation_t> get_atomic_operations(const BasicType& type) {
  std::vector<dart_operation_t> ops = type.get_operations();
  ops.insert(ops.end(), {DART_OP_REPLACE, DART_OP_NO_OP});
  return ops;
}

Bytes compute_expected(const BasicType& type, dart_operation_t op, Bytes target, const Bytes& operand) {
  type.combine(op, target, operand);
  return target;
}

/// For each operation, calls `update` on a separate range of `count` elements and compares it with the reference
/// result.
void expect_updates(
    Memory memory, const BasicType& type, size_t count,
    const std::function<void(dart_operation_t, dart_gptr_t, const Bytes& before, const Bytes& operand)>& update) {
  const std::vector<dart_operation_t> ops = get_atomic_operations(type);
  const size_t bytes = count * type.size;
  const ByteArray array(ops.size() * bytes, DART_TEAM_ALL, memory);
  const Bytes before = type.make_operands(count, 1);
  const Bytes operand = type.make_operands(count, 2);
  for (size_t i = 0; i < ops.size(); ++i) {
    copy_bytes(array.local(), i * bytes, before);
  }
  run_barrier();
  for (size_t i = 0; i < ops.size(); ++i) {
    SCOPED_TRACE(describe_case(type, ops[i], count));
    update(ops[i], array.at(get_next_rank(), i * bytes), before, operand);
  }
  EXPECT_OK(dart_flush(array.at(get_next_rank())));
  run_barrier();
  for (size_t i = 0; i < ops.size(); ++i) {
    SCOPED_TRACE(describe_case(type, ops[i], count));
    const Bytes after(&array[i * bytes], &array[i * bytes] + bytes);
    EXPECT_SAME(type.canonicalize(after), compute_expected(type, ops[i], before, operand));
  }
}

SUITE_FOR_EVERY_MEMORY(Atomics);

TEST_P(Atomics, AccumulateSupportsEveryTypeAndOperation) {
  for (const BasicType& type : get_basic_types()) {
    for (const size_t count : {size_t{1}, size_t{5}, size_t{131}, type.id == kInt ? 40001 : 17000 / type.size}) {
      expect_updates(GetParam(), type, count,
                     [&](dart_operation_t op, dart_gptr_t at, const Bytes&, const Bytes& operand) {
                       EXPECT_OK(dart_accumulate(at, operand.data(), count, type.id, op));
                     });
    }
  }
}

TEST_P(Atomics, TheOperandIsReusableAfterALocallyBlockingAccumulate) {
  for (const size_t count : {1, 100, 20001}) {
    const BasicType& type = get_basic_types().at(kInt - 1);
    expect_updates(GetParam(), type, count, [&](dart_operation_t op, dart_gptr_t at, const Bytes&, Bytes operand) {
      EXPECT_OK(dart_accumulate_blocking_local(at, operand.data(), count, type.id, op));
      copy_bytes(operand, 0, make_pattern(operand.size(), 9));
    });
  }
}

TEST_P(Atomics, FetchReturnsTheOldValueAndItsOperandIsReusable) {
  constexpr size_t kCount = 8;
  for (const BasicType& type : get_basic_types()) {
    expect_updates(
        GetParam(), type, kCount, [&](dart_operation_t op, dart_gptr_t at, const Bytes& before, Bytes operand) {
          Bytes old(before.size());
          for (size_t offset = 0; offset < old.size(); offset += type.size) {
            EXPECT_OK(
                dart_fetch_and_op(make_gptr_at(at, at.unitid, offset), &operand[offset], &old[offset], type.id, op));
            std::memset(&operand[offset], 0x5A, type.size);
          }
          EXPECT_OK(dart_flush_local(at));
          EXPECT_SAME(type.canonicalize(old), before);
        });
  }
}

TEST_P(Atomics, CompareAndSwapSupportsEveryIntegerType) {
  for (const BasicType& type : get_basic_types()) {
    SCOPED_TRACE(type.name);
    const ByteArray array(3 * type.size, DART_TEAM_ALL, GetParam());
    const dart_gptr_t cell = array.at(get_next_rank(), type.size);
    const auto swap = [&](Bytes value, Bytes compare) {
      Bytes old(type.size, 0x77);
      EXPECT_CODE(type.is_integer ? DART_OK : DART_ERR_INVAL,
                  dart_compare_and_swap(cell, value.data(), compare.data(), old.data(), type.id));
      copy_bytes(value, 0, Bytes(type.size, 0x55));
      copy_bytes(compare, 0, value);
      EXPECT_OK(dart_flush(cell));
      return old;
    };
    const Bytes zero(type.size);
    const Bytes high(type.size, 0xF3);
    Bytes high_with_flipped_bit = high;
    high_with_flipped_bit.back() ^= 0x80;
    const std::array found{swap(high, zero), swap(zero, high_with_flipped_bit), swap(high_with_flipped_bit, high)};
    run_barrier();
    Bytes expected(3 * type.size);
    if (type.is_integer) {
      EXPECT_TRUE((found == std::array{zero, high, high}));
      copy_bytes(expected, type.size, high_with_flipped_bit);
    }
    EXPECT_SAME(array.local(), expected);
  }
}

TEST_P(Atomics, FetchAndAddReturnsUniqueValues) {
  for_each_team([](dart_team_t team) {
    constexpr size_t kFetchCount = 100;
    const Array<uint64_t> counter(1, team, GetParam());
    Words tickets(kFetchCount);
    const uint64_t one = 1;
    for (uint64_t& ticket : tickets) {
      EXPECT_OK(dart_fetch_and_op(counter.at(0), &one, &ticket, kWord, DART_OP_SUM));
    }
    EXPECT_OK(dart_flush(counter.at(0)));
    EXPECT_TRUE(std::ranges::is_sorted(tickets));

    Words all(kFetchCount * get_team_size(team));
    Words expected(all.size());
    EXPECT_OK(dart_allgather(tickets.data(), all.data(), kFetchCount, kWord, team));
    std::ranges::sort(all);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_SAME(all, expected);
  });
}

TEST_P(Atomics, CompareAndSwapIsAtomicAgainstAdds) {
  constexpr uint64_t kRounds = 20;
  const Array<uint64_t> counter(1, DART_TEAM_ALL, GetParam());
  for (uint64_t round = 0; round < kRounds; ++round) {
    uint64_t seen = fetch_word(counter.at(0), DART_OP_SUM, 1) + 1;
    for (uint64_t compare = seen + 1; seen != compare;) {
      compare = seen;
      const uint64_t next = compare + 1;
      EXPECT_OK(dart_compare_and_swap(counter.at(0), &next, &compare, &seen, kWord));
      EXPECT_OK(dart_flush(counter.at(0)));
    }
  }
  run_barrier();
  EXPECT_EQ(get_word(counter.at(0)), 2 * kRounds * world_size());
}

TEST_P(Atomics, SwapsAndMaximaAreAtomicAgainstBulkAdds) {
  constexpr uint64_t kRounds = 40;
  const Words ones(300, 1);
  const Array<uint64_t> array(ones.size(), DART_TEAM_ALL, GetParam());
  uint64_t added = 0;
  for (uint64_t round = 0; round < kRounds; ++round) {
    if (my_rank() % 2 == 1) {
      EXPECT_OK(dart_accumulate(array.at(0), ones.data(), ones.size(), kWord, DART_OP_SUM));
      EXPECT_OK(dart_flush(array.at(0)));
      ++added;
      continue;
    }
    const uint64_t compare = fetch_word(array.at(0), DART_OP_MAX, 0);
    const uint64_t next = compare + 1;
    uint64_t seen = 0;
    EXPECT_OK(dart_compare_and_swap(array.at(0), &next, &compare, &seen, kWord));
    EXPECT_OK(dart_flush(array.at(0)));
    added += seen == compare ? 1 : 0;
  }
  const uint64_t total = allreduce_sum(DART_TEAM_ALL, added);
  EXPECT_EQ(get_word(array.at(0)), total);
}

/// Odd units add to a whole array while even ones add to single elements of it.
template <typename T>
void expect_bulk_atomic_against_single(Memory memory, dart_datatype_t type) {
  constexpr size_t kCount = 1500;
  const size_t rounds = get_node_count() == 1 && memory != Memory::kRegistered ? 300 : 20;
  const Array<T> array(kCount, DART_TEAM_ALL, memory);
  const std::vector<T> ones(kCount, 1);
  for (size_t round = 0; round < rounds; ++round) {
    if (my_rank() % 2 == 1) {
      EXPECT_OK(dart_accumulate(array.at(0), ones.data(), kCount, type, DART_OP_SUM));
    }
    for (size_t i = 0; my_rank() % 2 == 0 && i < kCount; i += 25) {
      EXPECT_OK(dart_accumulate(array.at(0, i), ones.data(), 1, type, DART_OP_SUM));
    }
    EXPECT_OK(dart_flush(array.at(0)));
  }
  run_barrier();
  size_t mismatch_count = 0;
  for (size_t i = 0; my_rank() == 0 && i < kCount; ++i) {
    mismatch_count += array[i] != static_cast<T>(rounds * (i % 25 == 0 ? world_size() : world_size() / 2)) ? 1 : 0;
  }
  EXPECT_EQ(mismatch_count, 0U) << "type " << type;
}

TEST_P(Atomics, BulkUpdatesAreAtomicAgainstSingleOnes) {
  expect_bulk_atomic_against_single<unsigned char>(GetParam(), kByte);
  expect_bulk_atomic_against_single<int>(GetParam(), kInt);
  expect_bulk_atomic_against_single<double>(GetParam(), DART_TYPE_DOUBLE);
  expect_bulk_atomic_against_single<long double>(GetParam(), DART_TYPE_LONG_DOUBLE);
}

TEST_P(Atomics, OneUnitsUpdatesOfALocationKeepProgramOrder) {
  constexpr size_t kCells = 600;
  constexpr size_t kSteps = 400;
  constexpr std::array<dart_operation_t, 4> kOps{DART_OP_SUM, DART_OP_SUM, DART_OP_BXOR, DART_OP_REPLACE};
  const BasicType& type = get_basic_types().at(kWord - 1);
  const Array<uint64_t> array(kCells, DART_TEAM_ALL, GetParam());
  const dart_gptr_t first = array.at(get_next_rank());
  Random random(6);
  Bytes model(kCells * sizeof(uint64_t));
  std::vector<Bytes> operands;
  Words fetched(kSteps);
  Words expected(kSteps);
  for (size_t step = 0; step < kSteps; ++step) {
    const size_t count = random.draw_one_in(8) ? random.draw_between(1, kCells) : random.draw_between(1, 2);
    const Bytes& operand = operands.emplace_back(make_pattern(count * sizeof(uint64_t), step));
    dart_operation_t op = random.draw_element(kOps);
    if (count > 1 || !random.draw_one_in(4)) {
      EXPECT_OK(dart_accumulate(first, operand.data(), count, kWord, op));
    } else {
      std::memcpy(&expected[step], model.data(), sizeof(uint64_t));
      const bool swap = op == DART_OP_REPLACE && random.draw_one_in(2);
      EXPECT_OK(swap ? dart_compare_and_swap(first, operand.data(), &expected[step], &fetched[step], kWord)
                     : dart_fetch_and_op(first, operand.data(), &fetched[step], kWord, op));
    }
    type.combine(op, model, operand);
  }
  EXPECT_OK(dart_flush(first));
  run_barrier();
  EXPECT_SAME(fetched, expected);
  EXPECT_SAME(array.local(), model);
}

}  // namespace
}  // namespace fletch::test
