#include <dash/dart/if/dartx.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <optional>
#include <thread>

#include "test/integration/armci/fixtures.hpp"
#include "test/integration/armci/shapes.hpp"
#include "test/support/fixtures.hpp"

namespace fletch::armci {
namespace {

/// Random calls on the right neighbor's block, which only this process touches, with no fence between them.
template <typename T>
class RandomTransfers {
 public:
  explicit RandomTransfers(int type)
      : type_(type), random_(test::get_option("seed", 1) * 100 + type * 10 + my_rank()) {}

  void run(int rounds) {
    for (int round = 0; round < rounds; ++round) run_round(round);
    std::vector<T> all(model_.size());
    ARMCI_Get(blocks_.get_block(proc_), all.data(), static_cast<int>(all.size() * sizeof(T)), proc_);
    EXPECT_TRUE(all == model_);
  }

 private:
  enum Action { kPut, kGet, kAccumulate };

  void run_round(int round) {
    Shape shape = make_random_shape(random_, sizeof(T));
    const auto action = static_cast<Action>(random_() % 3);
    const size_t offset = random_() % 64;
    T scale = random_() % 3 == 0 ? T(1) : make_small_value<T>(random_());
    std::vector<T> local(shape.get_extent(action == kGet ? shape.dst_stride : shape.src_stride) / sizeof(T));
    for (T& value : local) value = make_small_value<T>(random_());

    std::vector<T> expected = local;
    shape.for_each_element(sizeof(T), [&](size_t from, size_t to) {
      if (action == kPut) model_[offset + to] = local[from];
      if (action == kGet) expected[to] = model_[offset + from];
      if (action == kAccumulate) model_[offset + to] += scale * local[from];
    });

    T* remote = blocks_.get_block(proc_) + offset;
    T* src = action == kGet ? remote : local.data();
    T* dst = action == kGet ? local.data() : remote;
    const bool blocking = random_() % 2 == 0;
    armci_hdl_t handle;
    ARMCI_INIT_HANDLE(&handle);
    if (random_() % 3 == 0) ARMCI_SET_AGGREGATE_HANDLE(&handle);
    armci_hdl_t* used = random_() % 3 == 0 ? nullptr : &handle;
    if (random_() % 4 == 0) {
      transfer_vector(action, shape, &scale, src, dst, blocking, used);
    } else if (shape.levels() == 0) {
      transfer_contiguous(action, shape.count[0], &scale, src, dst, blocking, used);
    } else {
      transfer_strided(action, shape, &scale, src, dst, blocking, used);
    }
    if (!blocking) complete_transfer(used);
    EXPECT_TRUE(local == expected) << "round " << round;
    // The buffer is reusable now.
    std::fill(local.begin(), local.end(), T(99));
  }

  void transfer_contiguous(Action action, int bytes, T* scale, T* src, T* dst, bool blocking, armci_hdl_t* handle) {
    if (action == kAccumulate) {
      blocking ? ARMCI_Acc(type_, scale, src, dst, bytes, proc_)
               : ARMCI_NbAcc(type_, scale, src, dst, bytes, proc_, handle);
    } else if (blocking) {
      (action == kPut ? ARMCI_Put : ARMCI_Get)(src, dst, bytes, proc_);
    } else {
      (action == kPut ? ARMCI_NbPut : ARMCI_NbGet)(src, dst, bytes, proc_, handle);
    }
  }

  void transfer_strided(Action action, Shape& shape, T* scale, T* src, T* dst, bool blocking, armci_hdl_t* handle) {
    int* from = shape.src_stride.data();
    int* to = shape.dst_stride.data();
    int* count = shape.count.data();
    if (action == kAccumulate) {
      blocking ? ARMCI_AccS(type_, scale, src, from, dst, to, count, shape.levels(), proc_)
               : ARMCI_NbAccS(type_, scale, src, from, dst, to, count, shape.levels(), proc_, handle);
    } else if (blocking) {
      (action == kPut ? ARMCI_PutS : ARMCI_GetS)(src, from, dst, to, count, shape.levels(), proc_);
    } else {
      (action == kPut ? ARMCI_NbPutS : ARMCI_NbGetS)(src, from, dst, to, count, shape.levels(), proc_, handle);
    }
  }

