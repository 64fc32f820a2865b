// Memory with two names: an allocation that is also registered.

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

constexpr size_t kAliasedWordCount = 1024;

class Registration : NonCopyable {
 public:
  Registration(dart_team_t team, void* address) : team_(team) {
    EXPECT_OK(dart_team_memregister(team, kAliasedWordCount, kWord, address, &gptr_));
  }
  ~Registration() {
    run_barrier(team_);
    EXPECT_OK(dart_team_memderegister(gptr_));
  }
  [[nodiscard]] dart_gptr_t at(int rank) const { return make_gptr_at(gptr_, rank); }

 private:
  dart_team_t team_;
  dart_gptr_t gptr_ = DART_GPTR_NULL;
};

Team make_own_node_team() {
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_split(DART_TEAM_ALL, get_node_leader(my_rank()), 0, &team));
  return Team(team);
}

/// Collective over `team`. Its members add to the same words, which `owned_words` is on their owner, for 30 ms.
void expect_no_lost_updates(dart_team_t team, dart_gptr_t target, std::span<uint64_t> owned_words) {
  const Words ones(kAliasedWordCount, 1);
  uint64_t update_count = 0;
  run_barrier(team);
  for (const double start = MPI_Wtime(); MPI_Wtime() - start < 0.03; ++update_count) {
    EXPECT_OK(dart_accumulate(target, ones.data(), ones.size(), kWord, DART_OP_SUM));
    fetch_word(target, DART_OP_SUM, 1);
  }
  Words expected(owned_words.size(), allreduce_sum(team, update_count));
  if (!expected.empty()) expected[0] *= 2;
  EXPECT_TRUE(std::ranges::equal(owned_words, expected));
}

std::span<uint64_t> select_if(bool is_owner, const Array<uint64_t>& array) {
  return array.local().first(is_owner ? kAliasedWordCount : 0);
}

SUITE_FOR_EVERY_MEMORY(HeapRegistration);

TEST_P(HeapRegistration, AtomicsThroughBothNamesAreAtomic) {
  const Array<uint64_t> array(kAliasedWordCount, DART_TEAM_ALL, GetParam());
  const Registration alias(DART_TEAM_ALL, array.data());
  expect_no_lost_updates(DART_TEAM_ALL, my_rank() % 2 == 0 ? alias.at(0) : array.at(0),
                         select_if(my_rank() == 0, array));
}

TEST_P(HeapRegistration, ANodeRegistersTheMemoryOfTheJob) {
  const Array<uint64_t> array(kAliasedWordCount, DART_TEAM_ALL, GetParam());
  const Team node = make_own_node_team();
  const Registration alias(node, array.data());
  expect_no_lost_updates(DART_TEAM_ALL, get_node_leader(my_rank()) == 0 ? alias.at(0) : array.at(0),
                         select_if(my_rank() == 0, array));
}

TEST_P(HeapRegistration, TheJobRegistersTheMemoryOfANode) {
  const Team node = make_own_node_team();
  const Array<uint64_t> array(kAliasedWordCount, node, GetParam());
  const Registration alias(DART_TEAM_ALL, array.data());
  expect_no_lost_updates(DART_TEAM_ALL, get_node_leader(my_rank()) == 0 ? array.at(0) : alias.at(0),
                         select_if(my_rank() == 0, array));
}

TEST(MixedRegistration, HeapPartsAreMappedBesidePrivateOnes) {
  const Array<uint64_t> array(kAliasedWordCount + my_rank());
  Words private_words(kAliasedWordCount);
  for (const int private_rank : {-1, 1}) {
    uint64_t* own_words = my_rank() == private_rank ? private_words.data() : &array[my_rank()];
    own_words[0] = 100 + my_rank();
    const Registration alias(DART_TEAM_ALL, own_words);
    for (const int rank : get_all_ranks()) {
      void* address = nullptr;
      EXPECT_OK(dartx_gptr_direct(alias.at(rank), &address, nullptr));
      EXPECT_EQ(address != nullptr,
                rank == private_rank ? rank == my_rank() : get_node_leader(rank) == get_node_leader(my_rank()));
      EXPECT_EQ(get_word(alias.at(rank)), 100U + rank);
      EXPECT_EQ(fetch_word(alias.at(rank), DART_OP_SUM, 0), 100U + rank);
      EXPECT_INVAL(dart_get_blocking(private_words.data(), alias.at(rank), kAliasedWordCount + 1, kWord, kWord));
    }
  }
}

TEST(MixedRegistration, UnitsRegisterTheMemoryOfALocalPeer) {
  const Team node = make_own_node_team();
  const Array<uint64_t> array(kAliasedWordCount, node);
  void* leader_words = nullptr;
  EXPECT_OK(dartx_gptr_direct(array.at(0), &leader_words, nullptr));
  const Registration alias(DART_TEAM_ALL, leader_words);
  const int last_peer = select_ranks([](int rank) { return get_node_leader(rank) == 0; }).back();
  expect_no_lost_updates(DART_TEAM_ALL, my_rank() == 0 ? array.at(0) : alias.at(last_peer),
                         select_if(my_rank() == 0, array));
}

}  // namespace
}  // namespace fletch::test
