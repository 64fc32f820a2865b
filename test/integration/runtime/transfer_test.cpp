#include <algorithm>
#include <format>
#include <utility>

#include "test/integration/runtime/arithmetic.hpp"
#include "test/integration/runtime/completion_modes.hpp"

namespace fletch::test {
namespace {

SUITE_FOR_EVERY_MEMORY(Transfers);

TEST_P(Transfers, EveryCompletionModeTransfersExactlyItsBytes) {
  uint64_t seed = 0;
  for (const size_t size : kByteCounts) {
    const ByteArray array(size + 16, DART_TEAM_ALL, GetParam());
    Bytes expected = array.copy();
    for (const CompletionMode mode : kCompletionModes) {
      SCOPED_TRACE(std::format("{} bytes, completion mode {}", size, std::to_underlying(mode)));
      const size_t offset = ++seed % 9;
      const int distance = static_cast<int>(seed % world_size());
      const dart_gptr_t target = array.at((my_rank() + distance) % world_size(), offset);
      const Bytes sent = make_pattern(size, seed * 1000 + my_rank());
      run_barrier();
      put_and_complete(mode, target, sent.data(), size, kByte, kByte);
      run_barrier();
      copy_bytes(expected, offset,
                 make_pattern(size, seed * 1000 + (my_rank() + world_size() - distance) % world_size()));
      EXPECT_SAME(array.local(), expected);

      Bytes fetched(size + 2);
      Bytes guarded(size + 2);
      copy_bytes(guarded, 1, sent);
      get_and_complete(mode, &fetched[1], target, size, kByte, kByte);
      EXPECT_SAME(fetched, guarded);
    }
  }
}

TEST_P(Transfers, CountsAreInElements) {
  const ByteArray array(100, DART_TEAM_ALL, GetParam());
  const auto check_round_trip = [&](dart_datatype_t type, size_t size) {
    const Bytes sent = make_pattern(3 * size, type);
    Bytes fetched(sent.size());
    EXPECT_OK(dart_put_blocking(array.at(get_next_rank()), sent.data(), 3, type, type));
    EXPECT_OK(dart_get_blocking(fetched.data(), array.at(get_next_rank()), sent.size(), kByte, kByte));
    EXPECT_SAME(fetched, sent);
  };
  for (const BasicType& type : get_basic_types()) {
    check_round_trip(type.id, type.size);
  }
  check_round_trip(Type::create_custom(23), 23);
}

TEST_P(Transfers, OneFlushCoversEveryUnit) {
  for_each_team([](dart_team_t team) {
    const int size = get_team_size(team);
    const Array<int> array(size, team, GetParam());
    const int me = my_rank();
    for (int rank = 0; rank < size; ++rank) {
      EXPECT_OK(dart_put(array.at(rank, get_team_rank(team)), &me, 1, kInt, kInt));
    }
    EXPECT_OK(dart_flush_all(array.at(0)));
    run_barrier(team);
    EXPECT_EQ(array.copy(), get_team_members(team));

    Ranks fetched(size, -1);
    for (int rank = 0; rank < size; ++rank) {
      EXPECT_OK(dart_get(&fetched[rank], array.at(rank, rank), 1, kInt, kInt));
    }
    EXPECT_OK(dart_flush_local_all(array.at(0)));
    EXPECT_EQ(fetched, get_team_members(team));
  });
}

TEST_P(Transfers, TheSourceIsReusableAfterLocalCompletion) {
  for (const size_t size : kByteCounts) {
    const ByteArray array(2 * size + 1, DART_TEAM_ALL, GetParam());
    Bytes source = make_pattern(size, 1);
    EXPECT_OK(dart_put(array.at(get_next_rank()), source.data(), size, kByte, kByte));
    EXPECT_OK(dart_flush_local(array.at(get_next_rank())));
    copy_bytes(source, 0, make_pattern(size, 2));
    dart_handle_t handle = DART_HANDLE_NULL;
    EXPECT_OK(dart_put_handle(array.at(get_next_rank(), size), source.data(), size, kByte, kByte, &handle));
    EXPECT_OK(dart_wait_local(&handle));
    copy_bytes(source, 0, make_pattern(size, 3));
    EXPECT_OK(dart_flush(array.at(get_next_rank())));
    run_barrier();
    EXPECT_SAME(array.local().first(size), make_pattern(size, 1));
    EXPECT_SAME(array.local().subspan(size, size), make_pattern(size, 2));
  }
}

TEST_P(Transfers, ManyHandlesCompleteTogether) {
  constexpr size_t kCount = 300;
  const Array<uint64_t> array(kCount, DART_TEAM_ALL, GetParam());
  Words values(kCount);
  Words fetched(kCount);
  std::iota(values.begin(), values.end(), 1);
  std::vector<dart_handle_t> handles(kCount + 1, DART_HANDLE_NULL);
  const auto target = [&](size_t i) { return array.at(static_cast<int>((my_rank() + i) % world_size()), i); };
  for (size_t i = 0; i < kCount; ++i) {
    EXPECT_OK(dart_put_handle(target(i), &values[i], 1, kWord, kWord, &handles[i]));
  }
  EXPECT_OK(dart_waitall(handles.data(), handles.size()));
  run_barrier();
  EXPECT_SAME(array.local(), values);

  for (size_t i = 0; i < kCount; ++i) {
    EXPECT_OK(dart_get_handle(&fetched[i], target(i), 1, kWord, kWord, &handles[i]));
  }
  const std::vector<dart_handle_t> started = handles;
  poll_until_done([&](int32_t* done) {
    EXPECT_TRUE(handles == started) << "an incomplete test changed a handle";
    return dart_testall(handles.data(), handles.size(), done);
  });
  EXPECT_SAME(fetched, values);
  EXPECT_SAME(handles, std::vector<dart_handle_t>(kCount + 1));
}

TEST_P(Transfers, AFlushCompletesHandlesAndLeavesThemWaitable) {
  const Array<uint64_t> array(2, DART_TEAM_ALL, GetParam());
  array[1] = 6;
  run_barrier();
  const uint64_t value = 5;
  uint64_t fetched = 0;
  std::array<dart_handle_t, 2> handles{};
  EXPECT_OK(dart_put_handle(array.at(get_next_rank()), &value, 1, kWord, kWord, &handles[0]));
  EXPECT_OK(dart_get_handle(&fetched, array.at(get_next_rank(), 1), 1, kWord, kWord, &handles[1]));
  EXPECT_OK(dart_flush(array.at(get_next_rank())));
  EXPECT_EQ(fetched, 6U);
  run_barrier();
  EXPECT_EQ(array[0], value);
  fetched = 7;
  EXPECT_OK(dart_waitall(handles.data(), handles.size()));
  EXPECT_EQ(fetched, 7U) << "the get was delivered twice";
}

TEST_P(Transfers, ABarrierPublishesPlainStores) {
  const Array<uint64_t> array(2, DART_TEAM_ALL, GetParam());
  for (uint64_t round = 1; round <= 100; ++round) {
    array[round % 2] = round;
    run_barrier();
    EXPECT_EQ(get_word(array.at(get_next_rank(), round % 2)), round);
  }
}

TEST(Handles, NullHandlesAreComplete) {
  dart_handle_t null = DART_HANDLE_NULL;
  for (dart_handle_t* handles : {&null, static_cast<dart_handle_t*>(nullptr)}) {
    for (const auto call : {dart_wait, dart_wait_local, dart_handle_free}) {
      EXPECT_OK(call(handles));
    }
    std::array<int32_t, 6> done{};
    EXPECT_OK(dart_test(handles, &done[4]));
    EXPECT_OK(dart_test_local(handles, &done[5]));
    for (const size_t count : {0, 1}) {
      EXPECT_OK(dart_waitall(handles, count));
      EXPECT_OK(dart_waitall_local(handles, count));
      EXPECT_OK(dart_testall(handles, count, &done.at(count)));
      EXPECT_OK(dart_testall_local(handles, count, &done.at(2 + count)));
    }
    EXPECT_EQ(std::ranges::count(done, 1), 6);
  }
}

TEST(Handles, AHandleOutlivesItsMemoryAndTeam) {
  const uint64_t value = 1;
  dart_handle_t handle = DART_HANDLE_NULL;
  {
    const Team team = Team::clone();
    const Array<uint64_t> array(1, team);
    EXPECT_OK(dart_put_handle(array.at(get_next_rank()), &value, 1, kWord, kWord, &handle));
    EXPECT_OK(dart_flush_all(array.at(0)));
  }
  EXPECT_OK(dart_wait(&handle));
}

}  // namespace
}  // namespace fletch::test