  void transfer_vector(Action action, const Shape& shape, T* scale, T* src, T* dst, bool blocking,
                       armci_hdl_t* handle) {
    std::vector<void*> from;
    std::vector<void*> to;
    shape.for_each_element(sizeof(T), [&](size_t src_index, size_t dst_index) {
      from.push_back(src + src_index);
      to.push_back(dst + dst_index);
    });
    const int half = static_cast<int>(from.size()) / 2;
    std::array<armci_giov_t, 2> vectors{{{from.data(), to.data(), sizeof(T), half},
                                         {&from[half], &to[half], sizeof(T), static_cast<int>(from.size()) - half}}};
    if (action == kAccumulate) {
      blocking ? ARMCI_AccV(type_, scale, vectors.data(), 2, proc_)
               : ARMCI_NbAccV(type_, scale, vectors.data(), 2, proc_, handle);
    } else if (blocking) {
      (action == kPut ? ARMCI_PutV : ARMCI_GetV)(vectors.data(), 2, proc_);
    } else {
      (action == kPut ? ARMCI_NbPutV : ARMCI_NbGetV)(vectors.data(), 2, proc_, handle);
    }
  }

  void complete_transfer(armci_hdl_t* handle) {
    switch (random_() % (handle != nullptr ? 5 : 3)) {
      case 0:
        ARMCI_WaitAll();
        break;
      case 1:
        ARMCI_WaitProc(proc_);
        break;
      case 2:
        ARMCI_Fence(proc_);
        break;
      case 3:
        ARMCI_Wait(handle);
        break;
      default:
        while (ARMCI_Test(handle) != 0) std::this_thread::yield();
    }
  }

  const int type_;
  const int proc_ = get_next_rank();
  std::mt19937 random_;
  std::vector<T> model_ = std::vector<T>(kMaxShapeElements + 64);
  Blocks<T> blocks_{model_.size()};
};

TEST_F(Armci, RandomTransfersTakeEffectInOrder) {
  const int rounds = static_cast<int>(test::get_option("rounds", 60));
  RandomTransfers<int>(ARMCI_ACC_INT).run(rounds);
  RandomTransfers<long>(ARMCI_ACC_LNG).run(rounds);
  RandomTransfers<float>(ARMCI_ACC_FLT).run(rounds);
  RandomTransfers<double>(ARMCI_ACC_DBL).run(rounds);
  RandomTransfers<std::complex<float>>(ARMCI_ACC_CPL).run(rounds);
  RandomTransfers<std::complex<double>>(ARMCI_ACC_DCP).run(rounds);
}

TEST_F(Armci, LargeStridedTransfersAreComplete) {
  // Short rows, rows of several pages, and rows longer than the runtime scales at once.
  for (const auto& [rows, columns] : {std::pair(5000, 3), std::pair(150, 2000), std::pair(2, 300000)}) {
    const Blocks<int> blocks(static_cast<size_t>(rows) * (columns + 1));
    int* remote = blocks.get_block(get_next_rank());
    int local_stride = (columns + 2) * static_cast<int>(sizeof(int));
    int remote_stride = (columns + 1) * static_cast<int>(sizeof(int));
    std::array<int, 2> count{columns * static_cast<int>(sizeof(int)), rows};
    std::vector<int> values(static_cast<size_t>(rows) * (columns + 2));
    std::iota(values.begin(), values.end(), 1);
    ARMCI_PutS(values.data(), &local_stride, remote, &remote_stride, count.data(), 1, get_next_rank());
    for (int scale : {1, 3}) {
      ARMCI_AccS(ARMCI_ACC_INT, &scale, values.data(), &local_stride, remote, &remote_stride, count.data(), 1,
                 get_next_rank());
    }
    std::vector<int> actual(values.size());
    ARMCI_GetS(remote, &remote_stride, actual.data(), &local_stride, count.data(), 1, get_next_rank());
    for (size_t i = 0; i < values.size(); ++i) values[i] *= static_cast<int>(i % (columns + 2)) < columns ? 5 : 0;
    EXPECT_TRUE(actual == values) << columns << " columns";
    ARMCI_Barrier();
    EXPECT_EQ(std::count(blocks.get_own_block(), blocks.get_own_block() + rows * (columns + 1), 0), rows);
  }
}

TEST_F(Armci, AccumulatesAndFetchesAreAtomicAgainstEachOther) {
  constexpr int kRounds = 100;
  constexpr int kCount = 1500;  // Several pages.
  const int threads = test::is_multithreaded() ? 3 : 1;
  const Blocks<long> sums(kCount);
  test::run_threads(threads, [&](int /*thread*/) {
    std::vector<long> ones(kCount, 1);
    long scale = 2;
    int stride = 500 * sizeof(long);
    std::array<int, 2> count{499 * sizeof(long), 3};
    for (int round = 0; round < kRounds; ++round) {
      ARMCI_AccS(ARMCI_ACC_LNG, &scale, ones.data(), &stride, sums.get_block(0), &stride, count.data(), 1, 0);
      long old = 0;
      ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, sums.get_block(0) + 700, 1, 0);
    }
  });
  ARMCI_Barrier();
  for (int i = 0; my_rank() == 0 && i < kCount; ++i) {
    EXPECT_EQ(sums.get_own_block()[i], (i % 500 == 499 ? 0 : i == 700 ? 3 : 2) * kRounds * threads * world_size()) << i;
  }
}

TEST_F(Armci, SwapsPreserveEachValue) {
  const Blocks<int> small(2);
  const Blocks<long> large(1);
  int narrow = my_rank() + 1;
  long wide = (my_rank() + 1L) << 32;
  int ticket = -1;
  ARMCI_Rmw(ARMCI_SWAP, &narrow, small.get_block(0), 0, 0);
  ARMCI_Rmw(ARMCI_SWAP_LONG, &wide, large.get_block(0), 0, 0);
  ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &ticket, small.get_block(0) + 1, -1, 0);
  ARMCI_Barrier();
  std::array<long, 3> sums{narrow + small.get_own_block()[0], (wide + *large.get_own_block()) >> 32, ticket};
  armci_msg_lgop(sums.data(), 3, to_mutable_string("+"));
  EXPECT_EQ(sums, (std::array<long, 3>{get_rank_sum() + world_size(), get_rank_sum() + world_size(), -get_rank_sum()}));
}

