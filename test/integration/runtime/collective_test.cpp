#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

/// The parameters and test data of a collective with `bytes` bytes for each pair of members.
struct CollectiveCase {
  dart_team_t team;
  int me;
  int size;
  int root;
  size_t bytes;

  [[nodiscard]] Bytes make_block(int from, int to) const { return make_pattern(bytes, bytes + 1000 * from + to); }

  [[nodiscard]] Bytes concatenate_blocks(const std::function<Bytes(int)>& get_block) const {
    Bytes all(bytes * size);
    for (int rank = 0; rank < size; ++rank) {
      copy_bytes(all, rank * bytes, get_block(rank));
    }
    return all;
  }
  [[nodiscard]] Bytes make_blocks_from(int from) const {
    return concatenate_blocks([&](int to) { return make_block(from, to); });
  }
  [[nodiscard]] Bytes make_blocks_to(int to) const {
    return concatenate_blocks([&](int from) { return make_block(from, to); });
  }

  /// The number of 16-bit elements that `from` sends to `to`. It varies between pairs and is 0 for some.
  [[nodiscard]] size_t get_element_count(int from, int to) const { return (from + 2 * to + root) % 4 * bytes / 6; }
  [[nodiscard]] Bytes make_variable_block(int from, int to) const {
    return make_pattern(2 * get_element_count(from, to), 1000 * from + to);
  }
};

/// A buffer for the v-collectives: blocks of 16-bit elements in descending rank order, with gaps between them.
struct VariableCountBuffer {
  VariableCountBuffer(int size, const std::function<Bytes(int)>& get_block) : counts(size), displacements(size) {
    for (int rank = size - 1; rank >= 0; --rank) {
      const Bytes block = get_block(rank);
      counts[rank] = block.size() / 2;
      displacements[rank] = filled.size() / 2 + 1;
      filled.resize(filled.size() + 2 + block.size());
      copy_bytes(filled, 2 * displacements[rank], block);
    }
    zeroed.resize(filled.size());
  }
  Sizes counts;
  Sizes displacements;
  Bytes filled;
  Bytes zeroed;
};

void for_each_case(const std::function<void(const CollectiveCase&)>& body) {
  for_each_team([&](dart_team_t team) {
    int case_index = 0;
    for (const size_t bytes : kByteCounts) {
      SCOPED_TRACE(bytes);
      body({team, get_team_rank(team), get_team_size(team), case_index++ % get_team_size(team), bytes});
    }
  });
}

TEST(Collectives, ABarrierWaitsForAllMembers) {
  for_each_team([](dart_team_t team) {
    const Array<uint64_t> arrivals(1, team);
    for (uint64_t round = 1; round <= 20; ++round) {
      sleep_ms(round % 10 == 0 && get_team_rank(team) == get_team_size(team) - 1 ? 5 : 0);
      fetch_word(arrivals.at(0), DART_OP_SUM, 1);
      run_barrier(team);
      EXPECT_GE(fetch_word(arrivals.at(0), DART_OP_NO_OP), round * get_team_size(team));
    }
  });
}

TEST(Collectives, Broadcast) {
  for_each_case([](const CollectiveCase& c) {
    Bytes data = c.make_block(c.me, 0);
    EXPECT_OK(dart_bcast(data.data(), c.bytes, kByte, c.root, c.team));
    EXPECT_SAME(data, c.make_block(c.root, 0));
  });
}

TEST(Collectives, Scatter) {
  for_each_case([](const CollectiveCase& c) {
    const Bytes sent = c.me == c.root ? c.make_blocks_from(c.root) : Bytes();
    Bytes received(c.bytes);
    EXPECT_OK(dart_scatter(sent.data(), received.data(), c.bytes, kByte, c.root, c.team));
    EXPECT_SAME(received, c.make_block(c.root, c.me));
  });
}

TEST(Collectives, Gather) {
  for_each_case([](const CollectiveCase& c) {
    Bytes received(c.me == c.root ? c.bytes * c.size : 0);
    EXPECT_OK(dart_gather(c.make_block(c.me, c.root).data(), received.data(), c.bytes, kByte, c.root, c.team));
    EXPECT_SAME(received, c.me == c.root ? c.make_blocks_to(c.root) : Bytes());
  });
}

TEST(Collectives, Allgather) {
  for_each_case([](const CollectiveCase& c) {
    const Bytes expected = c.make_blocks_to(0);
    Bytes received(expected.size());
    EXPECT_OK(dart_allgather(c.make_block(c.me, 0).data(), received.data(), c.bytes, kByte, c.team));
    EXPECT_SAME(received, expected);

    Bytes in_place(expected.size());
    copy_bytes(in_place, c.me * c.bytes, c.make_block(c.me, 0));
    EXPECT_OK(dart_allgather(c.bytes % 2 == 0 ? nullptr : in_place.data(), in_place.data(), c.bytes, kByte, c.team));
    EXPECT_SAME(in_place, expected);
  });
}

