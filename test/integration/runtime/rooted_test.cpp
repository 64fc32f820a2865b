// Small rooted collectives, which do not synchronize, and the deferred comparison of their arguments.

#include <cstdlib>
#include <list>

#include "test/integration/runtime/common.hpp"

namespace fletch::test {
namespace {

enum class RootedKind : std::uint8_t { kBcast, kScatter, kGather, kReduce, kScan, kExscan, kAllreduce, kCount };

/// One collective on words. The data depends on `serial`, so that a call that is paired with another one shows.
struct RootedCall {
  RootedKind kind;
  int root;
  size_t count;
  uint64_t serial;

  [[nodiscard]] uint64_t get_value(int rank, size_t index) const { return serial * 1'000'003 + rank * 1009 + index; }

  /// Expects the right data if the call succeeds.
  [[nodiscard]] dart_ret_t run(dart_team_t team) const {
    const int me = get_team_rank(team);
    const int size = get_team_size(team);
    const auto make_blocks = [&](int first_rank, int end_rank) {
      Words blocks;
      for (size_t index = 0; index < (end_rank - first_rank) * count; ++index)
        blocks.push_back(get_value(first_rank + static_cast<int>(index / count), index % count));
      return blocks;
    };
    const auto make_sums = [&](int end_rank) {
      Words sums(count);
      for (size_t index = 0; index < end_rank * count; ++index)
        sums[index % count] += get_value(static_cast<int>(index / count), index % count);
      return sums;
    };
    const Words own = make_blocks(me, me + 1);
    Words result(count);
    const auto check = [&](dart_ret_t code, const Words& expected) {
      EXPECT_TRUE(code != DART_OK || result == expected) << "call " << serial << " of kind " << static_cast<int>(kind);
      return code;
    };
    switch (kind) {
      case RootedKind::kBcast:
        result = own;
        return check(dart_bcast(result.data(), count, kWord, root, team), make_blocks(root, root + 1));
      case RootedKind::kScatter:
        return check(
            dart_scatter(make_blocks(0, me == root ? size : 0).data(), result.data(), count, kWord, root, team), own);
      case RootedKind::kGather:
        result.resize(me == root ? size * count : 0);
        return check(dart_gather(own.data(), result.data(), count, kWord, root, team),
                     make_blocks(0, me == root ? size : 0));
      case RootedKind::kReduce:
        return check(dart_reduce(own.data(), result.data(), count, kWord, DART_OP_SUM, root, team),
                     make_sums(me == root ? size : 0));
      case RootedKind::kScan:
        return check(dartx_scan(own.data(), result.data(), count, kWord, DART_OP_SUM, team), make_sums(me + 1));
      case RootedKind::kExscan:
        return check(dartx_exscan(own.data(), result.data(), count, kWord, DART_OP_SUM, team), make_sums(me));
      default:
        return check(dart_allreduce(own.data(), result.data(), count, kWord, DART_OP_SUM, team), make_sums(size));
    }
  }
};

RootedCall draw_rooted_call(Random& random, dart_team_t team, uint64_t serial, RootedKind kind_limit) {
  return {static_cast<RootedKind>(random.draw_below(static_cast<size_t>(kind_limit))),
          static_cast<int>(random.draw_below(get_team_size(team))), random.draw_one_in(4) ? random.draw_below(40) : 1,
          serial};
}

bool has_last_error(std::string_view text) { return std::string_view(dartx_last_error()).contains(text); }

TEST(RootedCollectives, SendersRunAheadOfALateMember) {
  for (const RootedKind kind :
       {RootedKind::kBcast, RootedKind::kScatter, RootedKind::kGather, RootedKind::kReduce, RootedKind::kScan}) {
    const bool is_from_root = kind == RootedKind::kBcast || kind == RootedKind::kScatter;
    const int root = kind == RootedKind::kScan ? get_last_rank() : 0;
    const bool is_late = is_from_root ? my_rank() != root : my_rank() == root;
    run_barrier();
    if (is_late) run_world_barrier();
    for (uint64_t serial = 0; serial < 10; ++serial) EXPECT_OK(RootedCall{kind, root, 1, serial}.run(DART_TEAM_ALL));
    if (!is_late) run_world_barrier();
  }
}

TEST(RootedCollectives, LongSequencesWithoutABarrier) {
  const auto run_sequence = [](dart_team_t team) {
    Random random(get_option("seed", 1));
    for (uint64_t serial = 0; serial < 400; ++serial)
      EXPECT_OK(draw_rooted_call(random, team, serial, RootedKind::kAllreduce).run(team));
  };
  for_each_team(run_sequence);
  std::list<Team> teams;  // High team ids have short logs.
  while (teams.empty() || teams.back() < 512) {
    dart_team_t team = DART_TEAM_NULL;
    if (!EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team))) return;
    teams.emplace_back(team);
  }
  run_sequence(teams.back());
}