TEST_F(Armci, DataIsVisibleBeforeItsFlag) {
  const Blocks<int> data(2000);
  const Blocks<int> flags(2);
  std::vector<int> values(1000, my_rank() + 1);
  const int right = get_next_rank();
  int packed = 40;
  int remote_stride = 80;
  std::array<int, 2> count{40, 50};
  ARMCI_Put_flag(values.data(), data.get_block(right), 4000, flags.get_block(right), 7, right);
  ARMCI_PutS_flag(values.data(), &packed, data.get_block(right) + 1000, &remote_stride, count.data(), 1,
                  flags.get_block(right) + 1, 8, right);

  while (ARMCI_GetValueInt(flags.get_own_block(), my_rank()) != 7) std::this_thread::yield();
  EXPECT_EQ(data.get_own_block()[999], get_previous_rank() + 1);
  while (ARMCI_GetValueInt(flags.get_own_block() + 1, my_rank()) != 8) std::this_thread::yield();
  EXPECT_EQ(std::count(data.get_own_block() + 1000, data.get_own_block() + 2000, get_previous_rank() + 1), 500);
}

TEST_F(Armci, PollingWithANonBlockingGetDrivesProgress) {
  const Blocks<int> flag(1);
  const int last = world_size() - 1;
  if (my_rank() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Until the target has left its last collective.
    ARMCI_PutValueInt(4, flag.get_block(last), last);
    ARMCI_Fence(last);
  }
  if (my_rank() != last) return;
  int seen = 0;
  for (; seen == 0; std::this_thread::yield()) {
    ARMCI_NbGet(flag.get_own_block(), &seen, sizeof seen, last, nullptr);
    ARMCI_WaitAll();
  }
  EXPECT_EQ(seen, 4);
}

TEST_F(Armci, PollingSingleNodeMemoryDrivesProgress) {
  const Blocks<int> flag(1);
  const int last = world_size() - 1;
  ARMCI_Group singleton_group;
  int me = my_rank();
  ARMCI_Group_create(1, &me, &singleton_group);
  void* own = nullptr;
  ARMCI_Malloc_group(&own, 4 * sizeof(int), &singleton_group);
  if (me == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Until the target has left its last collective.
    ARMCI_PutValueInt(4, flag.get_block(last), last);
    ARMCI_Fence(last);
  }
  std::array<int, 4> copy{};
  std::array<int, 2> count{sizeof(int), 2};
  int stride = 2 * sizeof(int);
  while (me == last && std::atomic_ref(*flag.get_own_block()).load() == 0) {
    EXPECT_EQ(ARMCI_GetS(own, &stride, copy.data(), &stride, count.data(), 1, me), 0);
    void* target = copy.data();
    armci_giov_t vector{&own, &target, sizeof(int), 1};
    EXPECT_EQ(ARMCI_GetV(&vector, 1, me), 0);
  }
  ARMCI_Free_group(own, &singleton_group);
  ARMCI_Group_free(&singleton_group);
}

