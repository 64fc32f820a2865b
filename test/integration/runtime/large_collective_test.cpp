// Collectives whose data spans many fragments: buffers in global memory, count mismatches, and the use of the network.

#include <bit>
#include <format>

#include "test/integration/runtime/common.hpp"
#include "test/integration/runtime/mpi_calls.hpp"

namespace fletch::test {
namespace {

/// Larger than a workspace's ring, and no multiple of a fragment.
constexpr size_t kLargeWordCount = 37001;

/// Hands out buffers in global or private memory, at odd word offsets.
class MixedBuffers {
 public:
  MixedBuffers(dart_team_t team, size_t capacity) : global_(capacity + 1, team), private_(capacity + 1) {}

  std::span<uint64_t> fill(bool is_global, const Words& contents) {
    const std::span<uint64_t> buffer = (is_global ? global_.local() : std::span(private_)).subspan(1, contents.size());
    std::ranges::copy(contents, buffer.begin());
    return buffer;
  }

 private:
  Array<uint64_t> global_;
  Words private_;
};

Words concatenate_operands(int block_count, const std::function<int(int)>& get_seed) {
  Words all;
  for (int block = 0; block < block_count; ++block) {
    all.append_range(AffineComposition::make_operand(get_seed(block), kLargeWordCount / 4));
  }
  return all;
}

TEST(LargeCollectives, BuffersInGlobalMemoryOnSomeMembers) {
  const AffineComposition composition;
  for_each_team([&](dart_team_t team) {
    const int me = get_team_rank(team);
    const int size = get_team_size(team);
    constexpr size_t kBlock = kLargeWordCount / 4;
    MixedBuffers sent(team, std::max(kLargeWordCount, kBlock * size));
    MixedBuffers received(team, std::max(kLargeWordCount, kBlock * size));
    const Words operand = AffineComposition::make_operand(me, kLargeWordCount);
    const Words composed = AffineComposition::compute_result(size, kLargeWordCount);
    const Words blocks_to_send = concatenate_operands(size, [&](int to) { return me * size + to; });
    const Words blocks_to_receive = concatenate_operands(size, [&](int from) { return from * size + me; });
    const Words first_blocks = concatenate_operands(size, [&](int from) { return from * size; });
    for (int round = 0; round < 3; ++round) {
      const int root = round % size;
      const auto fill_send = [&](const Words& words) { return sent.fill(round == 0 || (me + round) % 2 == 0, words); };
      const auto clear_receive = [&](size_t count) {
        return received.fill(round == 0 || (me / 2 + round) % 2 == 0, Words(count));
      };

      std::span<uint64_t> out = fill_send(operand);
      EXPECT_OK(dart_bcast(out.data(), out.size(), kWord, root, team));
      EXPECT_SAME(out, AffineComposition::make_operand(root, kLargeWordCount));

      out = clear_receive(kLargeWordCount);
      EXPECT_OK(dart_allreduce(fill_send(operand).data(), out.data(), out.size(), kWord, composition, team));
      EXPECT_SAME(out, composed);
      EXPECT_OK(dart_allreduce(out.data(), out.data(), out.size(), kWord, DART_OP_BXOR, team));
      EXPECT_SAME(out, size % 2 == 1 ? composed : Words(kLargeWordCount));
      EXPECT_OK(
          dart_reduce(fill_send(operand).data(), out.data(), out.size(), kWord, composition, size - 1 - root, team));
      if (me == size - 1 - root) EXPECT_SAME(out, composed);

      out = clear_receive(kBlock * size);
      EXPECT_OK(dart_alltoall(fill_send(blocks_to_send).data(), out.data(), kBlock, kWord, team));
      EXPECT_SAME(out, blocks_to_receive);
      EXPECT_OK(dart_allgather(fill_send(blocks_to_send).data(), out.data(), kBlock, kWord, team));
      EXPECT_SAME(out, first_blocks);
      out = clear_receive(kBlock * size);
      EXPECT_OK(dart_gather(fill_send(blocks_to_send).data(), out.data(), kBlock, kWord, root, team));
      if (me == root) EXPECT_SAME(out, first_blocks);
    }
  });
}

TEST(LargeCollectives, TeamsThatReuseAnIdDoNotReadEachOthersData) {
  for (int round = 0; round < 12; ++round) {
    const Team team(DART_TEAM_ALL, select_ranks([&](int rank) { return rank == 0 || (rank + round) % 3 != 0; }));
    if (!team.is_member()) continue;
    const Bytes expected = make_pattern(50'000, round);
    Bytes data = my_rank() == 0 ? expected : Bytes(expected.size());
    EXPECT_OK(dart_bcast(data.data(), data.size(), kByte, 0, team));
    EXPECT_SAME(data, expected);
  }
}

TEST(LargeCollectives, ACountMismatchNamesBothRanksAndBothCounts) {
  const int size = world_size();
  const int last = get_last_rank();
  const auto expect_message = [](dart_ret_t code, const std::string& expected) {
    EXPECT_EQ(code, DART_ERR_INVAL);
    EXPECT_TRUE(std::string(dartx_last_error()).contains("count mismatch on team 0: " + expected))
        << dartx_last_error();
    expect_usable(DART_TEAM_ALL);
  };
  for (const size_t count : {size_t{1}, size_t{5000}}) {
    const Words in((count + 1) * size);
    Words out(in.size());
    const Sizes counts(size, count);
    Sizes displacements;
    for (int rank = 0; rank < size; ++rank) displacements.push_back(rank * (count + 1));
    const int faulty_rank = size / 2;
    const size_t own_count = my_rank() == faulty_rank ? count + 1 : count;
    Sizes own_counts = counts;
    own_counts[last] = own_count;
    expect_message(
        dartx_alltoallv(in.data(), own_counts.data(), displacements.data(), kWord, out.data(), counts.data(),
                        displacements.data(), DART_TEAM_ALL),
        std::format("rank {0} has nsend[{1}]={2}, rank {1} has nrecv[{0}]={3}", faulty_rank, last, count + 1, count));
    expect_message(
        dartx_gatherv(in.data(), own_count, kWord, out.data(), counts.data(), displacements.data(), 0, DART_TEAM_ALL),
        std::format("rank {0} has nsend={1}, rank 0 has nrecv[{0}]={2}", faulty_rank, count + 1, count));
    expect_message(
        dartx_scatterv(in.data(), counts.data(), displacements.data(), kWord, out.data(), own_count, 0, DART_TEAM_ALL),
        std::format("rank 0 has nsend[{0}]={2}, rank {0} has nrecv={1}", faulty_rank, count + 1, count));
    expect_message(
        dart_allgatherv(in.data(), own_count, kWord, out.data(), counts.data(), displacements.data(), DART_TEAM_ALL),
        std::format("rank {0} has nsend={1}, rank 0 has nrecv[{0}]={2}", faulty_rank, count + 1, count));
  }
}

TEST(LargeCollectives, OnlyLeadersSendAndTheirMessageCountIsLogarithmic) {
  REQUIRE(get_node_count() > 1);
  const Team team = Team::clone();
  const Sizes counts(world_size(), 5000);
  Sizes displacements(world_size());
  std::exclusive_scan(counts.begin(), counts.end(), displacements.begin(), size_t{0});
  Words words(5000 * world_size());
  const std::array<std::function<dart_ret_t()>, 4> collectives{
      [&] { return dart_allgatherv(nullptr, 0, kWord, words.data(), counts.data(), displacements.data(), team); },
      [&] { return dart_allreduce(words.data(), words.data(), 5000, kWord, DART_OP_SUM, team); },
      [&] { return dart_reduce(words.data(), &words[5000], 5000, kWord, DART_OP_SUM, 0, team); },
      [&] { return dart_bcast(words.data(), 5000, kWord, 0, team); }};
  EXPECT_OK(collectives[0]());  // The first large collective of a team has an additional step.
  const std::int64_t barrier_messages = count_mpi_calls([&] { run_barrier(team); }).messages;
  const std::int64_t step_count = std::bit_width(static_cast<unsigned>(get_node_count()));
  for (const auto& collective : collectives) {
    const MpiCallCounts calls = count_mpi_calls([&] { EXPECT_OK(collective()); });
    EXPECT_EQ(calls.objects, 0);
    EXPECT_LE(calls.messages, get_node_leader(my_rank()) == my_rank() ? barrier_messages + 2 * step_count : 0);
  }
}

}  // namespace
}  // namespace fletch::test