TEST(RootedCollectives, AReusedTeamIdHasNoStaleData) {
  for (uint64_t serial = 0; serial < 20; ++serial) {
    const Team team = Team::clone();
    sleep_ms(my_rank() == 0 && serial % 5 == 4 ? 1 : 0);
    EXPECT_OK(RootedCall{RootedKind::kBcast, 0, 1, serial}.run(team));
  }
}

TEST(DeferredChecks, TheNextBarrierNamesBothSides) {
  REQUIRE(world_size() > 1);
  uint64_t word = 0;
  // Every member is its own root, so nobody receives anything.
  EXPECT_OK(dart_bcast(&word, 1, kWord, my_rank(), DART_TEAM_ALL));
  EXPECT_INVAL(dart_barrier(DART_TEAM_ALL));
  EXPECT_TRUE(has_last_error("unit 0 called dart_bcast with count 1 of DART_TYPE_ULONG, root 0, but unit "));
  expect_usable(DART_TEAM_ALL);
  EXPECT_OK(RootedCall{RootedKind::kBcast, 0, 1, 1}.run(DART_TEAM_ALL));
}

TEST(DeferredChecks, DestroyingTheTeamReportsAMismatch) {
  REQUIRE(world_size() > 1);
  const Team team = Team::clone();
  uint64_t word = 0;
  EXPECT_OK(dart_bcast(&word, 1, kWord, my_rank(), team));
  dart_team_t handle = team;
  EXPECT_INVAL(dart_team_destroy(&handle));
}

TEST(DeferredChecks, ExitReportsAMismatchOnALiveTeam) {
  REQUIRE(world_size() > 1);
  dart_team_t team = DART_TEAM_NULL;
  uint64_t word = 0;
  EXPECT_OK(dart_team_clone(DART_TEAM_ALL, &team));
  EXPECT_OK(dart_bcast(&word, 1, kWord, my_rank(), team));
  EXPECT_INVAL(dart_exit());
  EXPECT_TRUE(has_last_error("root 0, but unit "));
  start_runtime();
}

TEST(DeferredChecks, ExitSucceedsAfterItHasReportedAnExtraCall) {
  REQUIRE(world_size() > 1);
  uint64_t word = 0;
  if (my_rank() == 0) EXPECT_OK(dart_bcast(&word, 1, kWord, 0, DART_TEAM_ALL));
  EXPECT_INVAL(dart_exit());
  restart_runtime();
}

TEST(DeferredChecks, MembersThatWaitForEachOtherFail) {
  REQUIRE(world_size() > 1);
  uint64_t word = 0;
  EXPECT_INVAL(dart_bcast(&word, 1, kWord, get_next_rank(), DART_TEAM_ALL));
  EXPECT_TRUE(has_last_error("root") && has_last_error(", but unit "));
  EXPECT_INVAL(dart_barrier(DART_TEAM_ALL));
  expect_usable(DART_TEAM_ALL);
}

