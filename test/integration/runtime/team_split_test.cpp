#include <algorithm>

#include "test/integration/runtime/teams.hpp"

namespace fletch::test {
namespace {

Ranks select_strided_ranks(const Ranks& parent, size_t start, size_t stride, size_t size) {
  Ranks members;
  for (size_t i = 0; i < size; ++i) {
    members.push_back(parent.at(start + i * stride));
  }
  return members;
}

Ranks get_world_ranks(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  Ranks members(size);
  const int me = my_rank();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&me, 1, MPI_INT, members.data(), 1, MPI_INT, comm, &request);
  wait_for_request(&request);
  return members;
}

TEST(Split, PartitionsByColorAndOrdersByKey) {
  for_each_team([](dart_team_t parent) {
    Random random(4);
    for (int round = 0; round < 12; ++round) {
      constexpr std::array kColors{DARTX_COLOR_NONE, 0, 0, 7, INT_MAX};
      constexpr std::array kKeys{INT_MIN, -1, 0, 0, 3, INT_MAX};
      Ranks colors;
      Ranks keys;
      for (int unit = 0; unit < world_size(); ++unit) {
        colors.push_back(round % 3 == 0 ? 1 : random.draw_element(kColors));
        keys.push_back(random.draw_element(kKeys));
      }
      Ranks members = get_team_members(parent);
      std::erase_if(members, [&](int unit) { return colors[unit] != colors[my_rank()] || colors[unit] < 0; });
      std::ranges::stable_sort(members, [&](int a, int b) { return keys[a] < keys[b]; });
      dart_team_t team = 77;
      EXPECT_OK(dartx_team_split(parent, colors[my_rank()], keys[my_rank()], &team));
      expect_team(Team(team), members);
    }
  });
}

TEST(Split, ClonesKeepTheOrderAndGroupsDoNot) {
  const Team parent = make_shuffled_team();
  expect_team(Team::clone(parent), get_team_members(parent));
  expect_team(Team(parent, get_all_ranks()), get_all_ranks());
}

TEST(Split, PointersUseTheTeamsOrder) {
  const Team team = make_shuffled_team();
  for (const Memory memory : {Memory::kCollective, Memory::kRegistered, Memory::kPooled}) {
    const Array<uint64_t> ids(1, team, memory);
    ids[0] = my_rank();
    run_barrier(team);
    Ranks found;
    for (const int rank : get_all_ranks()) {
      found.push_back(static_cast<int>(get_word(ids.at(rank))));
    }
    EXPECT_EQ(found, get_team_members(team));
  }
}

TEST(Split, StridesSelectRanksOfTheParent) {
  for_each_team([](dart_team_t parent) {
    const Ranks members = get_team_members(parent);
    for (size_t start = 0; start < std::min<size_t>(2, members.size()); ++start) {
      for (const size_t stride : {1, 2, 3}) {
        const size_t max_size = (members.size() - start + stride - 1) / stride;
        for (const size_t size : {max_size, max_size / 2}) {
          dart_team_t team = 77;
          EXPECT_OK(dartx_team_split_strided(parent, start, stride, size, &team));
          expect_team(Team(team), select_strided_ranks(members, start, stride, size));
        }
      }
    }
  });
}

TEST(Split, AGridGivesOneLineForEachDimension) {
  for_each_team([](dart_team_t parent) {
    const Ranks members = get_team_members(parent);
    const size_t size = members.size();
    const size_t two = 2 - size % 2;
    for (const Sizes& extents : {Sizes{size}, Sizes{two, size / two}, Sizes{1, size / two, 1, 1, two, 1, 1, 1}}) {
      std::vector<dart_team_t> lines(extents.size(), DART_TEAM_NULL);
      EXPECT_OK(dartx_team_split_grid(parent, extents.size(), extents.data(), lines.data()));
      const size_t me = get_team_rank(parent);
      size_t stride = size;
      for (size_t dim = 0; dim < extents.size(); ++dim) {
        stride /= extents[dim];
        const size_t start = me - me / stride % extents[dim] * stride;
        expect_team(Team(lines[dim]), select_strided_ranks(members, start, stride, extents[dim]));
      }
    }
  });
}

TEST(Split, CreationFromAGroupInvolvesOnlyItsMembers) {
  Random random(5);
  for (int round = 0; round < 12; ++round) {
    const Ranks members = select_ranks([&](int) { return !random.draw_one_in(3); });
    if (std::ranges::binary_search(members, my_rank())) {
      dart_team_t team = DART_TEAM_NULL;
      EXPECT_OK(dartx_team_create_from_group(Group(members), round % 2 * 32767, &team));
      expect_team(Team(team), members);
    }
  }
}

TEST(Split, ACommunicatorBecomesATeamAndBack) {
  MPI_Comm original = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, my_rank() % 3 == 1 ? 1 : 0, -my_rank(), &original);
  const Ranks members = get_world_ranks(original);
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_from_comm(original, &team));
  MPI_Comm_free(&original);

  MPI_Comm copy = MPI_COMM_NULL;
  EXPECT_OK(dartx_team_to_comm(team, &copy));
  expect_team(Team(team), members);
  EXPECT_EQ(get_world_ranks(copy), members) << "the communicator outlives its team";
  MPI_Comm_free(&copy);
}

TEST(Split, PredefinedCommunicatorsConvert) {
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_OK(dartx_team_from_comm(MPI_COMM_WORLD, &team));
  expect_team(Team(team), get_all_ranks());
  EXPECT_OK(dartx_team_from_comm(MPI_COMM_SELF, &team));
  expect_team(Team(team), {my_rank()});

  MPI_Comm comm = MPI_COMM_NULL;
  int relation = MPI_UNEQUAL;
  EXPECT_OK(dartx_team_to_comm(DART_TEAM_ALL, &comm));
  MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation);
  EXPECT_EQ(relation, MPI_CONGRUENT);
  MPI_Comm_free(&comm);
}

TEST(Split, AnIntercommunicatorIsRejected) {
  REQUIRE(world_size() == 2);
  MPI_Comm intercomm = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, get_next_rank(), 0, &intercomm);
  dart_team_t team = DART_TEAM_NULL;
  EXPECT_INVAL(dartx_team_from_comm(intercomm, &team));
  MPI_Comm_free(&intercomm);
}

}  // namespace
}  // namespace fletch::test