TEST(Collectives, Alltoall) {
  for_each_case([](const CollectiveCase& c) {
    const Bytes expected = c.make_blocks_to(c.me);
    Bytes data = c.make_blocks_from(c.me);
    Bytes received(data.size());
    EXPECT_OK(dart_alltoall(data.data(), received.data(), c.bytes, kByte, c.team));
    EXPECT_SAME(received, expected);
    EXPECT_OK(dart_alltoall(c.bytes % 2 == 0 ? nullptr : data.data(), data.data(), c.bytes, kByte, c.team));
    EXPECT_SAME(data, expected);
  });
}

TEST(Collectives, AllgathervWithNullForEmptyContributions) {
  for_each_case([](const CollectiveCase& c) {
    VariableCountBuffer all(c.size, [&](int from) { return c.make_variable_block(from, 0); });
    const Bytes local_block = c.make_variable_block(c.me, 0);
    const auto gather = [&](const void* send, Bytes& into) {
      EXPECT_OK(dart_allgatherv(send, local_block.size() / 2, DART_TYPE_SHORT, into.data(), all.counts.data(),
                                all.displacements.data(), c.team));
      EXPECT_SAME(into, all.filled);
    };
    Bytes in_place = all.zeroed;
    copy_bytes(in_place, 2 * all.displacements[c.me], local_block);
    gather(local_block.empty() ? nullptr : local_block.data(), all.zeroed);
    gather(c.bytes % 2 == 0 ? nullptr : in_place.data(), in_place);
  });
}

TEST(Collectives, Gatherv) {
  for_each_case([](const CollectiveCase& c) {
    VariableCountBuffer all(c.me == c.root ? c.size : 0, [&](int from) { return c.make_variable_block(from, 0); });
    EXPECT_OK(dartx_gatherv(c.make_variable_block(c.me, 0).data(), c.get_element_count(c.me, 0), DART_TYPE_SHORT,
                            all.zeroed.data(), all.counts.data(), all.displacements.data(), c.root, c.team));
    EXPECT_SAME(all.zeroed, all.filled);
  });
}

TEST(Collectives, Scatterv) {
  for_each_case([](const CollectiveCase& c) {
    const VariableCountBuffer all(c.me == c.root ? c.size : 0, [&](int to) { return c.make_variable_block(to, 0); });
    Bytes received(2 * c.get_element_count(c.me, 0));
    EXPECT_OK(dartx_scatterv(all.filled.data(), all.counts.data(), all.displacements.data(), DART_TYPE_SHORT,
                             received.data(), received.size() / 2, c.root, c.team));
    EXPECT_SAME(received, c.make_variable_block(c.me, 0));
  });
}

TEST(Collectives, Alltoallv) {
  for_each_case([](const CollectiveCase& c) {
    const VariableCountBuffer out(c.size, [&](int to) { return c.make_variable_block(c.me, to); });
    VariableCountBuffer in(c.size, [&](int from) { return c.make_variable_block(from, c.me); });
    EXPECT_OK(dartx_alltoallv(out.filled.data(), out.counts.data(), out.displacements.data(), DART_TYPE_SHORT,
                              in.zeroed.data(), in.counts.data(), in.displacements.data(), c.team));
    EXPECT_SAME(in.zeroed, in.filled);
  });
}

TEST(Collectives, CountsAreInElementsOfCustomTypes) {
  const Type type = Type::create_custom(13);
  const CollectiveCase c{DART_TEAM_ALL, my_rank(), world_size(), get_last_rank(), 3 * size_t{13}};
  Bytes all(c.bytes * c.size);
  Bytes one(c.bytes);
  EXPECT_OK(dart_alltoall(c.make_blocks_from(c.me).data(), all.data(), 3, type, c.team));
  EXPECT_SAME(all, c.make_blocks_to(c.me));
  EXPECT_OK(dart_scatter(all.data(), one.data(), 3, type, c.root, c.team));
  EXPECT_OK(dart_gather(one.data(), all.data(), 3, type, 0, c.team));
  EXPECT_OK(dart_bcast(all.data(), 3 * c.size, type, 0, c.team));
  EXPECT_SAME(all, c.make_blocks_to(c.root));
}

TEST(Collectives, AFastRootNeverOverwritesWhatASlowMemberStillReads) {
  for_each_team([](dart_team_t team) {
    for (uint64_t round = 0; round < 150; ++round) {
      const int root = static_cast<int>(round / 7 % get_team_size(team));
      const Bytes expected = make_pattern(round % 3 == 0 ? 2000 : 8, round);
      Bytes data = get_team_rank(team) == root ? expected : Bytes(expected.size());
      sleep_ms(round % 50 == 0 && get_team_rank(team) != root ? 1 : 0);
      EXPECT_OK(dart_bcast(data.data(), data.size(), kByte, root, team));
      EXPECT_SAME(data, expected);
    }
  });
}

}  // namespace
}  // namespace fletch::test
