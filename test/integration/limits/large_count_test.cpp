#include <cstring>

#include "test/integration/limits/common.hpp"

namespace fletch::test {
namespace {

constexpr size_t kLargeCount = 2 * kGiB + 4099;
constexpr dart_datatype_t kByte = DART_TYPE_BYTE;

// The period is prime, so that an offset error of a power of two is detected.
constexpr size_t kPeriod = 1000003;

void fill_pattern(std::span<unsigned char> data, int seed) {
  const Bytes period = make_pattern(kPeriod, seed);
  for (size_t done = 0; done < data.size(); done += kPeriod) {
    std::memcpy(&data[done], period.data(), std::min(kPeriod, data.size() - done));
  }
}

void expect_periodic(std::span<const unsigned char> data, const Bytes& period) {
  for (size_t done = 0; done < data.size(); done += kPeriod) {
    const size_t size = std::min(kPeriod, data.size() - done);
    SCOPED_TRACE(done);
    if (!EXPECT_SAME(data.subspan(done, size), std::span(period).first(size))) {
      return;
    }
  }
}

void expect_filled(std::span<const unsigned char> data, int seed) {
  expect_periodic(data, make_pattern(kPeriod, seed));
}

/// Uninitialized private memory, whose pages are committed on first access.
class UninitializedBuffer {
 public:
  explicit UninitializedBuffer(size_t size) : memory_(new unsigned char[size]), size_(size) {}
  [[nodiscard]] unsigned char* data() const { return memory_.get(); }
  [[nodiscard]] std::span<unsigned char> span() const { return {data(), size_}; }

 private:
  std::unique_ptr<unsigned char[]> memory_;
  size_t size_;
};

class SlowLargeCounts : public testing::Test {
 protected:
  void SetUp() override { REQUIRE(world_size() == 2); }
  const bool is_rank_zero_ = my_rank() == 0;
};

TEST_F(SlowLargeCounts, PutGetAndAccumulate) {
  for (const Memory memory : {Memory::kCollective, Memory::kRegistered}) {
    const Array<unsigned char> array(is_rank_zero_ ? 1 : kLargeCount, DART_TEAM_ALL, memory);
    if (is_rank_zero_) {
      const UninitializedBuffer buffer(kLargeCount);
      fill_pattern(buffer.span(), 1);
      EXPECT_OK(dart_put_blocking(array.at(1), buffer.data(), kLargeCount, kByte, kByte));
      fill_pattern(buffer.span(), 2);
      EXPECT_OK(dart_accumulate(array.at(1), buffer.data(), kLargeCount, kByte, DART_OP_BXOR));
      EXPECT_OK(dart_flush(array.at(1)));
      dart_handle_t handle = DART_HANDLE_NULL;
      EXPECT_OK(dart_get_handle(buffer.data(), array.at(1), kLargeCount, kByte, kByte, &handle));
      EXPECT_OK(dart_wait(&handle));
      Bytes expected = make_pattern(kPeriod, 1);
      std::transform(expected.begin(), expected.end(), make_pattern(kPeriod, 2).begin(), expected.begin(),
                     std::bit_xor());
      expect_periodic(buffer.span(), expected);
    }
  }
}

TEST_F(SlowLargeCounts, StridedPut) {
  constexpr size_t kBlocks = kLargeCount / kPeriod + 1;
  const Array<unsigned char> array(is_rank_zero_ ? 1 : kBlocks * (kPeriod + 1));
  if (is_rank_zero_) {
    const UninitializedBuffer buffer(kBlocks * kPeriod);
    fill_pattern(buffer.span(), 3);
    dart_datatype_t strided_type = DART_TYPE_UNDEFINED;
    EXPECT_OK(dart_type_create_strided(kByte, kPeriod + 1, kPeriod, &strided_type));
    EXPECT_OK(dart_put_blocking(array.at(1), buffer.data(), kBlocks * kPeriod, kByte, strided_type));
    EXPECT_OK(dart_type_destroy(&strided_type));
  }
  run_barrier();
  for (size_t block = 0; !is_rank_zero_ && block < kBlocks; block += (kBlocks - 1) / 19) {
    expect_filled(array.local().subspan(block * (kPeriod + 1), kPeriod), 3);
  }
}

TEST_F(SlowLargeCounts, BroadcastAndMessage) {
  const UninitializedBuffer buffer(kLargeCount);
  fill_pattern(buffer.span(), my_rank());
  EXPECT_OK(dart_bcast(buffer.data(), kLargeCount, kByte, 1, DART_TEAM_ALL));
  expect_filled(buffer.span(), 1);
  fill_pattern(buffer.span(), my_rank());
  EXPECT_OK(is_rank_zero_ ? dart_send(buffer.data(), kLargeCount, kByte, 0, 1)
                          : dart_recv(buffer.data(), kLargeCount, kByte, 0, 0));
  expect_filled(buffer.span(), 0);
}

TEST_F(SlowLargeCounts, GatherAndScatter) {
  const UninitializedBuffer local_buffer(kLargeCount);
  const UninitializedBuffer combined_buffer(is_rank_zero_ ? 2 * kLargeCount : 0);
  fill_pattern(local_buffer.span(), my_rank());
  EXPECT_OK(dart_gather(local_buffer.data(), combined_buffer.data(), kLargeCount, kByte, 0, DART_TEAM_ALL));
  for (int rank = 0; is_rank_zero_ && rank < 2; ++rank) {
    expect_filled(combined_buffer.span().subspan(rank * kLargeCount, kLargeCount), rank);
  }
  fill_pattern(local_buffer.span(), 9);
  EXPECT_OK(dart_scatter(combined_buffer.data(), local_buffer.data(), kLargeCount, kByte, 0, DART_TEAM_ALL));
  expect_filled(local_buffer.span(), my_rank());
}

TEST_F(SlowLargeCounts, AllgatherAndAlltoallInPlace) {
  const UninitializedBuffer combined_buffer(2 * kLargeCount);
  const auto get_half = [&](int rank) { return combined_buffer.span().subspan(rank * kLargeCount, kLargeCount); };
  fill_pattern(get_half(my_rank()), my_rank());
  EXPECT_OK(dart_allgather(nullptr, combined_buffer.data(), kLargeCount, kByte, DART_TEAM_ALL));
  expect_filled(get_half(get_next_rank()), get_next_rank());
  EXPECT_OK(dart_alltoall(nullptr, combined_buffer.data(), kLargeCount, kByte, DART_TEAM_ALL));
  expect_filled(get_half(0), my_rank());
  expect_filled(get_half(1), my_rank());
}

TEST_F(SlowLargeCounts, Allreduce) {
  const UninitializedBuffer local_buffer(kLargeCount);
  const UninitializedBuffer sum(kLargeCount);
  fill_pattern(local_buffer.span(), 4);
  EXPECT_OK(dart_allreduce(local_buffer.data(), sum.data(), kLargeCount, kByte, DART_OP_SUM, DART_TEAM_ALL));
  Bytes doubled = make_pattern(kPeriod, 4);
  std::transform(doubled.begin(), doubled.end(), doubled.begin(), doubled.begin(), std::plus());
  expect_periodic(sum.span(), doubled);
}

}  // namespace
}  // namespace fletch::test