TEST(DeferredChecks, ABarrierFailsIfAMemberHasGoneOnToAnotherTeam) {
  REQUIRE(world_size() > 1);
  const Team team = Team::clone();
  for (const int root : {0, get_last_rank()}) {
    uint64_t word = 0;
    if (my_rank() == root) {
      EXPECT_OK(dart_bcast(&word, 1, kWord, root, team));
    } else {
      EXPECT_INVAL(dart_barrier(team));
      EXPECT_TRUE(has_last_error("called dart_bcast") && has_last_error("called dart_barrier"));
    }
    run_barrier();
    EXPECT_INVAL(dart_barrier(team));
    expect_usable(team);
  }
}

TEST(DeferredChecks, AMemberThatHasFailedJoinsTheBarrierOfAFullLog) {
  REQUIRE(world_size() > 1);
  const Team team = Team::clone();
  Words data(256);
  bool has_failed = false;
  for (int index = 0; index < 10; ++index) {
    sleep_ms(my_rank() == 0 && index == 1 ? 300 : 0);
    uint64_t* buffer = my_rank() == get_last_rank() && index == 0 ? nullptr : data.data();
    has_failed |= dart_bcast(buffer, data.size(), kWord, 0, team) != DART_OK;
  }
  run_barrier();
  has_failed |= dart_barrier(team) != DART_OK;
  EXPECT_TRUE(has_failed);
  expect_usable(team);
}

TEST(DeferredChecks, ABadArgumentOnAllMembersLeavesNoError) {
  uint64_t word = 0;
  EXPECT_INVAL(dart_bcast(&word, 1, kWord, world_size(), DART_TEAM_ALL));
  EXPECT_OK(RootedCall{RootedKind::kBcast, 0, 1, 1}.run(DART_TEAM_ALL));
  run_barrier();
}

TEST(DeferredChecks, ABadArgumentOfTheRootReachesTheReceivers) {
  uint64_t word = 0;
  EXPECT_INVAL(dart_bcast(my_rank() == 0 ? nullptr : &word, 1, kWord, 0, DART_TEAM_ALL));
  EXPECT_TRUE(my_rank() == 0 || has_last_error("unit 0 passed a bad argument in dart_bcast"));
  EXPECT_EQ(dart_barrier(DART_TEAM_ALL), world_size() > 1 ? DART_ERR_INVAL : DART_OK);
  expect_usable(DART_TEAM_ALL);
}

TEST(DeferredChecks, RandomMismatchesGiveErrorsAndNoWrongData) {
  REQUIRE(world_size() > 1);
  Random random(get_option("seed", 1));
  uint64_t serial = 0;
  for (int round = 0; round < 10; ++round) {
    const size_t faulty_index = random.draw_below(6);
    const bool is_faulty = static_cast<int>(random.draw_below(world_size())) == my_rank();
    bool has_failed = false;
    for (size_t index = 0; index < 8; ++index) {
      RootedCall call = draw_rooted_call(random, DART_TEAM_ALL, ++serial, RootedKind::kCount);
      RootedCall other = draw_rooted_call(random, DART_TEAM_ALL, serial, RootedKind::kCount);
      if (other.kind == call.kind) other.count = call.count + 1;
      const dart_ret_t code = (is_faulty && index == faulty_index ? other : call).run(DART_TEAM_ALL);
      EXPECT_TRUE(code == DART_OK || (code == DART_ERR_INVAL && has_last_error(", but unit ")));
      has_failed |= code != DART_OK;
    }
    has_failed |= dart_barrier(DART_TEAM_ALL) == DART_ERR_INVAL;
    EXPECT_TRUE(has_failed);
    expect_usable(DART_TEAM_ALL);
  }
}

TEST(DeferredChecks, DartCheckReportsAMismatchInTheSameCall) {
  REQUIRE(world_size() > 1);
  if (my_rank() == 0) setenv("DART_CHECK", "1", 1);
  restart_runtime();
  uint64_t word = 0;
  EXPECT_INVAL(dart_bcast(&word, 1, kWord, my_rank(), DART_TEAM_ALL));
  EXPECT_OK(RootedCall{RootedKind::kBcast, 0, 1, 1}.run(DART_TEAM_ALL));
  unsetenv("DART_CHECK");
  restart_runtime();
}

}  // namespace
}  // namespace fletch::test