TEST_F(Armci, WriteIsOrderedAfterAPendingGet) {
  constexpr int kCount = 1000;
  const Blocks<int> blocks(kCount);
  const int proc = get_next_rank();
  int* remote = blocks.get_block(proc);
  std::vector<int> values(kCount, 7);
  int one = 1;
  const std::array<std::function<void()>, 4> writes{
      [&] { ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &values.back(), remote, 1, proc); },
      [&] { ARMCI_Put(values.data(), remote, kCount * sizeof(int), proc); },
      [&] { ARMCI_Acc(ARMCI_ACC_INT, &one, values.data(), remote, kCount * sizeof(int), proc); },
      [&] { ARMCI_PutValueInt(3, remote, proc); },
  };
  for (const bool with_handle : {true, false}) {
    for (const auto& write : writes) {
      const int before = ARMCI_GetValueInt(remote, proc);
      armci_hdl_t handle;
      ARMCI_INIT_HANDLE(&handle);
      int seen = -1;
      ARMCI_NbGet(remote, &seen, sizeof seen, proc, with_handle ? &handle : nullptr);
      write();
      ARMCI_WaitAll();
      EXPECT_EQ(seen, before);
    }
  }
}

TEST_F(Armci, SingleValuesKeepTheirType) {
  const Blocks<double> blocks(4);
  const int right = get_next_rank();
  double* slot = blocks.get_block(right);
  for (const int sign : {1, -1}) {
    if (sign > 0) {
      ARMCI_PutValueInt(3, slot, right);
      ARMCI_PutValueLong(1L << 40, slot + 1, right);
      ARMCI_PutValueFloat(0.5F, slot + 2, right);
      ARMCI_PutValueDouble(0.1, slot + 3, right);
    } else {
      ARMCI_NbPutValueInt(-3, slot, right, nullptr);
      ARMCI_NbPutValueLong(-(1L << 40), slot + 1, right, nullptr);
      ARMCI_NbPutValueFloat(-0.5F, slot + 2, right, nullptr);
      ARMCI_NbPutValueDouble(-0.1, slot + 3, right, nullptr);
      ARMCI_WaitAll();
    }
    EXPECT_EQ(ARMCI_GetValueInt(slot, right), sign * 3);
    EXPECT_EQ(ARMCI_GetValueLong(slot + 1, right), sign * (1L << 40));
    EXPECT_EQ(ARMCI_GetValueFloat(slot + 2, right), sign * 0.5F);
    EXPECT_EQ(ARMCI_GetValueDouble(slot + 3, right), sign * 0.1);
  }
}

TEST_F(Armci, OneHandleCompletesHundredsOfGetsFromEveryProcess) {
  constexpr int kCount = 300;
  const Blocks<int> blocks(kCount);
  std::iota(blocks.get_own_block(), blocks.get_own_block() + kCount, my_rank() * kCount);
  ARMCI_Barrier();
  std::vector<int> actual(kCount * world_size(), -1);
  armci_hdl_t handle;
  ARMCI_INIT_HANDLE(&handle);
  for (int i = 0; i < std::ssize(actual); ++i)
    ARMCI_NbGet(blocks.get_block(i / kCount) + i % kCount, &actual[i], 4, i / kCount, &handle);
  ARMCI_Wait(&handle);
  for (int i = 0; i < std::ssize(actual); ++i) EXPECT_EQ(actual[i], i);
}

TEST_F(Armci, ReusedAddressResolvesToTheNewBlock) {
  for (int round = 1; round <= 4; ++round) {
    // Each round's block has another segment, and tends to lie where the last one did.
    std::optional<Blocks<int>> placeholder;
    if (round % 2 == 0) placeholder.emplace(my_rank() == 0 ? 1 : 0);
    const Blocks<int> blocks(1);
    *blocks.get_own_block() = round;
    ARMCI_Barrier();
    EXPECT_EQ(ARMCI_GetValueInt(blocks.get_block(world_size() - 1), world_size() - 1), round);
  }
}

TEST_F(Armci, LongVectorsMayRepeatAndReorderTheirSegments) {
  constexpr int kCount = 40000;  // Exceeds the size limit of one indexed transfer.
  const Blocks<int> blocks(2 * kCount);
  std::vector<int> values(kCount);
  std::iota(values.begin(), values.end(), 1);
  std::vector<void*> local_addresses(kCount);
  std::vector<void*> remote_addresses(kCount);
  for (int i = 0; i < kCount; ++i) {
    local_addresses[i] = &values[kCount - 1 - i];
    remote_addresses[i] = blocks.get_block(get_next_rank()) + 2 * i + 1;
  }
  armci_giov_t put{local_addresses.data(), remote_addresses.data(), sizeof(int), kCount};
  ARMCI_PutV(&put, 1, get_next_rank());

  for (const int step : {7, 8}) {  // The first reads each slot once and backwards, the second some of them repeatedly.
    std::vector<int> actual(3 * kCount, -1);
    for (int i = 0; i < kCount; ++i) {
      local_addresses[i] = &actual[3 * i];
      remote_addresses[i] = blocks.get_block(get_next_rank()) + 2 * (i * step % kCount) + 1;
    }
    if (step == 7) {
      std::reverse(local_addresses.begin(), local_addresses.end());
      std::reverse(remote_addresses.begin(), remote_addresses.end());
    }
    armci_giov_t get{remote_addresses.data(), local_addresses.data(), sizeof(int), kCount};
    ARMCI_GetV(&get, 1, get_next_rank());
    int mismatch_count = 0;
    for (int i = 0; i < 3 * kCount; ++i)
      mismatch_count += actual[i] != (i % 3 == 0 ? kCount - i / 3 * step % kCount : -1);
    EXPECT_EQ(mismatch_count, 0) << step;
  }
}

TEST_F(Armci, OneVectorSpansManyAllocations) {
  constexpr int kCount = 100;
  std::deque<Blocks<int>> allocations;
  std::vector<int> values(kCount);
  std::iota(values.begin(), values.end(), 1);
  std::vector<void*> from;
  std::vector<void*> to;
  for (int& value : values) {
    from.push_back(&value);
    to.push_back(allocations.emplace_back(1).get_block(get_next_rank()));
  }
  armci_giov_t vector{from.data(), to.data(), sizeof(int), kCount};
  ARMCI_PutV(&vector, 1, get_next_rank());
  ARMCI_Barrier();
  for (int i = 0; i < kCount; ++i) EXPECT_EQ(*allocations[i].get_own_block(), i + 1);
}

TEST_F(Armci, TheRuntimeChecksAndCopiesAStridedAccumulate) {
  constexpr size_t kRow = 700;  // Larger than one accumulate fragment.
  constexpr size_t kStride = (kRow + 1) * sizeof(short);
  test::Array<short> sums(2 * kRow + 1);
  std::vector<short> values(kRow, 5);
  const short scale = -3;
  const auto add = [&](size_t stride, size_t rows, dart_datatype_t type) {
    return dartx_accumulate_strided(sums.at(get_next_rank(), 0), stride, values.data(), 0, rows, kRow, type, &scale);
  };
  EXPECT_INVAL(add(kStride + 2, 2, DART_TYPE_SHORT));
  EXPECT_INVAL(add(kStride - 4, 2, DART_TYPE_SHORT));
  EXPECT_INVAL(add(SIZE_MAX / 2 + 1, 3, DART_TYPE_SHORT));
  EXPECT_INVAL(add(kStride, 2, DART_TYPE_UNDEFINED));
  EXPECT_OK(add(kStride, 0, DART_TYPE_SHORT));
  EXPECT_OK(add(kStride, 2, DART_TYPE_SHORT));
  std::fill(values.begin(), values.end(), 0);
  EXPECT_OK(dart_flush(sums.at(get_next_rank(), 0)));
  ARMCI_Barrier();
  for (size_t i = 0; i <= 2 * kRow; ++i) EXPECT_EQ(sums[i], i == kRow ? 0 : -15) << i;
}

TEST_F(Armci, PacksAndUnpacksLocally) {
  std::string grid = "ab..cd..ef..";
  std::string packed(6, '?');
  int stride = 4;
  std::array<int, 2> count{2, 3};
  armci_write_strided(grid.data(), 1, &stride, count.data(), packed.data());
  EXPECT_EQ(packed, "abcdef");
  ARMCI_Copy(to_mutable_string("XYZ"), packed.data(), 3);
  armci_read_strided(grid.data() + 2, 1, &stride, count.data(), packed.data());
  EXPECT_EQ(grid, "abXYcdZdefef");
}

}  // namespace
}  // namespace fletch::armci
